"""Distances between points, between sets of observations, and between distributions.

These are the measures of section 3.3 of Parrend et al., "Foundations and applications of artificial
intelligence for zero-day and multi-step attack detection".
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr
from sklearn.metrics import euclidean_distances, pairwise_distances
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.neighbors import NearestNeighbors

from vedette.learn.ngrams import Symbols, split

__all__ = [
    "euclidean_distances",
    "kl_divergence",
    "manhattan_distances",
    "reachability_distances",
    "sequence_space",
    "set_distance",
]


def reachability_distances(points: ArrayLike, objects: ArrayLike, k: int = 5, metric: str = "euclidean") -> np.ndarray:
    """The distance from each point to each object, but at least the object's own ``k``-distance."""
    to_neighbours, _ = NearestNeighbors(n_neighbors=k, metric=metric).fit(objects).kneighbors()
    return np.maximum(pairwise_distances(points, objects, metric=metric), to_neighbours[:, -1])


def kl_divergence(p: ArrayLike, q: ArrayLike) -> float:
    """The Kullback-Leibler divergence D(P || Q) in nats, from probabilities or counts.

    It is infinite where ``q`` rules out something that ``p`` allows.
    """
    p, q = np.asarray(p, float), np.asarray(q, float)
    if p.shape != q.shape or min(p.sum(), q.sum()) <= 0 or min(p.min(), q.min()) < 0:
        raise ValueError("p and q must be counts or probabilities of the same outcomes, and not all zero")
    return float(rel_entr(p / p.sum(), q / q.sum()).sum())


def set_distance(reference: ArrayLike, other: ArrayLike) -> np.ndarray:
    """Tandon's signed distance between two sets of points, along each axis (equation 9).

    Each set is measured in the other's standard deviations. An axis without spread is measured in its own
    unit, and an empty set is at distance 0.
    """
    first, second = np.asarray(reference, float), np.asarray(other, float)
    if not len(first) or not len(second):
        return np.zeros(first.shape[1:])

    def offset(points: np.ndarray, cloud: np.ndarray) -> np.ndarray:
        spread = cloud.std(axis=0)
        return (points - cloud.mean(axis=0)).sum(axis=0) / np.where(spread > 0, spread, 1)

    # The paper adds the two terms, which have opposite signs and cancel for sets of equal size and spread.
    return (offset(second, first) - offset(first, second)) / (len(first) + len(second))


def sequence_space(sequences: Iterable[Symbols], reference: Symbols | None = None) -> np.ndarray:
    """Place each sequence in a plane, by its :func:`set_distance` from ``reference``.

    A sequence is the set of its (position, symbol) points, with symbols numbered from the commonest to the
    rarest. So x grows with length, and y with the use of rare symbols. The reference is by default the
    sequence of median length.
    """
    listed = [split(sequence) for sequence in sequences]
    if not listed:
        return np.empty((0, 2))
    origin = sorted(listed, key=len)[len(listed) // 2] if reference is None else split(reference)
    counts = Counter(symbol for sequence in (*listed, origin) for symbol in sequence)
    rank = {symbol: place for place, symbol in enumerate(sorted(counts, key=lambda s: (-counts[s], s)))}

    def points(sequence: Sequence[str]) -> np.ndarray:
        return np.column_stack([np.arange(len(sequence)), [rank[symbol] for symbol in sequence]])

    centre = points(origin)
    return np.array([set_distance(centre, points(sequence)) for sequence in listed])
