"""Naming the kind of a threat, whichever method found it."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

_DEPTH = 20


class CategoryTree(ClassifierMixin, BaseEstimator):
    """scikit-learn's decision tree, kept as plain arrays so that it can be stored without pickle."""

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the tree."""
        X, y = validate_data(self, X, y, dtype=np.float32)
        grown = DecisionTreeClassifier(criterion="entropy", max_depth=_DEPTH, max_leaf_nodes=256, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # a few rows of many kinds are usual
            tree = grown.fit(X, y).tree_
        self.classes_ = grown.classes_
        leaf = tree.children_left < 0
        self.children_ = np.where(leaf, np.arange(len(leaf)), [tree.children_left, tree.children_right])
        self.features_, self.thresholds_ = np.where(leaf, 0, tree.feature), tree.threshold.copy()
        self.majorities_ = tree.value[:, 0].argmax(axis=1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The commonest class of each row's leaf."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        rows, nodes = np.arange(len(X)), np.zeros(len(X), int)
        for _ in range(_DEPTH):  # a leaf is its own child
            right = X[rows, self.features_[nodes]] > self.thresholds_[nodes]
            nodes = self.children_[right.astype(int), nodes]
        return self.classes_[self.majorities_[nodes]]
