"""Telling each incident's story: its course and outlook, its processes and files, and its escalations."""

from collections.abc import Sequence
from dataclasses import replace

from vedette.correlate.exposure import exposed
from vedette.correlate.lattice import Lattice
from vedette.correlate.lineage import lineage
from vedette.correlate.machines import Machines
from vedette.correlate.policy import TaintPolicy
from vedette.correlate.scoring import EVERYDAY
from vedette.model.findings import Incident
from vedette.model.story import Outlook
from vedette.summarise.network import Network

#: Nobody reads further down the ranking than this.
_MOST_TOLD = 200


def told(
    ranked: Sequence[Incident], machines: Machines, network: Network | None, policy: TaintPolicy, lattice: Lattice
) -> list[Incident]:
    """The same incidents, with a story for each that is more than everyday oddness."""
    notable = [incident for incident in ranked[:_MOST_TOLD] if incident.score > EVERYDAY]
    if not notable:
        return list(ranked)
    from vedette.correlate.course import StageModel, seen_steps  # A hunt that finds nothing does without NumPy.

    courses = [seen_steps(incident.findings) for incident in notable]
    # Only what is raised teaches the model, so that the everyday oddness of a large network cannot drown it out.
    model = StageModel(
        [step.stage for step in steps] for one, steps in zip(notable, courses, strict=True) if one.raised
    )
    stories = []
    for incident, steps in zip(notable, courses, strict=True):
        concepts, escalations = lattice.rank(incident.findings, machines.survey)
        inner = lineage(incident.findings, machines, network, policy) if network and incident.raised else []
        prospects = model.prospects([step.stage for step in steps]) if steps else []
        stories.append(
            replace(
                incident,
                path=sorted([*incident.path, *inner], key=lambda hop: hop.time),
                course=model.course(steps) if steps else [],
                concepts=concepts,
                escalations=escalations,
                next=Outlook(prospects, exposed(incident, machines, network, policy)),
            )
        )
    return [*stories, *ranked[len(stories) :]]
