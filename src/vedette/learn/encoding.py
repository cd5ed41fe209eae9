"""Rows as the input of a network: numbers scaled to a range, and categories one-hot."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.base import category_mask, signed_log


class RangeEncoder(TransformerMixin, BaseEstimator):
    """Scales numbers to [``low``, 1] by their training range, then appends the one-hot categories.

    With ``clip``, numbers stay within that range. A category that training never saw is all zeros.
    ``categorical`` lists the columns that hold codes 0, 1, 2, ... With ``logarithmic``, a number's
    logarithm is scaled, so that one huge transfer does not squeeze all others to a point.
    """

    def __init__(
        self, categorical: Sequence[int] = (), low: float = 0.0, logarithmic: bool = False, clip: bool = True
    ) -> None:
        self.categorical = categorical
        self.low = low
        self.logarithmic = logarithmic
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the range of each number and the codes of each category."""
        X = validate_data(self, X, dtype=np.float32)
        self.numeric_ = np.flatnonzero(~category_mask(X.shape[1], self.categorical))
        self.least_, self.most_ = self._numbers(np.stack([X.min(axis=0), X.max(axis=0)]))
        self.codes_ = [np.unique(X[:, column]) for column in self.categorical]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The scaled numbers, followed by one column for each code of each category."""
        check_is_fitted(self)
        return self.encode(validate_data(self, X, dtype=np.float32, reset=False))

    def encode(self, X: np.ndarray) -> np.ndarray:
        """`transform` for rows that have been checked already."""
        one_hot = [X[:, [column]] == codes for column, codes in zip(self.categorical, self.codes_, strict=True)]
        return np.hstack([self._scaled(X), *one_hot], dtype=X.dtype)

    def project(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """``encode(X) @ weights``, but faster: a category's row of weights is looked up."""
        start = len(self.numeric_)
        product = self._scaled(X) @ weights[:start]
        for column, codes in zip(self.categorical, self.codes_, strict=True):
            places = np.searchsorted(codes[:-1], X[:, column])
            rows = weights.take(start + places, axis=0)
            rows[codes[places] != X[:, column]] = 0
            product += rows
            start += len(codes)
        return product

    def origins(self) -> np.ndarray:
        """For each column of the output, the column of the input that it comes from."""
        repeats = [len(codes) for codes in self.codes_]
        return np.r_[self.numeric_, np.repeat(self.categorical, repeats)].astype(int)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        span = np.where(self.most_ > self.least_, self.most_ - self.least_, np.inf)
        numbers = np.clip(self._numbers(X), self.least_, self.most_) if self.clip else self._numbers(X)
        return (numbers - self.least_) * ((1 - self.low) / span) + self.low

    def _numbers(self, X: np.ndarray) -> np.ndarray:
        numbers = X[:, self.numeric_]
        return signed_log(numbers) if self.logarithmic else numbers

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
