"""Outliers by their importance, w(x) = p_normal(x) / p_test(x), estimated without either density.

Hido, Tsuboi, Kashima, Sugiyama and Kanamori's inlier-based outlier detection: ``w`` is a sum of Gaussian
kernels on normal rows, and is small where test rows lie but normal ones do not.
"""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import logsumexp
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from vedette.learn.outliers.base import FALSE_ALARMS, NormalModel
from vedette.learn.outliers.kernels import typical_distance

_WIDTHS = (0.25, 0.5, 1.0, 2.0)  # tried, as multiples of the typical distance
_LEAST_TEST_ROWS = 1000
_TINY = 1e-12


class _DensityRatio(NormalModel):
    """The rows to be scored are the test sample, so a row's score depends on those given with it.

    The score is the logarithm of a row's importance over the importance that only ``false_alarms`` of the normal
    rows fall below. A short sample is filled up with normal rows, since one row alone is always denser than normal
    data. The kernel width is chosen by the method's own loss on half of the rows, unless ``bandwidth`` gives it.
    """

    def __init__(
        self,
        n_kernels: int = 100,
        bandwidth: float | None = None,
        max_samples: int = 5000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.n_kernels = n_kernels
        self.bandwidth = bandwidth
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def importance(self, X: Any) -> np.ndarray:
        """The estimate of w at each row of the test sample ``X``."""
        check_is_fitted(self)
        return np.exp(self._log_importance(self._checked(X, reset=False))[0])

    def _learn(self, X: np.ndarray) -> None:
        self.normal_ = self._sample(X, self.max_samples)

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        test, normal = self._log_importance(X)
        return np.quantile(normal, self.false_alarms) - test

    def _log_importance(self, X: np.ndarray) -> list[np.ndarray]:
        """At the rows of ``X``, and at the normal rows."""
        centres = self.normal_[: self.n_kernels]
        filling = self.normal_[::-1][: max(0, _LEAST_TEST_ROWS - len(X))]
        sample = self._sample(np.vstack([X[np.lexsort(X.T)], filling]), self.max_samples)
        normal, test = euclidean_distances(self.normal_, centres), euclidean_distances(sample, centres)
        width = self.bandwidth or self._best_width(normal, test)
        weights = self._weights(_kernel(normal, width), _kernel(test, width))
        exponents = (-np.square(distances / width) / 2 for distances in (euclidean_distances(X, centres), normal))
        return [logsumexp(exponent + np.log(weights + _TINY), axis=1) for exponent in exponents]

    def _best_width(self, normal: np.ndarray, test: np.ndarray) -> float:
        def held_out_loss(width: float) -> float:
            at_normal, at_test = _kernel(normal, width), _kernel(test, width)
            weights = self._weights(at_normal[::2], at_test[::2])
            return self._loss(at_normal[1::2] @ weights, at_test[1::2] @ weights)

        typical = typical_distance(self.normal_)
        if min(len(normal), len(test)) < 2:
            return typical
        return min((typical * multiple for multiple in _WIDTHS), key=held_out_loss)

    def _weights(self, normal: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The weight of each kernel, given the kernels' values at the normal rows and at the test rows."""
        raise NotImplementedError

    def _loss(self, normal: np.ndarray, test: np.ndarray) -> float:
        """The squared error of the importance, less a constant."""
        return float(np.square(test).mean() / 2 - normal.mean())


def _kernel(distances: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-np.square(distances / width) / 2)


class KLIEP(_DensityRatio):
    """The importance that minimises the Kullback-Leibler divergence of w·p_test from p_normal.

    The problem is that of a mixture's weights, and is solved by expectation-maximisation.
    """

    def _weights(self, normal: np.ndarray, test: np.ndarray) -> np.ndarray:
        mass = test.mean(axis=0) + _TINY
        weights = 1 / (mass * len(mass))
        for _ in range(100):
            weights *= (1 / (normal @ weights + _TINY)) @ normal / (len(normal) * mass)
        return weights

    def _loss(self, normal: np.ndarray, test: np.ndarray) -> float:
        return float(np.log(test.mean() + _TINY) - np.log(normal + _TINY).mean())


class LSIF(_DensityRatio):
    """Least-squares importance fitting: non-negative weights with an L1 penalty, a quadratic program."""

    def _weights(self, normal: np.ndarray, test: np.ndarray) -> np.ndarray:
        root = cholesky(test.T @ test / len(test) + 1e-6 * np.eye(test.shape[1]))
        target = solve_triangular(root, normal.mean(axis=0) - 0.01, trans="T")
        return nnls(root, target, maxiter=100 * len(target))[0]


class ULSIF(_DensityRatio):
    """Unconstrained least-squares importance fitting: a ridge solution, with negative weights set to 0."""

    def _weights(self, normal: np.ndarray, test: np.ndarray) -> np.ndarray:
        gram = test.T @ test / len(test) + 0.1 * np.eye(test.shape[1])
        weights = np.linalg.solve(gram, normal.mean(axis=0)).clip(0)
        return weights / max((test @ weights).mean(), _TINY)  # an importance has mean 1 on the test sample
