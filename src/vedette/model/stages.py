"""The stages of an attack, as ATT&CK's short tactic names, and the severities of an incident."""

from enum import StrEnum

#: Short name to tactic id, in the order of the attack life cycle.
STAGES = {
    "reconnaissance": "TA0043",
    "resource-development": "TA0042",
    "initial-access": "TA0001",
    "execution": "TA0002",
    "persistence": "TA0003",
    "privilege-escalation": "TA0004",
    "stealth": "TA0005",
    "defense-impairment": "TA0112",
    "credential-access": "TA0006",
    "discovery": "TA0007",
    "lateral-movement": "TA0008",
    "collection": "TA0009",
    "command-and-control": "TA0011",
    "exfiltration": "TA0010",
    "impact": "TA0040",
}


class Severity(StrEnum):
    """How urgent an incident is. Medium and above is *raised*: worth an analyst's time today."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def floor(self) -> float:
        """The lowest score of this severity."""
        return {"low": 0.0, "medium": 0.5, "high": 0.75, "critical": 0.92}[self]

    @classmethod
    def of(cls, score: float) -> "Severity":
        """The severity of a score between 0 and 1."""
        return next(severity for severity in reversed(cls) if score >= severity.floor)
