"""Findings by the machine that they are about, whichever name or address each goes by."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from vedette.correlate.scoring import combined_score, strength
from vedette.model.findings import Finding
from vedette.model.survey import Survey

_ADDRESS = re.compile(r"[\d.]+(%.*)?|.*:.*")


class Machines(dict[str, list[Finding]]):
    """The findings of each machine, strongest first, by its key: its address where one is known."""

    def __init__(self, findings: Iterable[Finding], survey: Survey) -> None:
        self.survey = survey
        findings = sorted(findings, key=strength)
        self._spellings = _spellings({finding.subject for finding in findings})
        self._qualified = {_short(name) for name in survey.aliases if "." in name}
        for finding in findings:
            self.setdefault(self.key(finding.subject, finding.start), []).append(finding)

    def key(self, name: str, time: datetime) -> str:
        if not _ADDRESS.fullmatch(name):
            name = self._spellings.get(name.lower(), name)
            # A short name stands for any full one, unless it is known to be short for another.
            if _short(name) in self.survey.aliases and _short(name) not in self._qualified:
                name = _short(name)
        return self.survey.machine(name, time)

    def score(self, key: str) -> float:
        return combined_score(self.get(key, ()))


def label(key: str) -> str:
    """The address or name in a machine's key."""
    return key.partition(" (holder")[0]


def _short(name: str) -> str:
    return name.lower().partition(".")[0]


def _spellings(subjects: set[str]) -> dict[str, str]:
    """One spelling for the names that differ only in case, or in that one of them lacks the domain."""
    spelled = {name.lower(): name for name in sorted(subjects) if not _ADDRESS.fullmatch(name)}
    full = defaultdict(list)
    for name in spelled:
        if "." in name:
            full[_short(name)].append(spelled[name])
    return spelled | {short: names[0] for short, names in full.items() if len(names) == 1}
