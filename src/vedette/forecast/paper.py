"""The method of Okutan, Werner, Yang and McConky (2018), with every step fitted on the past alone."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.special import expit, logit

from vedette.forecast.timeline import LONGEST_LAG, Influence, Period, Prediction, Timeline
from vedette.learn.drift import lagged
from vedette.learn.imputation import REGRESSORS, PredictiveImputer
from vedette.learn.k2 import K2Classifier
from vedette.learn.lag_aggregation import METHODS, LagAggregator
from vedette.learn.smote import SmotePlusPlus
from vedette.model.errors import VedetteError

_FEWEST_VALUES = 20
_TRAINING_DAYS = 1825
_SMOTE = "smote++"


@dataclass(frozen=True)
class Paper:
    """A Bayesian network on the latest signals, after up to three steps. The defaults are the paper's best case."""

    imputation: str | None = "knn"
    aggregation: str | None = None
    resampling: str | None = _SMOTE

    @classmethod
    def with_steps(cls, names: str) -> "Paper":
        """From a list such as ``svm,wsaa-t,smote++``, or ``none``."""
        steps = {name.strip() for name in names.split(",")} - {"none"}
        chosen = [next((name for name in kind if name in steps), None) for kind in (REGRESSORS, METHODS, [_SMOTE])]
        if steps - set(chosen):
            raise VedetteError(
                f"'{names}' are not steps of the paper: name at most one of {', '.join(REGRESSORS)}, "
                f"one of {', '.join(METHODS)}, and {_SMOTE}"
            )
        return cls(*chosen)

    def __str__(self) -> str:
        return "paper:" + (",".join(filter(None, (self.imputation, self.aggregation, self.resampling))) or "none")

    def __call__(self, timeline: Timeline, first: int = 0) -> Prediction:
        signals = _imputed(timeline, self.imputation) if self.imputation else timeline.signals
        latest = lagged(signals, timeline.lead, np.nan)
        known_types = timeline.known_types
        prediction = Prediction.empty(timeline)
        for period in timeline.periods(first):
            oldest = max(period.known - _TRAINING_DAYS, 0)
            columns = np.flatnonzero(np.isfinite(latest[oldest : period.known]).sum(axis=0) >= _FEWEST_VALUES)
            X = latest[oldest : period.end, columns]
            if self.imputation:  # the days before a signal began
                X = np.where(np.isnan(X), np.nanmean(X[: period.known - oldest], axis=0), X)
            for kind in np.flatnonzero(known_types[period.end - 1]).tolist():
                log_odds, terms = self._fit(X, timeline.attacked[oldest : period.known, kind])
                prediction.probabilities[period.start : period.end, kind] = expit(log_odds[period.start - oldest :])
                prediction.influences.extend(_influences(timeline, period, kind, columns, terms))
        return prediction

    def _fit(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, list[tuple[int, int, float]]]:
        """Log-odds for every row of ``X`` from the first ``len(y)``; and the column, lag and effect of each reason."""
        base_rate = np.full(len(X), logit((y.sum() + 0.5) / (len(y) + 1)))
        if not X.shape[1]:
            return base_rate, []
        lags = np.zeros(X.shape[1], int)
        if self.aggregation:
            aggregator = LagAggregator(self.aggregation, LONGEST_LAG).fit(X[: len(y)], y)
            lags = np.abs(aggregator.correlations_ * (aggregator.weights_ != 0)).argmax(axis=1)
            signs = np.sign(aggregator.weights_[np.arange(len(lags)), lags])
            X = aggregator.transform(X) * signs
        complete = np.flatnonzero(~np.isnan(X[: len(y)]).any(axis=1))
        rows, y = X[complete], y[complete]
        if len(y) < _FEWEST_VALUES or y.min() == y.max():
            return base_rate, []
        sample = SmotePlusPlus().fit_resample(rows, y) if self.resampling else (rows, y, np.ones(len(y)))
        network = K2Classifier().fit(*sample)
        # Resampling moved the prior, so the network's prior gives way to the true one.
        log_odds = network.decision_function(X) - logit(np.average(sample[1], weights=sample[2])) + base_rate
        effects = (rows[y == 1].mean(axis=0) - rows[y == 0].mean(axis=0)) / (rows.std(axis=0) + 1e-12)
        return log_odds, [(column, lags[column], effects[column]) for column in network.relevant_]


#: The paper's eight cases, in its order: each step on or off.
CASES = [Paper(*steps) for steps in product(("knn", None), ("wsaa-t", None), (_SMOTE, None))]


def _influences(
    timeline: Timeline, period: Period, kind: int, columns: np.ndarray, terms: list[tuple[int, int, float]]
) -> list[Influence]:
    names = [timeline.signal_names[column] for column in columns]
    return [
        Influence(period.start, timeline.types[kind], names[column], int(lag) + timeline.lead, float(effect))
        for column, lag, effect in terms
    ]


@lru_cache(maxsize=1)
def _imputed(timeline: Timeline, method: str) -> np.ndarray:
    """The signals, with each period's gaps filled by an imputer that had seen only the days before it."""
    filled, done = timeline.signals.copy(), 0
    for period in timeline.periods():
        known, rows = period.start - timeline.lead + 1, slice(done, period.end - timeline.lead)
        if np.isnan(filled[rows]).any():
            imputer = PredictiveImputer(method).fit(timeline.signals[max(known - _TRAINING_DAYS, 0) : known])
            filled[rows] = imputer.transform(filled[rows])
        done = rows.stop
    return filled
