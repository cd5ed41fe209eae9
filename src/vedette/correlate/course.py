"""A hidden Markov model of the attack life cycle: the course that an incident took, and what comes next.

The states are the stages. A sensor sees a stage only now and then, and may mistake it for another. The moves
between seen stages are therefore sums over all the routes through stages that were missed.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np

from vedette.correlate.scoring import EVERYDAY
from vedette.learn.hmm import forward, viterbi
from vedette.model.findings import Finding
from vedette.model.stages import STAGES
from vedette.model.story import Prospect, Step

_NAMES = list(STAGES)
#: What attackers tend to do after each stage, likeliest first, after Mandiant's life cycle.
_LIFE_CYCLE = {
    "reconnaissance": ("initial-access", "credential-access", "discovery"),
    "resource-development": ("initial-access", "reconnaissance"),
    "initial-access": ("execution", "persistence", "reconnaissance", "discovery"),
    "execution": ("command-and-control", "persistence", "privilege-escalation", "discovery", "stealth"),
    "persistence": ("privilege-escalation", "command-and-control", "discovery", "stealth"),
    "privilege-escalation": ("credential-access", "persistence", "defense-impairment", "discovery"),
    "stealth": ("credential-access", "discovery", "persistence", "command-and-control"),
    "defense-impairment": ("credential-access", "impact", "persistence", "discovery"),
    "credential-access": ("lateral-movement", "initial-access", "discovery", "privilege-escalation"),
    "discovery": ("lateral-movement", "credential-access", "collection", "privilege-escalation"),
    "lateral-movement": ("execution", "collection", "discovery", "credential-access"),
    "collection": ("exfiltration", "lateral-movement", "command-and-control"),
    "command-and-control": ("discovery", "credential-access", "exfiltration", "persistence", "impact"),
    "exfiltration": ("impact", "stealth", "collection", "lateral-movement"),
    "impact": ("stealth", "lateral-movement", "exfiltration"),
}
#: The share of moves that leave the life cycle; the chance that a stage is seen; and that it is then named rightly.
_OFF_COURSE, _SEEN, _RIGHT = 0.1, 0.5, 0.95
#: The life cycle counts as this many observed moves out of each stage.
_PRIOR_MOVES = 10
_MOST_STEPS, _PROSPECTS = 40, 3


class StageModel:
    """The life cycle, adjusted to the ``sequences`` of stages that have been seen."""

    def __init__(self, sequences: Iterable[Sequence[str]] = ()) -> None:
        size = len(_NAMES)
        self.moves = _life_cycle()
        seen_next = np.linalg.solve(np.eye(size) - (1 - _SEEN) * self.moves, _SEEN * self.moves)
        counts = np.zeros((size, size))
        for sequence in sequences:
            for before, after in pairwise(sequence):
                counts[_NAMES.index(before), _NAMES.index(after)] += 1
        # A stage that was seldom left borrows from the life cycle, and from where moves went in general.
        general = _between_stages(_PRIOR_MOVES * _between_stages(seen_next) + counts.sum(axis=0))
        self.transitions = _between_stages(_PRIOR_MOVES * general + counts)
        self.emissions = np.where(np.eye(size), _RIGHT, (1 - _RIGHT) / (size - 1))
        self.start = np.full(size, 1 / size)

    def course(self, steps: Sequence[Step]) -> list[Step]:
        """The most likely stages behind the ``steps`` that were seen, with those between them that were not."""
        steps = steps[:_MOST_STEPS]
        states = viterbi(*self._observed([step.stage for step in steps]))
        course = [Step(_NAMES[states[0]], steps[0].time)]
        for (before, after), step in zip(pairwise(states), steps[1:], strict=True):
            course += [Step(_NAMES[missed], None) for missed in self._missed(before, after)]
            course.append(Step(_NAMES[after], step.time))
        return course

    def prospects(self, stages: Sequence[str]) -> list[Prospect]:
        """The likeliest stages to be seen next, given those seen so far."""
        beliefs, _ = forward(*self._observed(stages[-_MOST_STEPS:]))
        # Attackers go back to what they have done before, so their own stages count beside the model's moves.
        habits = np.bincount([_NAMES.index(stage) for stage in stages[-_MOST_STEPS:]], minlength=len(_NAMES))
        chances = 2 * _PRIOR_MOVES * beliefs[-1] @ self.transitions + habits
        chances[_NAMES.index(stages[-1])] = 0
        chances = (chances / chances.sum()).round(3)
        return [Prospect(_NAMES[at], float(chances[at])) for at in np.argsort(-chances, kind="stable")[:_PROSPECTS]]

    def _observed(self, stages: Sequence[str]) -> tuple[np.ndarray, ...]:
        likelihoods = self.emissions.T[[_NAMES.index(stage) for stage in stages]]
        return self.start, self.transitions, likelihoods, np.arange(len(stages)) == 0

    def _missed(self, before: int, after: int) -> list[int]:
        """The stage between two others, if going through it unseen is likelier than going straight."""
        detours = self.moves[before] * (1 - _SEEN) * self.moves[:, after]
        return [int(detours.argmax())] if detours.max() > 2 * self.moves[before, after] else []


def seen_steps(findings: Sequence[Finding]) -> list[Step]:
    """The stages of the sound findings in order of time, one step for each run of the same stage."""
    sound = [finding for finding in findings if finding.score > EVERYDAY] or findings[:1]
    known = (finding for finding in sound if finding.stage in STAGES)
    ordered = sorted(known, key=lambda finding: (finding.start, _NAMES.index(finding.stage)))
    return [Step(stage, next(run).start) for stage, run in groupby(ordered, lambda finding: finding.stage)]


def _life_cycle() -> np.ndarray:
    usual = np.zeros((len(_NAMES), len(_NAMES)))
    for stage, successors in _LIFE_CYCLE.items():
        for rank, successor in enumerate(successors, 1):
            usual[_NAMES.index(stage), _NAMES.index(successor)] = 1 / rank
    return (1 - _OFF_COURSE) * _between_stages(usual) + _OFF_COURSE * _between_stages(np.ones_like(usual))


def _between_stages(weights: np.ndarray) -> np.ndarray:
    """Weights as the probabilities of moving on to another stage."""
    weights = weights * (1 - np.eye(len(weights)))
    return weights / weights.sum(axis=1, keepdims=True)
