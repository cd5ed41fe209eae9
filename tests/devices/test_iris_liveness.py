from random import Random

import numpy as np
import pytest

from vedette.devices.iris.liveness import draw_flashes, why_not_alive
from vedette.devices.iris.synthetic import reflex

TIMES = np.arange(0, 22, 0.04)
FLASHES = draw_flashes(random=Random(0))


def living(flashes=FLASHES):
    return reflex(TIMES, flashes, np.random.default_rng(0))


def hidden(*flashes):
    return np.where([any(0 < time - flash < 0.8 for flash in flashes) for time in TIMES], np.nan, living())


def test_a_blink_may_hide_one_answer_but_not_two():
    assert why_not_alive(TIMES, hidden(FLASHES[1]), FLASHES) is None
    assert why_not_alive(TIMES, hidden(*FLASHES[:2]), FLASHES).startswith("try again")


@pytest.mark.parametrize(
    ("sizes", "reason"),
    [
        (np.ones(len(TIMES)), "did not narrow"),
        (living(np.subtract(FLASHES, 0.35)), "human delay"),
        (living(np.add(FLASHES, 0.6)), "human delay"),
        (1 - 0.2 * sum(abs(TIMES - flash - 0.8) < 0.5 for flash in FLASHES), "as a human one does"),
    ],
    ids=["still", "instant", "late", "shutter"],
)
def test_inhuman_answers_are_refused(sizes, reason):
    assert reason in why_not_alive(TIMES, sizes, FLASHES)


def test_drift_may_put_one_answer_out_of_step_but_not_two():
    assert why_not_alive(TIMES, living(np.add(FLASHES, [0, 0.4, 0, 0, 0, 0])), FLASHES) is None
    assert "keep time" in why_not_alive(TIMES, living(np.add(FLASHES, [0, 0.4, 0, 0.4, 0, 0])), FLASHES)


def test_a_recording_does_not_fit_later_challenges():
    random, recorded = Random(1), living()
    assert sum(not why_not_alive(TIMES, recorded, draw_flashes([FLASHES], random)) for _ in range(500)) <= 5
