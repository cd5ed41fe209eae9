"""Outliers by their distance from normal rows.

Scoring compares each row with every normal row kept, so at most ``max_samples`` are kept, drawn at random.
"""

import numpy as np
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from vedette.learn.outliers.base import FALSE_ALARMS, NormalModel


class DistanceOutliers(NormalModel):
    """DB(pct, dmin) outliers (Knorr and Ng): ``pct`` percent of normal rows lie further than ``dmin``.

    A row's oddness is the largest ``dmin`` for which that is true. Without ``dmin``, it is set by
    ``false_alarms``. ``metric`` is any of scikit-learn's, such as ``"euclidean"`` or ``"manhattan"``.
    """

    def __init__(
        self,
        pct: float = 99.5,
        dmin: float | None = None,
        metric: str = "euclidean",
        max_samples: int = 5000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.pct = pct
        self.dmin = dmin
        self.metric = metric
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: np.ndarray) -> None:
        if not 0 < self.pct <= 100:
            raise ValueError(f"pct is a percentage, not {self.pct}")
        self.normal_ = self._sample(X, self.max_samples)
        if self.dmin is not None:
            self.offset_ = -self.dmin

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        may_be_near = int(round(len(self.normal_) * (100 - self.pct) / 100, 9))
        search = NearestNeighbors(n_neighbors=may_be_near + 1, metric=self.metric).fit(self.normal_)
        return search.kneighbors(X)[0][:, -1]


class LocalOutliers(NormalModel):
    """The local outlier factor (Breunig et al.): how much sparser a row's place is than its neighbours'."""

    def __init__(
        self,
        n_neighbors: int = 20,
        metric: str = "euclidean",
        max_samples: int = 5000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: np.ndarray) -> None:
        # Copies of one row would have infinite density, and make everything beside them an outlier.
        self.normal_ = np.unique(self._sample(X, self.max_samples), axis=0)

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        if len(self.normal_) == 1:
            return 1 + np.linalg.norm(X - self.normal_, axis=1)
        neighbours = min(self.n_neighbors, len(self.normal_) - 1)
        factor = LocalOutlierFactor(neighbours, metric=self.metric, novelty=True).fit(self.normal_)
        return -factor.score_samples(X)


class MahalanobisNeighbours(NormalModel):
    """The default for tables: the Mahalanobis distance, joined with that to the nearest normal rows.

    The first sees columns that disagree with each other, the second sees gaps between clusters. The score is
    their geometric mean, weighted three to one. Columns should have a standard deviation near 1: ``ridge``,
    which is added to each variance, is what a constant column is taken to have.
    """

    def __init__(
        self,
        ridge: float = 0.01,
        n_neighbors: int = 5,
        max_samples: int = 5000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.ridge = ridge
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: np.ndarray) -> None:
        self.mean_ = X.mean(axis=0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X, rowvar=False, bias=True)))
        self.whitening_ = axes / np.sqrt(variances.clip(0) + self.ridge)
        self.normal_ = self._sample(X, self.max_samples)

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        overall = np.square((X - self.mean_) @ self.whitening_).sum(axis=1)
        search = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(self.normal_))).fit(self.normal_)
        nearby = np.square(search.kneighbors(X)[0].mean(axis=1))
        return 0.75 * np.log(overall + self.ridge) + 0.25 * np.log(nearby + self.ridge)
