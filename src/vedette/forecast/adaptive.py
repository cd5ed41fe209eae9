"""The default method: the history's own rates, corrected by what all types share, by type, and by signals."""

import numpy as np
from scipy.special import expit

from vedette.forecast.features import history_features
from vedette.forecast.timeline import Influence, Period, Prediction, Timeline
from vedette.learn.drift import drift_weights
from vedette.learn.lag_search import LaggedSignals, search_lags
from vedette.learn.offset_logistic import credibility, fit_correction

_TRAINING_DAYS = 1825
_SHARED_PENALTY = 20.0
_TYPE_PENALTY = 100.0


def adaptive(timeline: Timeline, first: int = 0) -> Prediction:
    """Walk forward from day ``first``, fitting each period on the days known before it."""
    guess, features = history_features(timeline)
    known_types = timeline.known_types
    prediction = Prediction.empty(timeline)
    for period in timeline.periods(first):
        oldest = max(period.known - _TRAINING_DAYS, 0)
        days, past = slice(oldest, period.end), slice(oldest, period.known)
        y, usable = timeline.attacked[past], known_types[past]
        log_odds = _from_history(guess[days], features[days], y, usable)
        if timeline.signal_names:
            influences = _add_signals(log_odds, timeline, period, y, usable)
            prediction.influences.extend(influences)
            helped = {influence.type for influence in influences}
            prediction.signal_found[period.start : period.end] = [
                bool({name, None} & helped) for name in timeline.types
            ]
        prediction.probabilities[period.start : period.end] = expit(log_odds[period.start - oldest :])
    return prediction


def _from_history(guess: np.ndarray, features: np.ndarray, y: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """One regression for all types, then a small departure from it for each. ``y`` covers the first days."""
    day, kind = np.nonzero(usable)
    X, outcome, offset = features[day, kind], y[day, kind], guess[day, kind]
    shared = fit_correction(X, outcome, offset, np.ones(len(day)), _SHARED_PENALTY)
    errors = (y - expit(guess[: len(y)] + features[: len(y)] @ shared)) * usable
    weights = drift_weights(np.einsum("dt,dtf->df", errors, features[: len(y)]))
    shared = fit_correction(X, outcome, offset, weights[day], _SHARED_PENALTY, shared)
    shared *= credibility(shared, X, offset, weights[day], _SHARED_PENALTY)
    log_odds = guess + features @ shared
    for column in np.flatnonzero(usable.any(axis=0)):
        rows = np.flatnonzero(usable[:, column])
        own = fit_correction(
            features[rows, column], y[rows, column], log_odds[rows, column], weights[rows], _TYPE_PENALTY
        )
        log_odds[:, column] += features[:, column] @ own
    return log_odds


def _add_signals(
    log_odds: np.ndarray, timeline: Timeline, period: Period, y: np.ndarray, usable: np.ndarray
) -> list[Influence]:
    """Correct ``log_odds`` in place, by the lags that matter to one type and then by those that all share."""
    lead_in = max(timeline.lags)
    padded = np.pad(timeline.signals, ((lead_in, 0), (0, 0)), constant_values=np.nan)
    signals = LaggedSignals(padded[period.known - len(y) : period.end + lead_in], timeline.lags, len(y))
    seen = np.flatnonzero(usable.any(axis=0))
    groups: list[tuple[str | None, np.ndarray]] = [(timeline.types[kind], np.array([kind])) for kind in seen]
    if len(seen) > 1:
        groups.append((None, seen))
    influences = []
    for name, kinds in groups:
        correction, terms = search_lags(signals, y[:, kinds], log_odds[: len(y), kinds], usable[:, kinds] * 1.0)
        log_odds[:, kinds] += correction[:, None]
        influences += [
            Influence(period.start, name, timeline.signal_names[term.signal], term.lag, term.effect) for term in terms
        ]
    return influences
