"""Outliers by a sum of Gaussian kernels on normal rows: kernel density and the one-class SVM."""

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics import euclidean_distances, pairwise_distances_chunked
from sklearn.svm import OneClassSVM

from vedette.learn.outliers.base import FALSE_ALARMS, NormalModel


def typical_distance(X: np.ndarray) -> float:
    """The median distance between unlike rows, among the first few hundred; 1 if all are alike."""
    distances = euclidean_distances(X[:300])
    unlike = distances[distances > 1e-6]
    return float(np.median(unlike)) if unlike.size else 1.0


class _KernelSum(NormalModel):
    """Sums in logarithms, so that distant rows keep their order where every kernel would round to 0."""

    centres_: np.ndarray
    weights_: np.ndarray
    bandwidth_: float

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        def log_sum(distances: np.ndarray, _: int) -> np.ndarray:
            return logsumexp(np.log(self.weights_) - np.square(distances / self.bandwidth_) / 2, axis=1)

        chunks = pairwise_distances_chunked(X, self.centres_, reduce_func=log_sum, working_memory=32)
        return -np.concatenate(list(chunks))


class DensityOutliers(_KernelSum):
    """A Gaussian kernel density estimate; the score is its logarithm, up to a constant.

    ``bandwidth`` is by default a tenth of the typical distance between rows.
    """

    def __init__(
        self,
        bandwidth: float | None = None,
        max_samples: int = 2000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: np.ndarray) -> None:
        self.centres_ = self._sample(X, self.max_samples)
        self.weights_ = np.full(len(self.centres_), 1 / len(self.centres_))
        self.bandwidth_ = self.bandwidth or typical_distance(self.centres_) / 10


class SupportOutliers(_KernelSum):
    """The one-class SVM of Schölkopf et al., as fitted by scikit-learn.

    ``bandwidth`` is by default the typical distance between rows.
    """

    def __init__(
        self,
        nu: float = 0.1,
        bandwidth: float | None = None,
        max_samples: int = 5000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.nu = nu
        self.bandwidth = bandwidth
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: np.ndarray) -> None:
        sample = self._sample(X, self.max_samples)
        self.bandwidth_ = self.bandwidth or typical_distance(sample)
        machine = OneClassSVM(nu=self.nu, gamma=0.5 / self.bandwidth_**2).fit(sample)
        self.centres_ = machine.support_vectors_
        self.weights_ = machine.dual_coef_[0] / machine.dual_coef_.sum()
