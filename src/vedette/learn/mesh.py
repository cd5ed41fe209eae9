"""The memorising mesh network of Ahmad et al., "A Novel Deep Learning Model to Secure IoT in Healthcare".

Each attribute, and the target, has a *subnet* with one *neuron* per distinct value. A training row adds 1
to the link between every two of its neurons. To predict, each attribute selects its closest neuron; that
neuron selects, in every other subnet, the closest neuron that it is linked to; and these vote through their
links to the target subnet. The *central bias* weighs the vote of each subnet.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

#: The links are a square table, which takes 1 GB at this size.
MOST_NEURONS = 16_000
_BATCH_CELLS = 2_000_000


def _closest(values: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each asked value, the position of the closest of the sorted ``values``."""
    return np.searchsorted((values[1:] + values[:-1]) / 2, asked)


def _closest_linked(linked: np.ndarray, values: np.ndarray, sources: np.ndarray, asked: np.ndarray) -> Any:
    """Like ``_closest``, for each of a row's ``sources``, among the values that ``linked`` allows it."""
    places = np.arange(len(values))
    padded = np.r_[values, np.inf]  # where both -1 and len(values) point: nothing is linked on that side
    below = np.maximum.accumulate(np.where(linked, places, -1), axis=1)
    above = np.minimum.accumulate(np.where(linked, places, len(values))[:, ::-1], axis=1)[:, ::-1]
    start = _closest(values, asked)[:, None]
    low, high = below[sources, start], above[sources, start]
    return np.where(abs(padded[low] - asked[:, None]) <= abs(padded[high] - asked[:, None]), low, high)


