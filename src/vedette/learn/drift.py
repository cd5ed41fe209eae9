"""Forgetting as fast as the data drifts. Time runs along the first axis."""

import numpy as np

_SHORTEST_REGIME = 60
#: A standardised CUSUM beyond this is a change. A steady series of years passes it about once in 1,000.
_CHANGE = 4.3
_KEPT_ACROSS_CHANGE = 0.2


def decayed_sum(values: np.ndarray, half_life: float | np.ndarray, period: int = 1) -> np.ndarray:
    """Each value plus those that came whole ``period``s before it, their weight halving every ``half_life``."""
    sums = values.astype(float)
    decay = 0.5 ** (period / half_life)
    for at in range(period, len(sums), period):
        ahead = sums[at : at + period]
        ahead += decay * sums[at - period : at - period + len(ahead)]
    return sums


def lagged(values: np.ndarray, lag: int, fill: float = 0.0) -> np.ndarray:
    """What ``values`` was ``lag`` steps earlier."""
    earlier = np.full(values.shape, fill, float)
    earlier[lag:] = values[: max(len(values) - lag, 0)]
    return earlier


def expert_weights(losses: np.ndarray, half_life: float) -> np.ndarray:
    """The trust that each expert (last axis) has earned by each step, from its recent log losses.

    This is dynamic model averaging (Raftery, Karny and Ettler, 2010). With rates of short and long memory as the
    experts, the short ones take over when the rate drifts.
    """
    recent = decayed_sum(losses, half_life)
    trust = np.exp(recent.min(axis=-1, keepdims=True) - recent)
    return trust / trust.sum(axis=-1, keepdims=True)


def drift_weights(scores: np.ndarray) -> np.ndarray:
    """A weight for each row, cut at each later change in the mean of any column of ``scores``.

    With a fitted model's gradients as the scores, this is the CUSUM test that its coefficients are constant.
    """
    weights = np.ones(len(scores))
    start = 0
    while (change := _change_point(scores[start:])) is not None:
        start += change
        weights[:start] *= _KEPT_ACROSS_CHANGE
    return weights


def _change_point(scores: np.ndarray) -> int | None:
    count = len(scores)
    splits = np.arange(_SHORTEST_REGIME, count - _SHORTEST_REGIME)
    if not splits.size:
        return None
    standard = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-12)
    excursions = np.abs(standard.cumsum(axis=0)[splits - 1]).max(axis=1)
    strength = excursions / np.sqrt(splits * (count - splits) / count)
    return int(splits[strength.argmax()]) if strength.max() > _CHANGE else None
