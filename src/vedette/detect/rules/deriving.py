"""Deriving a signature from the taint graph of an incident.

What is kept is the shape: which techniques, on which side of which hop, and which steps share a host or a peer.
Addresses, names, counts and the tools' own marks are left out, since the next intrusion will have others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import yaml

from vedette.model.errors import VedetteError
from vedette.model.findings import Finding, Incident

MOST_STEPS = 12
#: A weaker finding is too common to be a step, unless it is the evidence for a hop.
_SOUND = 0.4
#: One step in this many may go unseen, and the whole may take this many times as long.
_LEEWAY = 4


def derive_signature(incident: Incident, title: str | None = None) -> str:
    """A signature, in YAML, that finds intrusions like this one. Give its file to ``--rules``."""
    findings = _chosen(incident)
    if len(findings) < 2:
        raise VedetteError(f"incident {incident.id} has fewer than two sound steps, too few for a signature")
    stages = list(dict.fromkeys(finding.stage.replace("-", " ") for finding in findings))
    days = (findings[-1].start - findings[0].start).total_seconds() / 86400
    document = {
        "signature": title or ", then ".join(stages).capitalize(),
        "description": f"Derived from incident {incident.id}.",
        "level": "high" if len(findings) >= _LEEWAY else "medium",
        "within": f"{max(1, ceil(_LEEWAY * days))}d",
        "missing": len(findings) // _LEEWAY,
        "suspect": "$host1",
        "steps": _Shape(incident, findings).steps(),
    }
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)


def _hops(incident: Incident) -> list[Finding]:
    """The findings that show one machine getting into another."""
    on_path = [incident.findings[hop.finding] for hop in incident.path if hop.finding is not None]
    return [finding for finding in on_path if finding.evidence.keys() & {"entered", "origin"}]


def _chosen(incident: Incident) -> list[Finding]:
    """The hops and the strongest other findings, one for each host and technique, in order of time."""
    sound = [finding for finding in incident.findings if finding.score >= _SOUND and finding.detector != "signature"]
    chosen: dict[tuple, Finding] = {}
    for finding in (*_hops(incident), *sound):
        basis = finding.evidence.get("basis")
        if not any(
            basis and (one.subject, one.evidence.get("basis")) == (finding.subject, basis) for one in chosen.values()
        ):
            chosen.setdefault((finding.subject, _technique(finding), finding.evidence.get("entered")), finding)
    return sorted(list(chosen.values())[:MOST_STEPS], key=lambda finding: finding.start)


def _technique(finding: Finding) -> str:
    return finding.technique.partition(".")[0]


class _Shape:
    """The steps in order. Where the intruder enters another host, what follows there is a branch of its own."""

    def __init__(self, incident: Incident, findings: Sequence[Finding]) -> None:
        self.findings = findings
        self.hops = _hops(incident)
        hosts = [name for one in findings for name in (one.subject, *self._links(one).values())]
        peers = Counter(finding.peer for finding in findings if finding.peer and finding.peer not in hosts)
        self.variables = {name: f"$host{number}" for number, name in enumerate(dict.fromkeys(hosts), 1)}
        shared = (peer for peer, count in peers.items() if count > 1)
        self.variables |= {name: f"$peer{number}" for number, name in enumerate(shared, 1)}

    def steps(self) -> list[dict[str, Any]]:
        return list(self._from(self.findings))

    def _from(self, findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
        for position, finding in enumerate(findings):
            yield self._step(finding)
            if entered := self._links(finding).get("entered"):
                later, beyond = findings[position + 1 :], {entered}
                for one in later:
                    beyond |= set(self._links(one).values()) if one.subject in beyond else set()
                there, here = ([one for one in later if (one.subject in beyond) == side] for side in (True, False))
                if there and here:
                    yield {"all": [list(self._from(there)), list(self._from(here))]}
                    return

    def _links(self, finding: Finding) -> dict[str, str]:
        return {name: finding.evidence[name] for name in ("entered", "origin") if finding.evidence.get(name)}

    def _step(self, finding: Finding) -> dict[str, Any]:
        parties = {"subject": finding.subject, **(self._links(finding) or {"peer": finding.peer})}
        pattern: dict[str, Any] = {"technique": _technique(finding)}
        pattern |= {role: self.variables[name] for role, name in parties.items() if name in self.variables}
        pattern["score|gte"] = min(_SOUND, finding.score)
        return {"finding": pattern} | ({"required": True} if self._links(finding) else {})
