"""Finding the few lags of a few signals that improve a forecast, without being fooled by the many that do not."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from vedette.learn.drift import drift_weights, lagged
from vedette.learn.offset_logistic import fit_correction

_FEWEST_VALUES = 30
_MOST_TERMS = 4
_FALSE_DISCOVERY = 0.02
_RECENT_STEPS = 365
_PENALTY = 2.0
_IMPUTATION_PENALTY = 30.0


class Term(NamedTuple):
    """``effect`` is the change in log-odds for one standard deviation of ``signal``, ``lag`` steps earlier."""

    signal: int
    lag: int
    effect: float


class LaggedSignals:
    """Every lag of every signal as normal scores, learned from the first ``known`` rows and applied to all.

    Normal scores make the unit and the outliers of a signal irrelevant. Each place in the ``period`` loses its
    mean, so that a signal gets no credit for knowing the weekday. ``signals`` begins ``max(lags)`` rows earlier.
    """

    def __init__(self, signals: np.ndarray, lags: range, known: int, period: int = 7) -> None:
        self.known = known
        lead_in = max(lags)
        seen = known + lead_in - min(lags)
        usable = np.flatnonzero(np.isfinite(signals[:seen]).sum(axis=0) >= _FEWEST_VALUES)
        self.names = [(int(signal), lag) for signal in usable for lag in lags]
        scores = np.empty((len(signals), len(usable)))
        for column, signal in enumerate(usable):
            scores[:, column] = _normal_scores(signals[:, signal], seen, period)
        values = np.stack([lagged(scores, lag, np.nan)[lead_in:] for lag in lags], axis=-1)
        self.missing = np.isnan(values).reshape(len(values), -1)
        self.values = np.nan_to_num(values).reshape(len(values), -1)

    def filled(self, column: int) -> np.ndarray:
        """One column, with gaps predicted from the signal's other lags and the other signals at that lag."""
        signal, lag = self.names[column]
        related = [at for at, name in enumerate(self.names) if (name[0] == signal) != (name[1] == lag)]
        rows = np.flatnonzero(~self.missing[: self.known, column])
        X, y = self.values[:, related][rows], self.values[rows, column]
        slopes = np.linalg.solve(X.T @ X + _IMPUTATION_PENALTY * np.eye(len(related)), X.T @ y)
        return np.where(self.missing[:, column], self.values[:, related] @ slopes, self.values[:, column])


def search_lags(
    signals: LaggedSignals, y: np.ndarray, offset: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, list[Term]]:
    """A correction to the log-odds of every row of ``signals``, and the terms that make it up.

    ``y``, ``offset`` and ``weights`` have a row for each known step and a column for each series that is to
    share the correction. Terms are added one by one while a score test passes Bonferroni's bound.
    """
    chosen: list[int] = []
    X, effects = np.empty((len(signals.values), 0)), np.empty(0)
    while signals.names and len(chosen) < _MOST_TERMS:
        expected = expit(offset + (X[: len(y)] @ effects)[:, None])
        best = _significant(signals.values[: len(y)], y, expected, weights)
        if best is None or best in chosen:
            break
        chosen.append(best)
        # With a strong effect, the level differs between the steps that have a value and those that lack one.
        X = np.column_stack([X, signals.filled(best), signals.missing[:, best], ~signals.missing[:, best]])
        effects = _effects(X[: len(y)], y, offset, weights)
    terms = [Term(*signals.names[at], float(effect)) for at, effect in zip(chosen, effects[::3], strict=True)]
    return X @ effects, terms


def _significant(X: np.ndarray, y: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> int | None:
    """The column that best explains the errors, over all time or else lately, unless chance would do as well."""
    errors = (weights * (y - expected)).sum(axis=1)
    variances = (weights**2 * expected * (1 - expected)).sum(axis=1)
    for rows, share in ((slice(None), 0.9), (slice(-_RECENT_STEPS, None), 0.1)):
        squares = X[rows] ** 2
        # The larger variance guards against rare events and against series that move together.
        spread = np.sqrt(np.maximum(variances[rows] @ squares, errors[rows] ** 2 @ squares)) + 1e-9
        strength = np.abs(errors[rows] @ X[rows]) / spread
        if strength.max() > -ndtri(share * _FALSE_DISCOVERY / (2 * X.shape[1])):
            return int(strength.argmax())
    return None


def _effects(X: np.ndarray, y: np.ndarray, offset: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fitted twice: the first fit shows where the effects changed, and the second discounts what came before."""
    rows = np.repeat(X, y.shape[1], axis=0), y.ravel(), offset.ravel()
    effects = fit_correction(*rows, weights.ravel(), _PENALTY)
    errors = (weights * (y - expit(offset + (X @ effects)[:, None]))).sum(axis=1)
    recency = drift_weights(X * errors[:, None])
    return fit_correction(*rows, (weights * recency[:, None]).ravel(), _PENALTY, effects)


def _normal_scores(signal: np.ndarray, known: int, period: int) -> np.ndarray:
    seen = np.isfinite(signal[:known])
    ordered = np.sort(signal[:known][seen])
    rank = (np.searchsorted(ordered, signal, "left") + np.searchsorted(ordered, signal, "right") + 1) / 2
    scores = np.where(np.isfinite(signal), ndtri(rank / (len(ordered) + 1)), np.nan)
    place = np.arange(len(signal)) % period
    sums, counts = (np.bincount(place[:known][seen], each, period) for each in (scores[:known][seen], None))
    scores -= (sums / np.maximum(counts, 1))[place]
    spread = scores[:known][seen].std()
    return scores / spread if spread > 1e-6 else scores * 0
