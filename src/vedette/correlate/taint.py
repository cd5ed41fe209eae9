"""Taint analysis: following a compromise from machine to machine, forward and backward in time.

A contact alone taints nothing. It needs a source that is suspect, and a target that then misbehaves on its own
account, so that a resolver, proxy or domain controller cannot glue the network into one incident.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from vedette.correlate.contacts import Contact
from vedette.correlate.machines import Machines, label
from vedette.correlate.policy import CARRIERS, TaintPolicy
from vedette.correlate.scoring import EVERYDAY, TELLING, combined_score
from vedette.model.findings import Finding
from vedette.model.story import Hop


@dataclass
class Spread:
    """The machines of one compromise, and the contacts that tell how it travelled."""

    keys: list[str]
    contacts: list[Contact] = field(default_factory=list)


class Taint:
    """Judges contacts between ``machines`` under a ``policy``."""

    def __init__(self, machines: Machines, policy: TaintPolicy) -> None:
        self.machines, self.policy = machines, policy
        self.suspect = {key for key in machines if machines.score(key) > policy.least_score}
        self._skew = timedelta(seconds=policy.skew_seconds)
        self._began = {key: first_misdeed(findings) for key, findings in machines.items()}

    def spreads(self, contacts: Sequence[Contact]) -> list[Spread]:
        """Every machine in one spread, most of them alone."""
        spread_of = {key: Spread([key]) for key in self.machines}
        ways_in: dict[str, list[Contact]] = defaultdict(list)
        for contact in contacts:
            ways_in[contact.target].append(contact)
        for target, ways in ways_in.items():
            for contact in self._joining(ways) if target in self.machines else ():
                one, other = spread_of[contact.source], spread_of[target]
                if one is not other:
                    one.keys += other.keys
                    one.contacts += [*other.contacts, contact]
                    spread_of |= dict.fromkeys(other.keys, one)
        for target, ways in ways_in.items():
            if target in self.suspect and (visit := self._visit(ways)):
                spread_of[target].contacts.append(visit)
            for contact in ways:
                if contact.carrier == "entry" and contact.source in self.suspect and contact.finding:
                    spread_of[contact.source].contacts += [contact] if contact.finding.score > EVERYDAY else []
        return list({id(spread): spread for spread in spread_of.values()}.values())

    def _joining(self, ways: list[Contact]) -> list[Contact]:
        """Of the contacts with one target: all that surely tainted it, else the one that explains it best."""
        carrying = [contact for contact in ways if contact.source in self.machines and self._carries(contact)]
        sure = [contact for contact in carrying if contact.carrier in ("entry", "account")]
        began = self._began[ways[0].target]
        return sure or sorted(carrying, key=lambda one: (CARRIERS.index(one.carrier), abs(began - one.time)))[:1]

    def _carries(self, contact: Contact) -> bool:
        source, target, finding = contact.source, contact.target, contact.finding
        match contact.carrier:
            case "account":
                return source in self.suspect or target in self.suspect
            case "succession":
                assert finding
                both = source in self.suspect and target in self.suspect and finding.score > self.policy.least_score
                return both or (finding.evidence["follows"]["learned"] and finding.score >= TELLING)
            case "entry":
                return source in self.suspect and self._misbehaves(contact)
            case "attack" if source not in self.suspect:
                is_exploit = finding and finding.detector == "alert" and finding.peer and finding.count <= 100
                return bool(is_exploit) and self._just_before(contact) and self._misbehaves(contact)
        in_order = self._began[source] - self._skew <= contact.time <= self._began[target] + self._skew
        return source in self.suspect and in_order and self._misbehaves(contact)

    def _misbehaves(self, contact: Contact) -> bool:
        """Whether the target did enough of its own after the contact."""
        opens, closes = contact.time - self._skew, contact.time + timedelta(hours=self.policy.forward_hours)
        later = [one for one in own_deeds(self.machines[contact.target]) if opens <= one.start <= closes]
        return combined_score(later) > self.policy.least_score

    def _just_before(self, contact: Contact) -> bool:
        return -self._skew <= self._began[contact.target] - contact.time <= timedelta(hours=self.policy.backward_hours)

    def _visit(self, ways: list[Contact]) -> Contact | None:
        """The last who got in before the trouble began. That is worth telling, but accuses nobody."""
        visits = [one for one in ways if one.carrier == "entry" and one.source not in self.suspect]
        return next((one for one in reversed(visits) if self._just_before(one)), None)


def own_deeds(findings: Sequence[Finding]) -> list[Finding]:
    """Those that say what the machine did, as opposed to what was tried on it."""
    return [finding for finding in findings if not finding.evidence.get("attacked")]


def first_misdeed(findings: Sequence[Finding]) -> datetime:
    own = own_deeds(findings) or findings
    return min(finding.start for finding in [one for one in own if one.score > EVERYDAY] or own)


def hops(spread: Spread, position: dict[int, int]) -> Iterator[Hop]:
    """The spread as a tree, in which each machine is entered once. ``position`` maps ``id(finding)`` to its place."""
    parents: dict[str, str] = {}
    for contact in sorted(spread.contacts, key=lambda one: (one.time, one.source, one.target, one.how)):
        ancestor = contact.source
        while ancestor in parents and ancestor != contact.target:
            ancestor = parents[ancestor]
        if contact.target in parents or ancestor == contact.target:
            continue
        parents[contact.target] = contact.source
        source, target, shown = label(contact.source), label(contact.target), position.get(id(contact.finding))
        if not contact.account:
            yield Hop(contact.time, source, target, "host", "host", contact.how, target, shown)
            continue
        if source.lower() != contact.account:
            yield Hop(contact.time, source, contact.account, "host", "account", "had the use of", source, shown)
        if target.lower() != contact.account:
            yield Hop(contact.time, contact.account, target, "account", "host", contact.how, target, shown)
