"""Making a case the one that its folder shows: with its verdicts applied, its risk logged and its report written."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from vedette.case.case import Case, finding_id
from vedette.case.folder import Draft, keep_ids, locked, read_summary
from vedette.case.notes import annotated, read_notes
from vedette.case.verdicts import own_rules, today
from vedette.correlate.allow import AllowList
from vedette.correlate.incidents import correlate
from vedette.correlate.lattice import Lattice
from vedette.correlate.policy import TaintPolicy
from vedette.knowledge.advice import advise
from vedette.model.findings import Finding, Incident
from vedette.model.settings import load_settings
from vedette.report.case_report import write_report
from vedette.risk import record_scenarios
from vedette.summarise.addresses import parse_subnet
from vedette.summarise.network import Network
from vedette.summarise.summary import Summaries
from vedette.summarise.tables import SHARED


def publish(draft: Draft, case: Case, summaries: Mapping[str, pl.DataFrame]) -> Case:
    """The last step of every hunt that stores its case. A verdict given while the hunt ran is applied too."""
    case = draft.complete(case, summaries)
    with locked(draft.folder):
        case = draft.publish(settled(case))
        present(case)
    return case


def present(case: Case) -> None:
    """Bring the risk log and the report of a stored case up to date. Hold the case's lock."""
    record_scenarios(case)
    write_report(case)


def settled(case: Case) -> Case:
    """A stored case as its allow rules now leave it. Only the incidents that they touch are made again."""
    assert case.folder
    allowed = AllowList([*own_rules(case.folder), *case.rules], today())
    findings = [*case.suppressed, *(finding for incident in case for finding in incident.findings)]
    hidden = {finding_id(finding): finding for finding in findings if allowed.covering(finding)}
    if hidden.keys() == set(map(finding_id, case.suppressed)):
        return case

    loose = {key: finding for finding in case.suppressed if (key := finding_id(finding)) not in hidden}
    whole, broken, dismissed = [], [], []
    for incident in [*case.ranked, *case.dismissed]:
        keys = set(map(finding_id, incident.findings))
        if keys <= hidden.keys():
            dismissed.append(incident)
        elif keys.isdisjoint(hidden):
            whole.append(incident)
            for key in keys:
                loose.pop(key, None)
        else:
            broken.append(incident)
    ranked = sorted(_rejoined(case, whole, broken, loose, hidden), key=lambda one: (-one.score, one.start, one.id))
    ranked = [replace(incident, rank=rank) for rank, incident in enumerate(ranked, 1)]
    ranked = annotated(ranked, read_notes(case.folder))
    return replace(case, ranked=ranked, suppressed=list(hidden.values()), dismissed=dismissed)


def stored_network(case: Case) -> Network:
    """The network of a stored case, from its shared summaries."""
    summaries = Summaries(SHARED)
    summaries.add({one.name: table for one in SHARED if (table := read_summary(case, one.name)) is not None})
    network = Network(
        summaries,
        lambda kind, keys: case.events(kind).join(keys.lazy(), on=keys.columns, how="semi").collect(),
        [parse_subnet(text, "the case") for text in case.survey.home],
    )
    network.roles, network.aliases = case.survey.roles, case.survey.aliases
    return network


def _rejoined(
    case: Case, whole: list[Incident], broken: list[Incident], loose: dict[str, Finding], hidden: dict[str, Finding]
) -> list[Incident]:
    """The incidents, once those that lost some findings, or may gain the loose ones, are correlated again."""
    assert case.folder
    named = {name for finding in loose.values() for name in (finding.subject, finding.evidence.get("entered"))}
    named |= {case.survey.machine(finding.subject, finding.start) for finding in loose.values()}
    # Two incidents of one machine must not both be named after it, so they are made again together.
    named |= {suspect for incident in broken for suspect in incident.suspects}
    broken = broken + [incident for incident in whole if not named.isdisjoint(incident.suspects)]
    whole = [incident for incident in whole if named.isdisjoint(incident.suspects)]
    left = {finding_id(finding): finding for incident in broken for finding in incident.findings} | loose
    if not left:
        return whole
    shown = [finding for key, finding in left.items() if key not in hidden]
    network, settings = stored_network(case), load_settings()
    made = correlate(shown, case.survey, network, TaintPolicy.of(settings.taint), Lattice(settings.lattice))
    inherited = [note for incident in broken for note in incident.advice.notes if note.inherited]
    return whole + advise(keep_ids(made, broken), network, [*inherited, *read_notes(case.folder)])
