"""What a hunt concludes: findings, and the incidents that they are joined into."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from vedette.model.advice import Advice
from vedette.model.stages import Severity
from vedette.model.story import Concept, Escalation, Hop, Outlook, Step


@dataclass(frozen=True)
class Finding:
    """One thing that one detector saw one subject do.

    ``score`` is how far this alone should be believed, from 0 to 1; 0.5 raises an incident.
    ``evidence`` holds the numbers behind ``summary`` as plain JSON values. Five keys have a fixed meaning:

    ``events``
        How to select the events: ``kind``, and for each other key the value, or list of values, of that
        column, between ``start`` and ``end``.
    ``basis``
        Findings of one subject with the same basis saw the same events, and count as one piece of evidence.
    ``peers``
        Further addresses and names on the other side, strongest first.
    ``victim``
        True when ``peer`` and ``peers`` are what was attacked, not the attacker's infrastructure.
    ``background``
        The service that was tried, where this is the Internet's daily probing and got nowhere.
    """

    detector: str
    stage: str
    technique: str
    subject: str
    peer: str | None
    start: datetime
    end: datetime
    count: int
    score: float
    summary: str
    evidence: dict[str, Any] = field(default_factory=dict)
    #: What the subject did, in a few words that complete a title: "beacons to example.com".
    deed: str = ""


@dataclass(frozen=True)
class Incident:
    """Findings that tell one story, strongest first."""

    id: str
    rank: int
    severity: Severity
    score: float
    title: str
    suspects: list[str]
    peers: list[str]
    start: datetime
    end: datetime
    stages: list[str]
    findings: list[Finding]
    aliases: list[str] = field(default_factory=list)
    advice: Advice = field(default_factory=Advice)
    #: How the compromise spread, from the first foothold on, in order of time.
    path: list[Hop] = field(default_factory=list)
    #: The most likely sequence of stages, with those that must have been missed.
    course: list[Step] = field(default_factory=list)
    #: The lattice of its findings, most dangerous first.
    concepts: list[Concept] = field(default_factory=list)
    escalations: list[Escalation] = field(default_factory=list)
    next: Outlook = field(default_factory=Outlook)

    @property
    def raised(self) -> bool:
        """Whether this is worth an analyst's time today."""
        return self.severity != Severity.LOW
