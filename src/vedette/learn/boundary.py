"""The two boundaries between normal rows and threats that THEODORA can move: an SVM, and fuzzy c-means."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from vedette.learn.base import ThreatClassifier, blocks, distinct_sample
from vedette.learn.encoding import RangeEncoder

_MOST_ROWS = 6000  # an SVM's cost grows with the square
_BLOCK_ROWS = 1024
_PLATT_FOLDS = 3
_ROUNDS = 50


class _Boundary(ThreatClassifier):
    def __init__(self, categorical: Sequence[int] = (), random_state: int | None = 0) -> None:
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Draw the boundary through a sample of the distinct rows."""
        X, threat = self._training_data(X, y)
        rows, _ = distinct_sample(X, threat, _MOST_ROWS, check_random_state(self.random_state))
        self.encoder_ = RangeEncoder(self.categorical, logarithmic=True).fit(X)
        self._draw(self._points(X[rows]), threat[rows])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of a threat."""
        X = self._rows(X)
        return np.concatenate([self._odds(self._points(X[rows])) for rows in blocks(len(X), _BLOCK_ROWS)])

    def _points(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_.encode(X).astype(np.float64)

    def _draw(self, points: np.ndarray, threat: np.ndarray) -> None:
        raise NotImplementedError

    def _odds(self, points: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class SVMClassifier(_Boundary):
    """scikit-learn's SVC with its default settings and Platt's confidence, kept as plain arrays."""

    def _draw(self, points: np.ndarray, threat: np.ndarray) -> None:
        self.gamma_ = 1 / (points.shape[1] * points.var() or 1)
        svm = SVC(gamma=self.gamma_).fit(points, threat)
        if np.bincount(threat).min() >= _PLATT_FOLDS:
            margins = cross_val_predict(svm, points, threat, cv=_PLATT_FOLDS, method="decision_function")
        else:
            margins = svm.decision_function(points)
        platt = LogisticRegression(C=100).fit(margins[:, None], threat)
        self.vectors_, self.weights_ = svm.support_vectors_, platt.coef_[0, 0] * svm.dual_coef_[0]
        self.bias_ = platt.coef_[0, 0] * svm.intercept_[0] + platt.intercept_[0]

    def _odds(self, points: np.ndarray) -> np.ndarray:
        return rbf_kernel(points, self.vectors_, self.gamma_) @ self.weights_ + self.bias_


class FuzzyCMeansClassifier(_Boundary):
    """Two fuzzy clusters (Bezdek, 1981; fuzziness 2). Labels only say which of them is the threats'."""

    def _draw(self, points: np.ndarray, threat: np.ndarray) -> None:
        second = check_random_state(self.random_state).uniform(size=len(points))
        for _ in range(_ROUNDS):
            weights = np.stack([1 - second, second]) ** 2
            self.centres_ = weights @ points / weights.sum(axis=1, keepdims=True)
            second = expit(self._odds(points))
        if second[threat].mean() < second[~threat].mean():
            self.centres_ = self.centres_[::-1].copy()

    def _odds(self, points: np.ndarray) -> np.ndarray:
        """Membership falls with the squared distance."""
        squares = euclidean_distances(points, self.centres_, squared=True) + 1e-12
        return np.log(squares[:, 0] / squares[:, 1])
