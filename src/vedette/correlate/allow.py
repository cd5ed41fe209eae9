"""Allow rules: findings that the user never wants to see again."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from ipaddress import ip_network

from vedette.model.findings import Finding
from vedette.model.text import printable
from vedette.summarise.addresses import Subnet

#: What a rule can test. ``any`` stands for a bare value, which may be the subject or the peer.
FIELDS = ("detector", "technique", "subject", "peer", "port", "signature", "value", "began", "background", "any")
#: A finding that names this many targets may have more, so no rule can list them.
_MANY_TARGETS = 10


@dataclass(frozen=True)
class AllowRule:
    """Covers the findings that meet all of its ``conditions``, until the end of the day ``until``.

    A field may be given several times. It is met if each port, signature or target of the finding is among them.
    """

    conditions: tuple[tuple[str, str], ...]
    until: date | None = None
    note: str = ""

    def covers(self, finding: Finding, today: date) -> bool:
        in_force = self.until is None or today <= self.until
        return in_force and all(_meets(finding, field, wanted) for field, wanted in self.wanted.items())

    def __str__(self) -> str:
        """The rule as one line of an allow file."""
        words = [("" if field == "any" else f"{field}=") + shlex.quote(value) for field, value in self.conditions]
        words += [f"until={self.until}"] if self.until else []
        return printable(" ".join(words) + (f"  # {self.note}" if self.note else ""))

    @cached_property
    def wanted(self) -> dict[str, list[str]]:
        """The values of each field."""
        wanted: dict[str, list[str]] = {}
        for field, value in self.conditions:
            wanted.setdefault(field, []).append(printable(value))
        return wanted


class AllowList:
    """The rules in force on one day, filed by the party that they name, so that a finding is tried on few."""

    def __init__(self, rules: Iterable[AllowRule], today: date) -> None:
        self.rules, self.today = list(rules), today
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, rule in enumerate(self.rules):
            named = (rule.wanted.get(field, []) for field in ("peer", "subject", "any"))
            for party in next((own for own in named if own and all(map(_is_one_party, own))), [""]):
                self._places[_spelling(party)].append(place)

    def covering(self, finding: Finding) -> AllowRule | None:
        """The first rule that covers a finding."""
        if not self.rules:
            return None
        parties = [*_values(finding, "subject"), *_values(finding, "peer")[:1], *_addresses(finding)[:1], ""]
        labels = [_spelling(party).split(".") for party in parties]
        names = {".".join(own[first:]) for own in labels for first in range(len(own))}
        rules = (self.rules[place] for place in sorted({p for name in names for p in self._places.get(name, ())}))
        return next((rule for rule in rules if rule.covers(finding, self.today)), None)


def narrowest(finding: Finding, shared: Iterable[str] = (), *, once: bool = False) -> tuple[tuple[str, str], ...]:
    """The conditions that cover this behaviour of this subject, and nothing else.

    A peer that stands for many owners, because it is in ``shared`` or would be read as a network or a suffix, is
    never named. Then, and with ``once``, the conditions hold only for the activity that began when the finding did.
    """
    if "background" in finding.evidence:
        return (("background", "yes"),)
    peers = _peers(finding)
    is_wide = not set(shared).isdisjoint(peers) or not all(map(_is_one_party, [finding.subject, *peers]))
    fields = ["detector", "technique", "subject", "began" if is_wide else "peer", "port", "signature", "value"]
    if len(peers) >= _MANY_TARGETS and not is_wide:
        fields.remove("peer")
    if once and not is_wide:
        fields.append("began")
    return tuple((field, value) for field in fields for value in _values(finding, field))


def _values(finding: Finding, field: str) -> list[str]:
    """What a finding has for a field, spelled as in a rule."""
    evidence = finding.evidence
    match field:
        case "peer":
            found = _peers(finding)
        case "port":
            ports = evidence.get("port") or evidence.get("events", {}).get("dst_port") or []
            found = ports if isinstance(ports, list) else [ports]
        case "signature" | "value":
            found = evidence.get(f"{field}s", [])
        case "began":
            found = [f"{finding.start:%Y-%m-%dT%H:%M:%SZ}"]
        case "background":
            found = ["yes" if "background" in evidence else "no"]
        case _:
            found = [getattr(finding, field)]
    return [printable(str(value)) for value in found]


def _peers(finding: Finding) -> list[str]:
    """The peer and, where they are targets rather than its addresses, the further ones."""
    further = finding.evidence.get("peers", []) if finding.evidence.get("victim") else []
    return [peer for peer in dict.fromkeys([finding.peer, *further]) if peer]


def _addresses(finding: Finding) -> list[str]:
    addresses = finding.evidence.get("events", {}).get("dst_ip")
    return addresses if isinstance(addresses, list) and not finding.evidence.get("victim") else []


def _meets(finding: Finding, field: str, wanted: Sequence[str]) -> bool:
    match field:
        case "any":
            return _meets(finding, "subject", wanted) or _meets(finding, "peer", wanted)
        case "subject":
            return _are(_values(finding, field), wanted)
        case "peer":
            # A peer that goes by name is also known by its addresses, if the rule covers every one of them.
            return _are(_values(finding, field), wanted) or _are(_addresses(finding), wanted)
    values = _values(finding, field)
    return bool(values) and all(value in wanted for value in values)


def _are(parties: Sequence[str], wanted: Sequence[str]) -> bool:
    return bool(parties) and all(any(_is(party, one) for one in wanted) for party in parties)


def _is(party: str, wanted: str) -> bool:
    """Whether an address lies in a network, or a name is another or under it."""
    subnet, address = _subnet(wanted), _subnet(party)
    if subnet and address:
        return address.network_address in subnet
    if party.lower() == wanted.lower():
        return True
    domain = wanted.lower().removeprefix("*.").rstrip(".")
    is_zone = "." in domain or wanted.startswith("*.")
    return not address and is_zone and f".{party.lower()}".endswith(f".{domain}")


def _is_one_party(name: str) -> bool:
    """An attacker can choose a name that reads as a network or a pattern."""
    subnet = _subnet(name)
    return subnet.num_addresses == 1 if subnet else not name.startswith("*") and not name.endswith(".")


def _spelling(party: str) -> str:
    subnet = _subnet(party)
    return str(subnet.network_address) if subnet else party.lower()


@cache
def _subnet(text: str) -> Subnet | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None
