from dataclasses import replace

import numpy as np
import pytest

from tests.builders import HOST, START, finding, survey
from vedette.correlate.course import StageModel
from vedette.correlate.incidents import correlate
from vedette.correlate.lattice import Lattice
from vedette.model.errors import VedetteError
from vedette.model.story import Step


def course(*stages):
    return [(step.stage, step.time is not None) for step in StageModel().course([Step(one, START) for one in stages])]


def test_a_missed_stage_is_filled_in():
    assert course("reconnaissance", "execution") == [
        ("reconnaissance", True),
        ("initial-access", False),
        ("execution", True),
    ]
    assert course("collection", "exfiltration") == [("collection", True), ("exfiltration", True)]


def test_the_next_stage_follows_the_life_cycle_until_experience_says_otherwise():
    assert StageModel().prospects(["collection"])[0].stage == "exfiltration"
    taught = StageModel([["collection", "impact"]] * 30)
    assert taught.prospects(["collection"])[0].stage == "impact"
    assert np.allclose(taught.transitions.sum(axis=1), 1)


STEPS = [
    finding("sweep", stage="discovery", peer="10.0.0.6", victim=True),
    finding("rule", stage="privilege-escalation", peer=None, hour=1),
    finding("upload", stage="exfiltration", hour=2),
    finding("rule", stage="execution", peer=None, hour=3),
]


def ranked(*corrections):
    (incident,) = correlate(STEPS, survey(), lattice=Lattice(corrections))
    return incident, [incident.findings[at].stage for concept in incident.concepts for at in concept.findings]


def test_the_lattice_ranks_actions_and_flags_what_goes_beyond_all_before():
    incident, stages = ranked()
    assert stages == ["exfiltration", "privilege-escalation", "discovery", "execution"]
    assert [rise.change for rise in incident.escalations] == [
        "reach from another host to outside, stage from expansion to objective"
    ]
    # What discovery and privilege escalation have in common is a concept with no action of its own.
    assert [concept.extent for concept in incident.concepts if not concept.findings] == [3]


def test_an_expert_reclassifies_an_action_or_sets_the_danger_of_a_concept_and_all_above():
    incident, stages = ranked({"privilege": "admin", "danger": 0.9})
    assert stages[0] == "privilege-escalation" and incident.concepts[0].danger == 0.9
    assert ranked({"host": HOST, "asset": "critical"})[0].concepts[0].levels["asset"] == "critical"
    assert ranked({"detector": "upload", "reach": "own host", "stage": "probing"})[1][-1] == "exfiltration"


@pytest.mark.parametrize("correction", [{"privilege": "god", "danger": 1}, {"danger": 1}, {"asset": "server"}, "x"])
def test_a_bad_correction_is_refused(correction):
    with pytest.raises(VedetteError, match="entry 1"):
        Lattice([correction])


def test_a_plugins_unknown_stage_breaks_nothing():
    assert correlate([replace(finding(), stage="other")], survey())[0].next.stages == []
