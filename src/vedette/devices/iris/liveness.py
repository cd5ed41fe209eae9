"""The light challenge, and whether a pupil answered it as a living one does (after Czajka, 2015)."""

import secrets
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

FLASHES, FLASH_SECONDS = 4, 0.2
_FIRST, _GAP = (1.0, 2.5), (1.8, 3.6)
#: How long the answer to a flash is watched, and so how long the recording goes on after the last.
ANSWER_SECONDS = 1.9
#: A pupil must shrink by this share, begin within these seconds, and take these to go most of the way.
_LEAST_DEPTH, _DELAY, _FALL = 0.04, (0.19, 0.65), (0.09, 0.9)
#: It must then regain this share of what it lost. One pupil's delays differ by no more than these seconds.
_LEAST_RECOVERY, _SAME_DELAY = 0.08, 0.2
#: An answer cannot be timed across a longer blink.
_LONGEST_GAP = 0.3
_STEP = 0.02


class Answer(NamedTuple):
    """Seconds from a flash to 15% and 50% of the constriction, and from 15% to 85%; and its shares."""

    delay: float
    half: float
    fall: float
    depth: float
    recovery: float

    @property
    def fault(self) -> str | None:
        if self.depth < _LEAST_DEPTH:
            return "the pupil did not narrow"
        if not _DELAY[0] <= self.delay <= _DELAY[1]:
            return "the pupil did not narrow after a human delay"
        if not _FALL[0] <= self.fall <= _FALL[1] or self.recovery < _LEAST_RECOVERY:
            return "the pupil did not narrow and recover as a human one does"
        return None


def draw_flashes(earlier: Sequence[Sequence[float]] = (), random: Random | None = None) -> list[float]:
    """Unpredictable seconds at which to flash, spaced unlike any ``earlier`` ones, which may be on record."""
    random = random or secrets.SystemRandom()
    taken = np.diff(np.reshape(earlier, (-1, FLASHES)))
    while True:
        gaps = [random.uniform(*_GAP) for _ in range(FLASHES - 1)]
        if (abs(taken - gaps).max(axis=1) > _SAME_DELAY).all():
            return np.cumsum([random.uniform(*_FIRST), *gaps]).round(2).tolist()


def answer(times: np.ndarray, sizes: np.ndarray, flash: float) -> Answer | None:
    """What the pupil did after one flash, or None if it was not seen well enough."""
    near = (times > flash - 0.7) & (times < flash + ANSWER_SECONDS + 0.1) & ~np.isnan(sizes)
    seen = times[near] - flash
    crucial = np.r_[-0.2, seen[(seen > -0.2) & (seen < 1.0)], 1.0]
    if np.diff(crucial).max() > _LONGEST_GAP or (seen > 1.3).sum() < 2:
        return None
    steady = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(sizes[near], 1, "edge"), 3), axis=1)
    clock = np.arange(-0.4, ANSWER_SECONDS, _STEP)
    size = np.interp(clock, seen, steady)
    rest = np.median(size[abs(clock) < 0.16])
    lowest = np.where(clock > 0.2, size, np.inf).argmin()
    drop = max(rest - size[lowest], 1e-9)
    start, half, end = (
        clock[np.flatnonzero(np.r_[True, size[:lowest] >= rest - share * drop])[-1]] for share in (0.15, 0.5, 0.85)
    )
    return Answer(start, half, end - start, drop / rest, (size[lowest:].max() - size[lowest]) / drop)


def why_not_alive(times: np.ndarray, sizes: np.ndarray, flashes: Sequence[float]) -> str | None:
    """None if the pupil answered every flash, each after the same delay. A blink may hide one answer."""
    answers = {flash: seen for flash in flashes if (seen := answer(times, sizes, flash))}
    for flash, seen in answers.items():
        if seen.fault:
            return f"{seen.fault} at the flash at {flash:.2f} s"
    if len(answers) < len(flashes) - 1:
        return f"try again: the pupil was in view for only {len(answers)} of {len(flashes)} flashes"
    if np.ptp([seen.half for seen in answers.values()]) > _SAME_DELAY:
        return "the pupil's answers do not keep time with the flashes"
    return None