class _Mesh(BaseEstimator):
    """Neuron ``n`` holds ``values_[n]`` in subnet ``subnets_[n]``; the last subnet is the target's."""

    def __init__(
        self, max_neurons: int | None = 16, voting: str = "soft", bias: ArrayLike | str | None = "auto"
    ) -> None:
        self.max_neurons = max_neurons
        self.voting = voting
        self.bias = bias

    def _forget(self) -> None:
        if self.voting not in ("soft", "hard"):
            raise ValueError(f"voting must be 'soft' or 'hard', not {self.voting!r}")
        self.values_ = np.empty(0)
        self.subnets_ = np.empty(0, np.int64)
        self.links_ = np.empty((0, 0), np.float32)

    def _neurons(self, subnet: int) -> slice:
        return slice(*np.searchsorted(self.subnets_, [subnet, subnet + 1]))

    def _select(self, rows: np.ndarray) -> np.ndarray:
        """The closest neuron to each cell."""
        subnets = [self._neurons(subnet) for subnet in range(rows.shape[1])]
        return np.column_stack(
            [own.start + _closest(self.values_[own], cells) for own, cells in zip(subnets, rows.T, strict=True)]
        )

    def _grow(self, subnet: int, cells: np.ndarray, limit: int | None) -> np.ndarray:
        """Values for new neurons: all that are unknown or, if they do not fit, quantiles of them."""
        known = self.values_[self._neurons(subnet)]
        unknown = cells[~np.isin(cells, known)]
        distinct = np.unique(unknown)
        room = len(distinct) if limit is None else max(limit - len(known), 0)
        if len(distinct) <= room:
            return distinct
        shares = (np.arange(room) + 0.5) / max(room, 1)
        # A value that fills most rows would take every quantile.
        spread = np.unique(np.quantile(unknown, shares, method="nearest"))
        return spread if 2 * len(spread) > room else np.quantile(distinct, shares, method="nearest")

    def _memorise(self, rows: np.ndarray, target_limit: int | None) -> None:
        limits = [self.max_neurons] * self.n_features_in_ + [target_limit]
        new = [self._grow(subnet, rows[:, subnet], limit) for subnet, limit in enumerate(limits)]
        values = np.concatenate([self.values_, *new])
        if len(values) > MOST_NEURONS:
            raise ValueError(f"needs {len(values):,} neurons, over {MOST_NEURONS:,}: lower max_neurons")
        subnets = np.r_[self.subnets_, np.repeat(np.arange(len(new)), [len(part) for part in new])]
        order = np.lexsort((values, subnets))
        self.links_ = np.pad(self.links_, (0, len(values) - len(self.values_)))[np.ix_(order, order)]
        self.values_, self.subnets_ = values[order], subnets[order]
        fired = self._select(rows).ravel()
        starts = np.arange(0, len(fired) + 1, rows.shape[1])
        firing = sparse.csr_array((np.ones(len(fired), np.float32), fired, starts), (len(rows), len(values)))
        self.links_ += (firing.T @ firing).toarray()
        self.bias_ = self._central_bias()

    def _to_target(self) -> np.ndarray:
        return self.links_[:, self._neurons(self.n_features_in_)].astype(float)

    def _central_bias(self) -> np.ndarray:
        """With "auto", the square of the share of the target's variance that a subnet explains."""
        if not isinstance(self.bias, str):
            bias = np.ones(self.n_features_in_) if self.bias is None else np.asarray(self.bias, float)
            if bias.shape != (self.n_features_in_,) or bias.min() < 0 or not bias.any():
                raise ValueError("bias must be 'auto', None, or a weight of 0 or more for each attribute")
            return bias
        links, outcomes = self._to_target(), self._outcomes()
        counts, totals = links.sum(axis=1), links[self._neurons(0)].sum(axis=0)
        outcomes = outcomes - totals @ outcomes / totals.sum()
        variance = totals @ (outcomes**2).sum(axis=1) + 1e-12
        explained = np.bincount(self.subnets_, ((links @ outcomes) ** 2).sum(axis=1) / np.maximum(counts, 1))
        by_chance = (np.bincount(self.subnets_) - 1) / totals.sum()
        return np.maximum(explained / variance - by_chance, 1e-3)[:-1] ** 2

    def _outcomes(self) -> np.ndarray:
        """What each neuron of the target subnet stands for, as a row."""
        raise NotImplementedError

    def _decide(self, votes: np.ndarray) -> np.ndarray:
        """What one stage of the vote hands to the next."""
        return votes

    def _vote(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=float)
        links = self._to_target()
        opinions = self._decide(links @ self._outcomes() / np.maximum(links.sum(axis=1, keepdims=True), 1))
        step = max(_BATCH_CELLS // (rows.shape[1] * opinions.shape[1]), 1)
        return np.vstack([self._poll(rows[at : at + step], opinions) for at in range(0, len(rows), step)])

    def _poll(self, rows: np.ndarray, opinions: np.ndarray) -> np.ndarray:
        selected = self._select(rows)
        bias = self.bias_ / self.bias_.sum()
        votes = np.zeros((*selected.shape, opinions.shape[1]))
        for subnet, asked in enumerate(rows.T):
            own = self._neurons(subnet)
            links = self.links_[:, own]
            linked = links == links.max(axis=1, keepdims=True) if self.voting == "hard" else links > 0
            reached = _closest_linked(linked, self.values_[own], selected, asked)
            heard = (bias[subnet] * opinions[own])[reached]
            if self.voting == "hard" and len(bias) > 1:
                heard[:, subnet] = 0
            votes += heard
        if self.voting == "hard":
            votes /= np.maximum(1 - bias, 1e-12)[:, None] if len(bias) > 1 else 1
        return np.einsum("j,ijk->ik", bias, self._decide(votes))


class MeshClassifier(ClassifierMixin, _Mesh):
    """Classification by a mesh of subnets that memorises its training rows.

    Parameters
    ----------
    max_neurons : int or None
        The most neurons in a subnet. Further values strengthen the closest one. None keeps every value.
    voting : "soft" or "hard"
        "hard" is the chapter's rule: only the strongest links are followed, a subnet votes only for the
        others, and each stage passes on its winner. "soft" follows every link and passes on shares.
    bias : "auto", None or one weight per attribute
        The central bias. "auto" favours the subnets that explain the target; None weighs all alike.

    Examples
    --------
    >>> MeshClassifier().fit([[1, 10], [2, 10], [8, 30]], ["a", "a", "b"]).predict([[7, 28]]).tolist()
    ['b']
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, and memorise these rows."""
        self.__dict__.pop("links_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Memorise more rows. A class may first appear in any call, whether or not ``classes`` lists it."""
        first = not hasattr(self, "links_")
        rows, labels = validate_data(self, X, y, reset=first, dtype=float)
        check_classification_targets(labels)
        if first:
            self._forget()
            self.classes_ = np.unique(labels if classes is None else classes)
        known, self.classes_ = self.classes_, np.union1d(self.classes_, labels)
        target = self._neurons(self.n_features_in_)
        self.values_[target] = np.searchsorted(self.classes_, known[self.values_[target].astype(int)])
        self._memorise(np.column_stack([rows, np.searchsorted(self.classes_, labels)]), None)
        return self

    def _outcomes(self) -> np.ndarray:
        return np.eye(len(self.classes_))[self.values_[self._neurons(self.n_features_in_)].astype(int)]

    def _decide(self, votes: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes_))[votes.argmax(axis=-1)] if self.voting == "hard" else votes

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the vote."""
        return self._vote(X)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Of two classes, the second's lead in the vote; of more, each class's share."""
        shares = self._vote(X)
        return shares[:, 1] - shares[:, 0] if shares.shape[1] == 2 else shares

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes."""
        winners = self._vote(X).argmax(axis=1)
        return self.classes_[winners]


class MeshRegressor(RegressorMixin, _Mesh):
    """Regression by a mesh of subnets: every vote is a weighted average.

    The parameters are those of :class:`MeshClassifier`. The target's subnet has 16 times ``max_neurons``.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, and memorise these rows."""
        self.__dict__.pop("links_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Memorise more rows."""
        first = not hasattr(self, "links_")
        rows, targets = validate_data(self, X, y, reset=first, dtype=float, y_numeric=True)
        if first:
            self._forget()
        self._memorise(np.column_stack([rows, targets]), self.max_neurons and 16 * self.max_neurons)
        return self

    def _outcomes(self) -> np.ndarray:
        return self.values_[self._neurons(self.n_features_in_), None]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The average of the subnets' votes."""
        return self._vote(X)[:, 0]
