"""Rows on a scale where distances mean something."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.base import category_mask, signed_log


class LogStandardiser(TransformerMixin, BaseEstimator):
    """Takes the logarithm of numbers, makes categories one-hot, and gives each column unit variance.

    ``categorical`` lists the columns that hold codes, of which 0 means never seen. Nothing is clipped and a
    constant column is kept, since a value beyond all that training saw is what an outlier looks like.

    Attributes
    ----------
    sources_ : for each column of the output, the column of the input that it comes from.
    """

    def __init__(self, categorical: Sequence[int] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the codes, means and spreads."""
        X = validate_data(self, X, dtype=np.float64)
        self.numeric_ = np.flatnonzero(~category_mask(X.shape[1], self.categorical))
        self.codes_ = [np.union1d(X[:, column], [0]) for column in self.categorical]
        widths = [len(codes) for codes in self.codes_]
        self.sources_ = np.concatenate([self.numeric_, np.repeat(self.categorical, widths)]).astype(int)
        columns = self._columns(X)
        self.mean_, spread = columns.mean(axis=0), columns.std(axis=0)
        self.scale_ = np.where(spread > 1e-9, spread, 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The numbers, followed by one column for each code of each category."""
        check_is_fitted(self)
        return (self._columns(validate_data(self, X, dtype=np.float64, reset=False)) - self.mean_) / self.scale_

    def _columns(self, X: np.ndarray) -> np.ndarray:
        one_hot = [X[:, [at]] == codes for at, codes in zip(self.categorical, self.codes_, strict=True)]
        return np.hstack([signed_log(X[:, self.numeric_]), *one_hot])
