"""Aggregating signals over their significant lags (Okutan, Werner, Yang and McConky, 2018)."""

from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.base import check_choice
from vedette.learn.drift import lagged

METHODS = ("ala", "wfaa", "wsaa-t", "wsaa-p")
_ALPHA = 0.05


class LagAggregator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replaces each column by an average of its last ``n_lags`` rows, chosen by their correlation with ``y``.

    Rows are consecutive steps, and may hold NaN. The methods:

    - ``ala``: the plain mean from the nearest to the farthest lag with ``|r| > 2 / sqrt(n)``.
    - ``wfaa``: all lags, weighted by ``r``.
    - ``wsaa-t``: the lags with ``r`` above the critical value ``t / sqrt(t² + n - 2)``, weighted by ``r``.
      The paper's equation 3 leaves the upper ``t`` unsquared under its root.
    - ``wsaa-p``: the lags whose two-sided p-value under Student's t is below 0.05, weighted by ``r``.
      The paper's equation 4 is a normal density, not a p-value.

    A column without a significant lag keeps its latest value. ``weights_`` is (columns, lags).
    """

    def __init__(self, method: str = "wsaa-t", n_lags: int = 14) -> None:
        self.method = method
        self.n_lags = n_lags

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("method", self.method, METHODS)
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan", y_numeric=True)
        self.mean_ = np.nansum(X, axis=0) / np.maximum(np.isfinite(X).sum(axis=0), 1)
        self.correlations_, pairs = _correlations(self._lags(X), y)
        self.weights_ = self._weights(self.correlations_, np.maximum(pairs, 3))
        self.weights_[~self.weights_.any(axis=1), 0] = 1
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        lags = self._lags(validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False))
        present = (np.isfinite(lags) & (self.weights_ != 0)).sum(axis=-1)
        return np.nansum(lags * self.weights_, axis=-1) / np.where(present, present, np.nan)

    def _lags(self, X: np.ndarray) -> np.ndarray:
        """Centred, so that a missing lag does not shift the average."""
        return np.stack([lagged(X - self.mean_, lag, np.nan) for lag in range(self.n_lags)], axis=-1)

    def _weights(self, r: np.ndarray, n: np.ndarray) -> np.ndarray:
        if self.method == "ala":
            significant = np.abs(r) > 2 / np.sqrt(n)
            before, after = significant.cumsum(axis=1), significant[:, ::-1].cumsum(axis=1)[:, ::-1]
            return ((before > 0) & (after > 0)).astype(float)
        if self.method == "wsaa-t":
            t = stdtrit(n - 2, 1 - _ALPHA / 2)
            return r * (r > t / np.sqrt(t**2 + n - 2))
        if self.method == "wsaa-p":
            t = np.abs(r) * np.sqrt((n - 2) / np.maximum(1 - r**2, 1e-12))
            return r * (2 * stdtr(n - 2, -t) < _ALPHA)
        return r.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


def _correlations(lags: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r of each column and lag with ``y`` over the rows where it has a value, and their number."""
    seen, x = np.isfinite(lags).astype(float), np.nan_to_num(lags)
    n = np.maximum(seen.sum(axis=0), 1)
    sum_x, sum_y = x.sum(axis=0), np.tensordot(y, seen, 1)
    covariance = np.tensordot(y, x, 1) - sum_x * sum_y / n
    variances = ((x**2).sum(axis=0) - sum_x**2 / n) * (np.tensordot(y**2, seen, 1) - sum_y**2 / n)
    return covariance / np.sqrt(np.where(variances > 0, variances, np.inf)), n
