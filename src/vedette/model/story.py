"""How an incident unfolded, and where it is heading."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Hop:
    """One step of a compromise, from something tainted to the next thing. Hosts go by address where one is known."""

    time: datetime
    source: str
    target: str
    #: What ``source`` and ``target`` are: ``host``, ``account``, ``process`` or ``file``.
    source_kind: str
    target_kind: str
    #: The evidence for this hop alone, in words that fit between the two: "ran a program on".
    how: str
    #: The machine on which the target lies; for a host, itself.
    host: str
    #: The position in ``Incident.findings`` of the finding that shows it, if one does.
    finding: int | None = None


@dataclass(frozen=True)
class Step:
    """One stage of the most likely course of an attack. ``time`` is None for a stage that no sensor saw."""

    stage: str
    time: datetime | None


@dataclass(frozen=True)
class Prospect:
    """A stage that may come next."""

    stage: str
    probability: float


@dataclass(frozen=True)
class Exposure:
    """A machine that the attacker can now reach, and why."""

    host: str
    reason: str


@dataclass(frozen=True)
class Outlook:
    """The likeliest next stages, and the machines most exposed, each list in that order."""

    stages: list[Prospect] = field(default_factory=list)
    exposed: list[Exposure] = field(default_factory=list)


@dataclass(frozen=True)
class Concept:
    """A node of the concept lattice: one level of each of privilege, reach, asset and stage."""

    levels: dict[str, str]
    #: From 0 to 1, and never less than that of a concept below.
    danger: float
    #: The positions in ``Incident.findings`` of those at just these levels, and how many are at least at them.
    findings: list[int]
    extent: int


@dataclass(frozen=True)
class Escalation:
    """A finding that is more dangerous than all before it, and worse than any of them in some attribute."""

    time: datetime
    #: Its position in ``Incident.findings``.
    finding: int
    #: What grew: "privilege from user to admin".
    change: str
    #: Its height in the concept lattice, from 0 to 1.
    danger: float
