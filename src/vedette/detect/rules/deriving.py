"""Deriving a signature from the taint graph of an incident.

What is kept is the shape: which techniques, on which side of which hop, and which steps share a host or a peer.
Addresses, names, counts and the tools' own marks are left out, since the next intrusion will have others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any, NamedTuple

import yaml

from vedette.detect.lateral_movement import ADMIN_PORTS
from vedette.detect.rules.steps import SKEW
from vedette.model.errors import VedetteError
from vedette.model.findings import Finding, Incident
from vedette.model.survey import Survey

MOST_DEEDS = 10
MOST_HOPS = 4
#: A weaker finding is too common to be a step, unless it is the evidence for a hop.
_SOUND = 0.4
#: One step in this many may go unseen, and the whole may take this many times as long.
_LEEWAY = 4
_NEVER = datetime.max.replace(tzinfo=UTC)


class _Move(NamedTuple):
    """What a machine did: a finding, or a hop to the machine ``target`` with the finding that shows it, if any."""

    time: datetime
    machine: str
    finding: Finding | None
    target: str | None = None


def derive(incident: Incident, survey: Survey, title: str | None = None) -> str:
    """The signature of an incident, in YAML."""
    shape = _Shape(incident, survey)
    if len(moves := shape.moves) < 2:
        raise VedetteError(f"incident {incident.id} has fewer than two sound steps, too few for a signature")
    moves = sorted(moves, key=lambda move: move.time)
    stages = [move.finding.stage.replace("-", " ") for move in moves if move.finding]
    days = (moves[-1].time - moves[0].time).total_seconds() / 86400
    document = {
        "signature": title or " to ".join(dict.fromkeys([stages[0], stages[-1]])).capitalize(),
        "description": f"Derived from incident {incident.id}.",
        "level": "high" if len(moves) >= _LEEWAY else "medium",
        "within": f"{max(1, ceil(_LEEWAY * days))}d",
        "missing": sum(not move.target for move in moves) // _LEEWAY,
        "suspect": "$host1",
        "steps": shape.steps(),
    }
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)


class _Shape:
    """The ``moves`` that hops tie to an incident's first foothold. Those of each machine are in order of time."""

    def __init__(self, incident: Incident, survey: Survey) -> None:
        self._survey = survey
        hops = list(self._hops(incident))
        self.moves = _connected(sorted([*hops, *self._deeds(incident, hops)], key=lambda move: move.time))
        hosts = dict.fromkeys(name for move in self.moves for name in (move.machine, move.target) if name)
        peers = Counter(self._peer(move.finding) for move in self.moves if move.finding and not move.target)
        shared = (peer for peer, count in peers.items() if peer and count > 1 and peer not in hosts)
        self._variables = {name: f"$host{number}" for number, name in enumerate(hosts, 1)}
        self._variables |= {name: f"$peer{number}" for number, name in enumerate(shared, 1)}

    def steps(self) -> list[dict[str, Any]]:
        return self._sequence(self._moves_of(self.moves[0].machine))

    def _machine(self, name: str | None, time: datetime) -> str:
        return self._survey.machine(name, time) if name else ""

    def _peer(self, finding: Finding) -> str:
        return self._machine(finding.peer, finding.start)

    def _hops(self, incident: Incident) -> Iterator[_Move]:
        """From machine to machine. A hop through an account starts where the intruder had the use of it."""
        holders = {hop.target: hop.host for hop in incident.path if hop.target_kind == "account"}
        for hop in incident.path:
            source = hop.source if hop.source_kind == "host" else holders.get(hop.source)
            if hop.target_kind == "host" and source:
                shown = None if hop.finding is None else incident.findings[hop.finding]
                move = _Move(hop.time, self._machine(source, hop.time), shown, self._machine(hop.target, hop.time))
                # A finding can stand for the hop only if it names both ends.
                ends = set(self._parties(shown).values()) if shown else set()
                yield move if {move.machine, move.target} <= ends else move._replace(finding=None)

    def _deeds(self, incident: Incident, hops: Sequence[_Move]) -> list[_Move]:
        """The strongest findings: one for each machine and technique, and none that rests on another's events."""
        deeds: list[_Move] = []
        taken: set[tuple[str, str]] = set()
        for finding in (*filter(None, (hop.finding for hop in hops)), *incident.findings):
            machine = self._machine(finding.subject, finding.start)
            marks = {(machine, mark) for mark in (_technique(finding), finding.evidence.get("basis")) if mark}
            if finding.score >= _SOUND and finding.detector != "signature" and taken.isdisjoint(marks):
                taken |= marks
                deeds += [] if any(hop.finding is finding for hop in hops) else [_Move(finding.start, machine, finding)]
        return deeds[:MOST_DEEDS]

    def _parties(self, finding: Finding) -> dict[str, str]:
        others = {name: finding.evidence[name] for name in ("entered", "origin") if finding.evidence.get(name)}
        named = {"subject": finding.subject, **(others or {"peer": finding.peer})}
        return {role: self._machine(name, finding.start) for role, name in named.items()}

    def _moves_of(self, machine: str) -> list[_Move]:
        return [move for move in self.moves if move.machine == machine]

    def _sequence(self, moves: Sequence[_Move]) -> list[dict[str, Any]]:
        """What follows a hop on the far side runs parallel to what follows it on the near side."""
        if not moves:
            return []
        first, rest = moves[0], self._sequence(moves[1:])
        if not first.target:
            return [self._step(first), *rest]
        beyond = [self._step(first), *self._sequence(self._moves_of(first.target))]
        if not rest:
            return beyond
        return [{"all": [beyond, *rest[0].get("all", [rest])]}]

    def _step(self, move: _Move) -> dict[str, Any]:
        if move.finding is None:
            source, target = self._variables[move.machine], self._variables[move.target or ""]
            logon = {"kind": "auth", "success": True, "src_ip": source, "host": target}
            session = {"kind": "flow", "dst_port": list(ADMIN_PORTS), "src_ip": source, "dst_ip": target}
            return {"any": [{"name": "reaches a host", "event": event, "required": True} for event in (logon, session)]}
        parties = self._parties(move.finding)
        pattern = {"technique": _technique(move.finding), "score|gte": min(_SOUND, move.finding.score)}
        pattern |= {role: self._variables[name] for role, name in parties.items() if name in self._variables}
        return {"finding": pattern} | ({"required": True} if move.target else {})


def _connected(moves: Sequence[_Move]) -> list[_Move]:
    """The moves that follow from the foothold behind the first finding, less what a machine did before its entry."""
    if not (start := next((move for move in moves if move.finding), None)):
        return []
    root, parents = start.machine, {move.target: move.machine for move in moves if move.target}
    while root in parents:
        root = parents.pop(root)
    hops: list[_Move] = []
    for move in moves:
        reached = {root, *(hop.target for hop in hops)}
        if move.target and move.machine in reached and move.target not in reached and len(hops) < MOST_HOPS:
            hops.append(move)
    entered = {root: moves[0].time} | {hop.target: hop.time - timedelta(seconds=SKEW) for hop in hops}
    kept = [
        move for move in moves if move in hops or (not move.target and move.time >= entered.get(move.machine, _NEVER))
    ]
    # The foothold comes first, even where another machine's clock is behind.
    return sorted(kept, key=lambda move: move.machine != root) if any(move.finding for move in kept) else []


def _technique(finding: Finding) -> str:
    return finding.technique.partition(".")[0]
