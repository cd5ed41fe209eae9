"""A Bayesian network classifier: K2 (Cooper and Herskovits, 1992) on bins cut by MDL (Fayyad and Irani, 1993)."""

from typing import Any, Self

import numpy as np
from scipy.special import entr, gammaln
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.base import ThreatClassifier

_CLASS = 0
_SMOOTHING = 0.5
_MOST_CUT_DEPTH = 3


class K2Classifier(ThreatClassifier):
    """Each feature takes as parents, from the class and the features before it, those that raise its K2 score.

    Node 0 is the class and node ``i + 1`` is feature ``i``. ``parents_`` has the nodes that got parents, and
    ``relevant_`` the features joined to the class. When predicting, a table that involves a NaN is left out.
    """

    def __init__(self, max_parents: int = 2) -> None:
        self.max_parents = max_parents

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, threat = self._training_data(X, y)
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        self.cuts_ = [_cuts(column, threat, weights) for column in X.T]
        self.sizes_ = np.array([2, *(len(cuts) + 1 for cuts in self.cuts_)])
        states = self._states(X, threat)
        varying = np.flatnonzero(self.sizes_ > 1).tolist()
        self.parents_ = {node: self._search(states, weights, node, varying[:at]) for at, node in enumerate(varying)}
        self.relevant_ = [node - 1 for node, parents in self.parents_.items() if _CLASS in parents]
        self.tables_ = {}
        for node in (_CLASS, *(feature + 1 for feature in self.relevant_)):
            counts = self._counts(states, weights, [*self.parents_[node], node]) + _SMOOTHING
            self.tables_[node] = np.log(counts / counts.sum(axis=-1, keepdims=True))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second class."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        missing = np.vstack([np.zeros(len(X), bool), np.isnan(X).T])
        normal, threat = (self._states(X, np.full(len(X), state)) for state in (0, 1))
        log_odds = np.zeros(len(X))
        for node, table in self.tables_.items():
            family = [*self.parents_[node], node]
            log_odds += (table[tuple(threat[family])] - table[tuple(normal[family])]) * ~missing[family].any(axis=0)
        return log_odds

    def _states(self, X: np.ndarray, threat: np.ndarray) -> np.ndarray:
        bins = (np.searchsorted(cuts, column) for cuts, column in zip(self.cuts_, X.T, strict=True))
        return np.vstack([threat.astype(int), *bins])

    def _search(self, states: np.ndarray, weights: np.ndarray, node: int, earlier: list[int]) -> list[int]:
        parents: list[int] = []
        best = _k2_score(self._counts(states, weights, [node]))
        while len(parents) < min(self.max_parents, len(earlier)):
            score, parent = max(
                (_k2_score(self._counts(states, weights, [*parents, other, node])), other)
                for other in earlier
                if other not in parents
            )
            if score <= best:
                break
            best, parents = score, [*parents, parent]
        return parents

    def _counts(self, states: np.ndarray, weights: np.ndarray, family: list[int]) -> np.ndarray:
        shape = tuple(self.sizes_[family])
        return np.bincount(np.ravel_multi_index(tuple(states[family]), shape), weights, np.prod(shape)).reshape(shape)


def _k2_score(counts: np.ndarray) -> float:
    """The log of Cooper and Herskovits's g, for counts whose last axis is the node's own state."""
    states = counts.shape[-1]
    return float((gammaln(states) - gammaln(counts.sum(axis=-1) + states)).sum() + gammaln(counts + 1).sum())


def _cuts(column: np.ndarray, threat: np.ndarray, weights: np.ndarray) -> np.ndarray:
    values, index = np.unique(column.astype(float), return_inverse=True)
    counts = np.array([np.bincount(index, weights * side, len(values)) for side in (~threat, threat)])
    return np.array(_split(values, counts, _MOST_CUT_DEPTH))


def _split(values: np.ndarray, counts: np.ndarray, depth: int) -> list[float]:
    """Cut where the entropy falls most, if that pays for describing the cut; then cut both sides."""
    if len(values) < 2 or not depth:
        return []
    whole, left = counts.sum(axis=1), counts.cumsum(axis=1)[:, :-1]
    right = np.maximum(whole[:, None] - left, 0)
    remaining = _information(left) + _information(right)
    at = int(remaining.argmin())
    parts = whole, left[:, at], right[:, at]
    described = [np.count_nonzero(part > 1e-9) * _information(part) / max(part.sum(), 1e-9) for part in parts]
    cost = np.log(7 * (len(values) - 1)) - described[0] + described[1] + described[2]
    if _information(whole) - remaining[at] <= cost:
        return []
    below, above = (_split(values[side], counts[:, side], depth - 1) for side in (np.s_[: at + 1], np.s_[at + 1 :]))
    return [*below, (values[at] + values[at + 1]) / 2, *above]


def _information(counts: np.ndarray) -> np.ndarray:
    """The entropy of the classes (first axis) in nats, times their total weight."""
    return entr(counts).sum(axis=0) - entr(counts.sum(axis=0))
