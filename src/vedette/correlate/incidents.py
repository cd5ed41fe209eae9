"""Findings joined per suspect, and ranked."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vedette.correlate.scoring import combined_score
from vedette.model.findings import Finding, Incident
from vedette.model.stages import Severity
from vedette.model.survey import Survey
from vedette.model.text import plural

_MOST_PEERS = 20
#: Above this, a machine has done more than one slightly odd thing.
_SUSPECT = 0.4
#: The incident about the Internet's probing keeps this many of its findings as examples.
_BACKGROUND_EXAMPLES = 25


def correlate(findings: Iterable[Finding], survey: Survey) -> list[Incident]:
    """The incidents that ``findings`` amount to, most urgent first."""
    machines: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=strength):
        machines[survey.machine(finding.subject, finding.start)].append(finding)
    passers_by = [key for key, found in machines.items() if all("background" in one.evidence for one in found)]
    background = sorted((finding for key in passers_by for finding in machines.pop(key)), key=strength)

    incidents = [_incident({key: machines[key] for key in group}, survey) for group in _linked(machines, survey)]
    if background:
        incidents.append(_background(background))
    incidents.sort(key=lambda incident: (-incident.score, incident.start, incident.id))
    return [replace(incident, rank=rank) for rank, incident in enumerate(incidents, 1)]


def strength(finding: Finding) -> tuple:
    """The key that sorts findings strongest first, the same way every time."""
    return (-finding.score, -finding.count, finding.start, finding.detector, finding.subject, finding.summary)


def _linked(machines: dict[str, list[Finding]], survey: Survey) -> list[list[str]]:
    """Groups of machines in which one got into another, and that other then misbehaved on its own account."""
    groups = {key: [key] for key in machines}
    for key, findings in machines.items():
        guilty = combined_score(findings) > _SUSPECT
        for finding in findings:
            target = survey.machine(finding.evidence.get("entered") or key, finding.start)
            later = [other for other in machines.get(target, ()) if other.start >= finding.start]
            if guilty and later and combined_score(later) > _SUSPECT and groups[key] is not groups[target]:
                joined = groups[key] + groups[target]
                groups |= dict.fromkeys(joined, joined)
    return list({id(group): group for group in groups.values()}.values())


def _incident(machines: dict[str, list[Finding]], survey: Survey) -> Incident:
    keys = sorted(machines, key=lambda key: (min(finding.start for finding in machines[key]), key))
    findings = sorted((finding for key in keys for finding in machines[key]), key=strength)
    addresses = [key.partition(" (holder")[0] for key in keys]
    suspects = list(dict.fromkeys([*addresses, *(one.subject for one in findings if ":" in one.subject)]))
    identifier, *aliases = dict.fromkeys(_identifier(name) for name in [*keys, *suspects[len(keys) :]])
    return _assemble(identifier, _title(addresses, machines[keys[0]]), suspects, findings, aliases)


def _background(findings: Sequence[Finding]) -> Incident:
    services = Counter(finding.evidence["background"] for finding in findings)
    sources = {finding.subject for finding in findings}
    count = max(len(sources), *(finding.evidence.get("sources", 0) for finding in findings))
    exposed = [service for finding in findings for service in finding.evidence.get("exposed", ())]
    named = (
        f"exposed: {', '.join(exposed[:4])}"
        if exposed
        else f"tried: {', '.join(name for name, _ in services.most_common(4))}"
    )
    title = f"{plural(count, 'Internet address')} scanned or guessed without getting in; {named}."
    examples = sorted(findings, key=lambda finding: "exposed" not in finding.evidence)[:_BACKGROUND_EXAMPLES]
    suspects = list(dict.fromkeys(finding.subject for finding in examples))
    return replace(_assemble(_identifier("background"), title, suspects, examples, []), score=findings[0].score)


def _assemble(
    identifier: str, title: str, suspects: list[str], findings: list[Finding], aliases: list[str]
) -> Incident:
    score = combined_score(findings)
    return Incident(
        id=identifier,
        rank=0,
        severity=Severity.of(score),
        score=score,
        title=title,
        suspects=suspects,
        peers=[peer for peer in _peers(findings) if peer not in suspects][:_MOST_PEERS],
        start=min(finding.start for finding in findings),
        end=max(finding.end for finding in findings),
        stages=list(dict.fromkeys(finding.stage for finding in sorted(findings, key=lambda one: one.start))),
        findings=findings,
        aliases=aliases,
    )


def _peers(findings: Sequence[Finding]) -> Iterable[str]:
    """The attacker's side before the victims; each finding's peer and first address before anyone's further ones."""
    ordered = sorted(findings, key=lambda finding: bool(finding.evidence.get("victim")))
    lists = [[peer for peer in (one.peer, *one.evidence.get("peers", ())) if peer] for one in ordered]
    return dict.fromkeys(
        [*(peer for peers in lists for peer in peers[:2]), *(peer for peers in lists for peer in peers)]
    )


def _title(suspects: Sequence[str], findings: Sequence[Finding]) -> str:
    """What the first suspect did: its strongest deed in each of two stages, in the order in which they began."""
    sound = [finding for finding in findings if finding.score > 0.2] or findings[:1]
    per_stage = {finding.stage: finding for finding in reversed(sound)}
    leading = sorted(sorted(per_stage.values(), key=strength)[:2], key=lambda finding: finding.start)
    deeds = " and ".join(finding.deed or f"is flagged by {finding.detector}" for finding in leading)
    others = suspects[1] if len(suspects) == 2 else plural(len(suspects) - 1, "other host")
    return f"{suspects[0]} {deeds}" + (f"; it spread to {others}." if len(suspects) > 1 else ".")


def _identifier(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]
