"""What the history says about each day and type, from the attacks that were known when it was forecast."""

import numpy as np
from scipy.special import expit, logit

from vedette.forecast.timeline import Timeline
from vedette.learn.drift import decayed_sum, expert_weights, lagged

_MEMORIES = np.array([3, 7, 21, 60, 180, np.inf])  # half-lives of the rates, in days
_TRUST_HALF_LIFE = 730


def history_features(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """A first guess at the log-odds (days, types), and features that may correct it (days, types, features)."""
    y, gap = timeline.attacked, timeline.gap
    rates = _rates(y, gap)
    rate = (rates * expert_weights(_known_losses(timeline, rates), _TRUST_HALF_LIFE)).sum(axis=-1)
    level = logit(rate)

    expected = rate * timeline.known_types
    hits = y * timeline.known_types
    all_hits, all_expected = hits.sum(axis=1, keepdims=True), expected.sum(axis=1, keepdims=True)
    whole_weeks = -(-gap // 7) * 7
    weekday = lagged(_ratio(all_hits, all_expected, 365, period=7, prior=5), whole_weeks, 1)
    # The weekday counts only as far as it has helped.
    with_and_without = np.stack([expit(level + np.log(weekday)), rate], axis=-1)
    losses = _known_losses(timeline, with_and_without).sum(axis=1, keepdims=True)
    weekday **= expert_weights(losses, _TRUST_HALF_LIFE)[..., 0]
    expected, all_expected = np.minimum(expected * weekday, 1), all_expected * weekday

    guess = level + np.log(weekday)

    features = [
        np.ones(1),
        level / 3,
        *np.moveaxis(logit(rates) - level[..., None], -1, 0),
        np.log(weekday) * rate,
        np.log(weekday),
        # This type on this weekday, and all types on this weekday lately.
        lagged(_surprise(y, guess, timeline.known_types, 365), whole_weeks),
        lagged(_surprise(y, guess, timeline.known_types, 56), whole_weeks),
        lagged(np.log(_ratio(all_hits, all_expected, 28, period=7, prior=3)), whole_weeks),
        # Self-excitation, and excitation by the other types.
        lagged(hits - expected, gap),
        lagged(hits - expected, gap + 1),
        np.log1p(_days_since(y, gap) * rate),
        *(lagged(np.log(_ratio(all_hits, all_expected, days, prior=2)), gap) for days in (0.5, 3, 14)),
        # Holidays: the same date, and the nearest same weekday, a year ago.
        *(lagged(np.log((all_hits + 2) / (all_expected + 2)), max(days, gap)) for days in (364, 365)),
    ]
    return guess, np.stack(np.broadcast_arrays(*features), axis=-1)


def _known_losses(timeline: Timeline, guesses: np.ndarray) -> np.ndarray:
    """The log loss of each of several guesses (last axis), on the day when it becomes known."""
    losses = -np.log(np.where(timeline.attacked[..., None] > 0, guesses, 1 - guesses))
    return lagged(losses * timeline.known_types[..., None], timeline.gap)


def _rates(y: np.ndarray, gap: int) -> np.ndarray:
    """The share of days with an attack under each memory; the shorter ones lean on the longest."""
    # A type is watched from its first attack, so that attack says nothing about its rate.
    watched = lagged(np.maximum.accumulate(y, axis=0), 1)
    hits, days = (
        lagged(decayed_sum(np.repeat(counts[..., None], len(_MEMORIES), axis=-1), _MEMORIES), gap)
        for counts in (y * watched, watched)
    )
    overall = (hits[..., -1:] + 0.5) / (days[..., -1:] + 4)
    return (hits + overall) / (days + 1)


def _ratio(hits: np.ndarray, expected: np.ndarray, half_life: float, prior: float, period: int = 1) -> np.ndarray:
    """Recent attacks against the number expected, shrunk towards 1 by ``prior`` attacks."""
    return (decayed_sum(hits, half_life, period) + prior) / (decayed_sum(expected, half_life, period) + prior)


def _surprise(y: np.ndarray, log_odds: np.ndarray, known: np.ndarray, half_life: float) -> np.ndarray:
    """By how much ``log_odds`` has been too low on this weekday: one Newton step, shrunk towards zero."""
    expected = expit(log_odds)
    error, variance = (decayed_sum(each * known, half_life, 7) for each in (y - expected, expected * (1 - expected)))
    return error / (variance + 2)


def _days_since(y: np.ndarray, gap: int) -> np.ndarray:
    day = np.arange(len(y))[:, None]
    return lagged(day - np.maximum.accumulate(day * y, axis=0), gap)
