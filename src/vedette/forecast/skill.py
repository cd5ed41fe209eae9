"""Whether a method is better than guessing, as that could be judged on each day.

The baseline rests on at most 52 days, so its own sampling error is about 2% of its Brier score, and even on pure
noise a constant beats it. Skill therefore has to be shown against the type's overall rate as well.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from vedette.forecast.timeline import Timeline
from vedette.learn.drift import decayed_sum, lagged

_WEEKS = 52
_BLOCK_DAYS = 7
_FEWEST_DAYS = 21
_TRIAL_DAYS = 182
_Z_95 = 1.96


class Verdict(IntEnum):
    """What the record of a type's forecasts shows. With no skill, the baseline is forecast instead."""

    NO_SKILL = 0
    #: The record is shorter than half a year, and so far the method is ahead of the baseline.
    TOO_EARLY_TO_TELL = 1
    #: A signal passed a strict test on the past; forecasts take about four times as long to prove the same.
    SIGNAL_FOUND = 2
    #: All types together beat both references, and this one is ahead of both or too new to judge.
    SKILL_WHEN_POOLED = 3
    #: The type's own record beats both references with 95% confidence.
    SKILL = 4

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


def baseline(timeline: Timeline) -> np.ndarray:
    """The share of that weekday's last 52 known days on which the type was attacked."""
    whole_weeks = -(-timeline.gap // 7) * 7
    hits, days = (
        lagged(decayed_sum(counts, np.inf, period=7), whole_weeks)
        for counts in (timeline.attacked, np.ones((timeline.days, 1)))
    )
    return (hits - lagged(hits, 7 * _WEEKS)) / np.clip(days, 1, _WEEKS)


def overall_rate(timeline: Timeline) -> np.ndarray:
    """The share of all known days on which the type was attacked."""
    days = np.arange(1, timeline.days + 1)[:, None]
    return lagged(timeline.attacked.cumsum(axis=0) / days, timeline.gap)


class Gain(NamedTuple):
    """The Brier score saved up to each day, and the half-width of its 95% confidence interval."""

    total: np.ndarray
    margin: np.ndarray


def running_gain(gains: np.ndarray, scored: np.ndarray) -> Gain:
    """The variance comes from overlapping weekly sums, since a day's gain resembles its neighbours'."""
    total, days = gains.cumsum(axis=0), scored.cumsum(axis=0)
    weekly, weekly_days = total - lagged(total, _BLOCK_DAYS), days - lagged(days, _BLOCK_DAYS)
    mean = total / np.maximum(days, 1)
    squares = (
        (weekly**2).cumsum(axis=0)
        - 2 * mean * (weekly * weekly_days).cumsum(axis=0)
        + mean**2 * (weekly_days**2).cumsum(axis=0)
    )
    variance = np.maximum(squares, 0) / _BLOCK_DAYS * days / np.maximum(days - 2 * _BLOCK_DAYS, 1)
    return Gain(total, np.where(days >= _FEWEST_DAYS, _Z_95 * np.sqrt(variance), np.inf))


def daily_gains(timeline: Timeline, probabilities: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """By how much each forecast's squared error was below the reference's; zero where there was none."""
    return np.nan_to_num((reference - timeline.attacked) ** 2 - (probabilities - timeline.attacked) ** 2)


def verdicts(timeline: Timeline, probabilities: np.ndarray, signal_found: np.ndarray) -> np.ndarray:
    """For each day and type, the :class:`Verdict` that the record known by then supports."""
    scored = ~np.isnan(probabilities)
    gains = [daily_gains(timeline, probabilities, guess(timeline)) for guess in (baseline, overall_rate)]
    pooled_gains = [each.sum(axis=1, keepdims=True) for each in gains]
    ahead = np.all([each.cumsum(axis=0) > 0 for each in gains], axis=0)
    on_trial = scored.cumsum(axis=0) < _TRIAL_DAYS
    verdict = np.select(
        [
            _proven(gains, scored),
            _proven(pooled_gains, scored.any(axis=1, keepdims=True)) & (ahead | on_trial),
            on_trial & (pooled_gains[0].cumsum(axis=0) > 0),
        ],
        [Verdict.SKILL, Verdict.SKILL_WHEN_POOLED, Verdict.TOO_EARLY_TO_TELL],
        Verdict.NO_SKILL,
    )
    return np.maximum(lagged(verdict, timeline.gap).astype(int), signal_found * Verdict.SIGNAL_FOUND)


def _proven(gains: list[np.ndarray], scored: np.ndarray) -> np.ndarray:
    records = [running_gain(each, scored) for each in gains]
    return np.all([record.total > record.margin for record in records], axis=0)
