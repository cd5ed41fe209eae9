"""What every estimator of normal data shares: scikit-learn's interface, and a measured threshold."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

#: The share of normal rows that is called odd unless the user says otherwise.
FALSE_ALARMS = 0.01
_ENOUGH_HELD_OUT = 5000


class NormalModel(OutlierMixin, BaseEstimator):
    """Learns normal data, and calls odd what is odder than all but ``false_alarms`` of it.

    The threshold is measured by cross-validation, on up to 5,000 rows. As in scikit-learn,
    ``score_samples`` is low for odd rows, and ``predict`` gives them -1.

    Subclasses write ``_learn`` and ``_oddness``, and keep what they learn in plain arrays and numbers.

    Attributes
    ----------
    held_out_ : the oddness of the held-out normal rows, in rising order.
    offset_ : the score below which a row is odd.
    """

    false_alarms: float
    random_state: int | None = 0

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from ``X``, which holds normal data only."""
        if not 0 < self.false_alarms < 1:
            raise ValueError(f"false_alarms must lie between 0 and 1, not {self.false_alarms}")
        rows = self._checked(X, reset=True)
        if len(rows) < 2:
            raise ValueError(f"too little to learn from: {len(rows)} sample(s), and at least 2 are needed")
        self.held_out_ = np.sort(self._held_out_oddness(rows))
        self.offset_ = -float(np.quantile(self.held_out_, 1 - self.false_alarms))
        self._learn(rows)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """How normal each row is: the lower, the odder."""
        check_is_fitted(self)
        return -self._oddness(self._checked(X, reset=False))

    def decision_function(self, X: Any) -> np.ndarray:
        """``score_samples`` shifted so that odd rows are negative."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for each odd row, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _held_out_oddness(self, rows: Any) -> np.ndarray:
        """Hold out one fifth after another, until enough rows have been scored."""
        folds = self._random().permutation(len(rows)) // np.clip(-(-len(rows) // 5), 1, _ENOUGH_HELD_OUT)
        oddness: list[float] = []
        for fold in np.unique(folds):
            if len(oddness) < _ENOUGH_HELD_OUT:
                self._learn(rows[folds != fold])
                oddness.extend(self._oddness(rows[folds == fold]))
        return np.array(oddness)

    def _checked(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, dtype=np.float64)

    def _random(self) -> np.random.RandomState:
        return check_random_state(self.random_state)

    def _sample(self, X: np.ndarray, most: int) -> np.ndarray:
        return X[self._random().permutation(len(X))[:most]]

    def _learn(self, X: Any) -> None:
        raise NotImplementedError

    def _oddness(self, X: Any) -> np.ndarray:
        raise NotImplementedError
