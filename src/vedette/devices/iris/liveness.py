"""The light challenge, and whether a pupil answered it as a living one does (after Czajka, 2015)."""

import secrets
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FLASHES, FLASH_SECONDS = 6, 0.2
_FIRST, _GAP = (1.0, 2.5), (1.8, 3.4)
#: How long the answer to a flash is watched, and so how long the recording goes on after the last.
ANSWER_SECONDS = 1.9
#: A pupil must shrink by this share, begin within these seconds, and take these to go most of the way.
_LEAST_DEPTH, _DELAY, _FALL = 0.05, (0.15, 0.7), (0.09, 1.0)
#: It must then regain this share of what it lost. One pupil's delays differ by no more than these seconds.
_LEAST_RECOVERY, _SAME_DELAY = 0.08, 0.27
#: An answer cannot be timed across a longer blink.
_LONGEST_GAP = 0.35
_CLOCK = np.arange(-0.4, ANSWER_SECONDS, 0.02)


class Answer(NamedTuple):
    """Seconds from a flash to 15% and 50% of the constriction, and from 15% to 85%; and its shares."""

    delay: float
    half: float
    fall: float
    depth: float
    recovery: float


def draw_flashes(earlier: Sequence[Sequence[float]] = (), random: Random | None = None) -> list[float]:
    """Unpredictable seconds at which to flash, spaced unlike any ``earlier`` ones, which may be on record."""
    random = random or secrets.SystemRandom()
    taken = np.diff(np.reshape(earlier, (-1, FLASHES)))
    while True:
        gaps = [random.uniform(*_GAP) for _ in range(FLASHES - 1)]
        if (abs(taken - gaps).max(axis=1) > _SAME_DELAY).all():
            return np.cumsum([random.uniform(*_FIRST), *gaps]).round(2).tolist()


def _course(times: np.ndarray, sizes: np.ndarray, flash: float) -> np.ndarray | None:
    """The pupil's size at each of ``_CLOCK``, relative to its size at the flash; None if a blink hides it."""
    near = (times > flash - 0.7) & (times < flash + ANSWER_SECONDS + 0.1) & ~np.isnan(sizes)
    seen = times[near] - flash
    crucial = np.r_[-0.2, seen[(seen > -0.2) & (seen < 1.0)], 1.0]
    if np.diff(crucial).max() > _LONGEST_GAP or (seen > 1.3).sum() < 2:
        return None
    # A running median, which removes the false dips beside a blink and keeps the moment of a fall.
    size = np.interp(_CLOCK, seen, sizes[near])
    size = np.median(sliding_window_view(np.pad(size, 7, "edge"), 15), axis=1)
    return size / np.median(size[abs(_CLOCK - 0.05) < 0.13])


def _answer(course: np.ndarray) -> Answer:
    lowest = np.where((_CLOCK > 0.2) & (_CLOCK < 1.6), course, np.inf).argmin()
    depth = max(1 - course[lowest], 1e-9)
    start, half, end = (
        _CLOCK[np.flatnonzero(np.r_[True, course[:lowest] >= 1 - share * depth])[-1]] for share in (0.15, 0.5, 0.85)
    )
    return Answer(start, half, end - start, depth, (course[lowest:].max() - course[lowest]) / depth)


def _lag(course: np.ndarray, usual: np.ndarray, half: float) -> float:
    """By how many seconds one answer must be shifted to fall most like the usual one."""
    near = _CLOCK[abs(_CLOCK - half) < 0.45]
    lags = np.arange(-0.5, 0.51, 0.02)
    return lags[(_falls(course, near + lags[:, None]) @ _falls(usual, near)).argmax()]


def _falls(course: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """How far the size falls in the third of a second around each moment. Slow drift adds little to that."""
    return np.maximum(np.interp(moments - 0.16, _CLOCK, course) - np.interp(moments + 0.16, _CLOCK, course), 0)


def why_not_alive(times: np.ndarray, sizes: np.ndarray, flashes: Sequence[float]) -> str | None:
    """None if the pupil answered every flash, in step and with a human shape.

    A living pupil blinks, and drifts by several per cent. So one answer may be hidden or out of step, and the shape
    is judged on the mean answer.
    """
    courses = {flash: seen for flash in flashes if (seen := _course(times, sizes, flash)) is not None}
    for flash, course in courses.items():
        if (np.maximum.accumulate(course) - course)[_CLOCK > 0.2].max() < _LEAST_DEPTH / 2:
            return f"the pupil did not narrow at the flash at {flash:.2f} s"
    if len(courses) < len(flashes) - 1:
        return f"try again: the pupil was in view for only {len(courses)} of {len(flashes)} flashes"
    usual = np.mean(list(courses.values()), axis=0)
    answer = _answer(usual)
    if answer.depth < _LEAST_DEPTH:
        return "the pupil hardly narrowed"
    if not _DELAY[0] <= answer.delay <= _DELAY[1]:
        return "the pupil did not narrow after a human delay"
    if not _FALL[0] <= answer.fall <= _FALL[1] or answer.recovery < _LEAST_RECOVERY:
        return "the pupil did not narrow and recover as a human one does"
    lags = np.sort([_lag(course, usual, answer.half) for course in courses.values()])
    if np.ptp(sliding_window_view(lags, len(flashes) - 1), axis=1).min() > _SAME_DELAY:
        return "the pupil's answers do not keep time with the flashes"
    return None
