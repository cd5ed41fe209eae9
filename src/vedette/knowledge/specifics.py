"""Who and what a finding names: its targets, the attacker's infrastructure, and the CVEs that it cites."""

import re

from vedette.model.findings import Finding

_CVE = re.compile(r"(?i)\bCVE[-_ ,]?((?:19|20)\d\d)[-_](\d{4,19})\b")


def others_of(finding: Finding) -> list[str]:
    """Everything on the other side of a finding, strongest first."""
    return [name for name in dict.fromkeys([finding.peer, *finding.evidence.get("peers", [])]) if name]


def targets_of(finding: Finding) -> list[str]:
    """The hosts that the subject attacked."""
    return others_of(finding) if finding.evidence.get("victim") else []


def infrastructure_of(finding: Finding) -> list[str]:
    """The addresses and names that the subject called, or took orders from."""
    return [] if finding.evidence.get("victim") else others_of(finding)


def cited_cves(finding: Finding) -> list[str]:
    """The CVE ids in a finding's summary, and in its evidence under ``signatures`` and ``cves``."""
    texts = [finding.summary, *finding.evidence.get("signatures", []), *finding.evidence.get("cves", [])]
    return list(dict.fromkeys(f"CVE-{year}-{number}" for year, number in _CVE.findall(" ".join(map(str, texts)))))
