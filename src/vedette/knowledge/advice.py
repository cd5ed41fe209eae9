"""Know-what, know-why and know-how for each incident, made specific to its hosts, peers and accounts.

After El Hamzaoui and Bensalah, "Toward a Knowledge-Based Model to Fight Against Cybercrime" (2021). Three layers
meet here: public knowledge of techniques, knowledge of the adversary, and the organisation's own, which has the
last word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vedette.case.notes import annotated
from vedette.knowledge.graph import Entry, Graph, page_of
from vedette.knowledge.specifics import cited_cves, infrastructure_of, others_of, targets_of
from vedette.knowledge.surroundings import Surroundings
from vedette.model.advice import Advice, Note
from vedette.model.findings import Finding, Incident
from vedette.model.text import plural
from vedette.summarise.network import Network

_MOST_TECHNIQUES, _MOST_NAMED = 3, 4
#: A finding this weak is context for the others, and no ground for blocking its peer.
_WEAK = 0.25
#: Detectors whose findings rest on knowledge of the adversary, and what that knowledge is.
_ADVERSARY = {"intel": "your threat intelligence", "signature": "a signature of several steps"}


def advise(incidents: Sequence[Incident], network: Network, notes: Sequence[Note] = ()) -> list[Incident]:
    """The same incidents, each with its ``advice``. ``notes`` are the organisation's, oldest first."""
    if not incidents:
        return []
    graph, around = Graph.shipped(), Surroundings(network, incidents, notes)
    return annotated([replace(incident, advice=_advice(incident, graph, around)) for incident in incidents], notes)


def listed(names: Iterable[str]) -> str:
    """``a, b and c``; of a long list, the first few and how many more."""
    names = list(names)
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _advice(incident: Incident, graph: Graph, around: Surroundings) -> Advice:
    leading: dict[str, tuple[Entry, Finding]] = {}
    for finding in incident.findings:
        entry = graph.guidance(finding.technique, finding.stage)
        leading.setdefault(entry.id, (entry, finding))
    steps = list(leading.values())[:_MOST_TECHNIQUES]
    entries = [entry for entry, _ in steps]
    block, spare = _hostile(incident, around)
    sources = [name for name in incident.suspects if name not in around.shared]
    accounts = around.accounts_from(sources, incident.start)
    cves = list(dict.fromkeys(name for finding in incident.findings for name in cited_cves(finding)))
    contain = [*_cut_off(incident, block, accounts, around), *(entry.contain for entry in entries)]
    contain += _leave_alone(incident, spare, around)
    remove = [entry.remove.replace("{host}", _affected(finding, around)) for entry, finding in steps]
    remove += [f"Check whether the target has {listed(cves)}, and patch it."] if cves else []
    return Advice(
        what=" ".join([*(f"{entry.what.removesuffix('.')} ({entry.id})." for entry in entries), *_known(incident)]),
        why=" ".join(entry.why for entry in entries),
        contain=list(dict.fromkeys(contain)),
        remove=list(dict.fromkeys(remove)),
        prevent=list(dict.fromkeys(entry.prevent for entry in entries)),
        block=block,
        spare={name: around.shared[name] for name in spare},
        accounts=accounts,
        cves={name: str(page_of(name)) for name in cves},
    )


def _hostile(incident: Incident, around: Surroundings) -> tuple[list[str], list[str]]:
    """The attacker's addresses and names that can be blocked, and whatever is involved but shared."""
    strong = [finding for finding in incident.findings if finding.score >= min(_WEAK, incident.findings[0].score)]
    names = [name for name in incident.suspects if around.is_outside(name)]
    names += [
        name
        for finding in strong
        for name in infrastructure_of(finding)
        if around.is_outside(name) or name in around.shared
    ]
    names += [name for name in incident.suspects if name in around.shared]
    names = list(dict.fromkeys(names))
    return [name for name in names if name not in around.shared], [name for name in names if name in around.shared]


def _cut_off(incident: Incident, block: list[str], accounts: list[str], around: Surroundings) -> list[str]:
    """Isolate, block and reset, as one sentence. A low incident is to be confirmed first."""
    own = [name for name in incident.suspects if around.is_own_host(name) and name not in around.shared]
    actions = [f"isolate {listed(own)}"] if own else []
    actions += [f"block {listed(block)}"] if block else []
    if accounts:
        which = plural(len(accounts), "account") if len(accounts) > 1 else "account"
        source = listed(name for name in incident.suspects if name not in around.shared)
        actions.append(f"reset the {which} that logged on from {source} ({listed(accounts)})")
    if not actions:
        return []
    sentence = ", then ".join(actions)
    return [
        f"{sentence[0].upper()}{sentence[1:]}."
        if incident.raised
        else f"Look for an innocent cause first. If there is none, {sentence}."
    ]


def _leave_alone(incident: Incident, spare: list[str], around: Surroundings) -> list[str]:
    steps = []
    for meaning in dict.fromkeys(around.shared[name] for name in spare):
        names = [name for name in spare if around.shared[name] == meaning]
        if any(name in incident.suspects for name in names):
            instead = "look in its own logs for the client behind this"
        else:
            instead = "stop the program that calls it, or filter the exact name or URL"
        steps.append(f"Leave {listed(names)} reachable ({meaning}); {instead}.")
    return steps


def _affected(finding: Finding, around: Surroundings) -> str:
    """The host to repair: the subject or, where that is an outsider, what it attacked."""
    if not around.is_outside(finding.subject):
        return finding.subject
    return (
        listed(targets_of(finding) or [name for name in others_of(finding) if around.is_own_host(name)]) or "the target"
    )


def _known(incident: Incident) -> list[str]:
    sources = [source for name, source in _ADVERSARY.items() if any(f.detector == name for f in incident.findings)]
    return [f"This matches {listed(sources)}."] if sources else []
