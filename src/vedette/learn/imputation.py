"""Predictive signal imputation (Okutan, Werner, Yang and McConky, 2018), without the label among the inputs."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import LinearSVR
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.base import check_choice

#: Weka's defaults, which the paper uses: one neighbour, a linear kernel; and its six hidden cells.
REGRESSORS = {
    "knn": KNeighborsRegressor(n_neighbors=1, algorithm="brute"),
    "svm": LinearSVR(max_iter=200, random_state=0),
    "mlp": MLPRegressor(hidden_layer_sizes=(6,), solver="lbfgs", max_iter=40, random_state=0),
}


class PredictiveImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills each missing value by regression on the other columns of its row: ``knn``, ``svm`` or ``mlp``.

    ``y`` is ignored on purpose. A value filled in from the label carries that label into every later step.
    A column that had no value during ``fit`` stays missing.
    """

    def __init__(self, method: str = "knn") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("method", self.method, REGRESSORS)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        self.columns_ = np.flatnonzero(~np.isnan(X).all(axis=0))
        X = X[:, self.columns_]
        self.mean_, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        self.scale_ = np.where(spread > 0, spread, 1)
        standard = (X - self.mean_) / self.scale_
        self.regressors_ = [self._regressor(standard, column) for column in range(X.shape[1])]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False, copy=True)
        standard = (X[:, self.columns_] - self.mean_) / self.scale_
        for column, regressor in enumerate(self.regressors_):
            missing = np.isnan(standard[:, column])
            if missing.any():
                predicted = regressor.predict(_others(standard[missing], column))
                X[missing, self.columns_[column]] = self.mean_[column] + self.scale_[column] * predicted
        return X

    def _regressor(self, standard: np.ndarray, column: int) -> Any:
        seen = standard[~np.isnan(standard[:, column])]
        regressor = clone(REGRESSORS[self.method]) if standard.shape[1] > 1 else DummyRegressor()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return regressor.fit(_others(seen, column), seen[:, column])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _others(standard: np.ndarray, column: int) -> np.ndarray:
    """The other columns, at their mean where they are missing too."""
    return np.nan_to_num(np.delete(standard, column, axis=1))
