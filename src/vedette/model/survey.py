"""What a hunt learned about the network itself. It is stored with the case."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Survey:
    """The monitored network, as far as the logs show it."""

    #: When the logs begin and end, leaving out stray timestamps.
    start: datetime
    end: datetime
    #: How many events there are of each kind.
    kinds: dict[str, int]
    home: list[str]
    #: For each address that has any: resolver, proxy, mail, scanner, backup, jump, file-sharing.
    roles: dict[str, list[str]] = field(default_factory=dict)
    #: Other addresses and names of a machine, each with the address by which that machine goes.
    aliases: dict[str, str] = field(default_factory=dict)
    #: For each address that DHCP handed on: the times, in seconds since 1970, at which it changed hands.
    handovers: dict[str, list[float]] = field(default_factory=dict)
    #: What could not be looked for, in sentences.
    blind_spots: list[str] = field(default_factory=list)

    def machine(self, name: str, time: datetime) -> str:
        """One key for the machine that had this address or name at this time."""
        address = self.aliases.get(name) or self.aliases.get(name.lower(), name)
        holder = sum(moment <= time.timestamp() for moment in self.handovers.get(address, ()))
        return f"{address} (holder {holder + 1})" if holder else address
