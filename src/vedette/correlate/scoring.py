"""How much a set of findings about the same suspects adds up to."""

from collections.abc import Sequence
from datetime import timedelta
from math import prod

from vedette.model.findings import Finding

#: What a finding scores up to here is everyday oddness, and supports nothing.
EVERYDAY = 0.2
#: From here on it says something of its own.
TELLING = 0.3
#: Only findings this close in time support each other, so that watching for longer does not pile up evidence.
NEAR = timedelta(hours=24)
_SUPPORTERS = 4
#: Sound findings in this many stages look like an intrusion, which is evidence of its own.
_STORY_STAGES = 3
_STORY = 0.3


def strength(finding: Finding) -> tuple:
    """The key that sorts findings strongest first, the same way every time."""
    return (-finding.score, -finding.count, finding.start, finding.detector, finding.subject, finding.summary)


def is_near(one: Finding, other: Finding, gap: timedelta) -> bool:
    return one.start - gap <= other.end and other.start - gap <= one.end


def combined_score(findings: Sequence[Finding]) -> float:
    """The strongest finding, raised by independent ones near it in time. ``findings`` come strongest first."""
    return round(max(_supported(lead, findings) for lead in findings[:_SUPPORTERS]), 3) if findings else 0.0


def _supported(lead: Finding, findings: Sequence[Finding]) -> float:
    witnesses = [lead]
    for finding in findings:
        if len(witnesses) > _SUPPORTERS or finding.score <= EVERYDAY:
            break
        if is_near(finding, lead, NEAR) and all(_independent(finding, other) for other in witnesses):
            witnesses.append(finding)
    support = [
        max(0.0, finding.score - EVERYDAY) / (1 - EVERYDAY) / (2 if _alike(finding, lead) else 1)
        for finding in witnesses[1:]
    ]
    if len({finding.stage for finding in witnesses if finding.score > EVERYDAY}) >= _STORY_STAGES:
        support.append(_STORY)
    return 1 - (1 - lead.score) * prod(1 - share for share in support)


def _alike(one: Finding, other: Finding) -> bool:
    """A second oddity of the same stage is often the same harmless program again, unless another sensor saw it."""
    return one.stage == other.stage and one.evidence.get("sensor") == other.evidence.get("sensor")


def _independent(one: Finding, other: Finding) -> bool:
    """Findings of one subject are one witness if one detector made them, or they rest on the same events."""
    if one.subject != other.subject:
        return True
    same_basis = "basis" in one.evidence and one.evidence["basis"] == other.evidence.get("basis")
    return not same_basis and _witness(one) != _witness(other)


def _witness(finding: Finding) -> tuple:
    """One detector can relay several witnesses, such as the sensors behind alerts."""
    return finding.detector, finding.technique, finding.evidence.get("witness")
