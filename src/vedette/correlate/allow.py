"""Allow rules: findings that the user never wants to see again."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from ipaddress import ip_network

from vedette.model.findings import Finding
from vedette.summarise.addresses import Subnet

#: What a rule can test. ``any`` stands for a bare value, which may be the subject or the peer.
FIELDS = ("detector", "subject", "peer", "port", "signature", "any")


@dataclass(frozen=True)
class AllowRule:
    """Covers the findings that meet all of its ``conditions``, until the end of the day ``until``."""

    conditions: tuple[tuple[str, str], ...]
    until: date | None = None
    note: str = ""

    def covers(self, finding: Finding, today: date) -> bool:
        in_force = self.until is None or today <= self.until
        return in_force and all(_meets(finding, field, wanted) for field, wanted in self.conditions)


def _meets(finding: Finding, field: str, wanted: str) -> bool:
    match field:
        case "detector":
            return finding.detector == wanted
        case "port":
            return str(finding.evidence.get("port")) == wanted
        case "signature":
            return set(finding.evidence.get("signatures", ())) == {wanted}
        case "subject":
            return _is(finding.subject, wanted)
        case "peer":
            # A peer that goes by name is also known by its addresses, if the rule covers every one of them.
            addresses = [] if finding.evidence.get("victim") else finding.evidence.get("events", {}).get("dst_ip")
            by_address = isinstance(addresses, list) and bool(addresses) and all(_is(one, wanted) for one in addresses)
            return _is(finding.peer, wanted) or by_address
    return _meets(finding, "subject", wanted) or _meets(finding, "peer", wanted)


def _is(party: str | None, wanted: str) -> bool:
    """Whether an address lies in a network, or a name is another or under it."""
    if party is None:
        return False
    subnet, address = _subnet(wanted), _subnet(party)
    if subnet and address:
        return address.network_address in subnet
    party, wanted = party.lower(), wanted.lower().removeprefix("*.").rstrip(".")
    return party == wanted or (not address and party.endswith(f".{wanted}"))


@cache
def _subnet(text: str) -> Subnet | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None
