"""Choosing features: by information gain, and by correlation-based feature selection (Hall, 2000)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

_BINS = 26


def symbol_edges(X: np.ndarray, categorical: Sequence[int] = (), bins: int = _BINS) -> list[np.ndarray]:
    """For each column, the largest value of each symbol but the last: one per category, or per quantile."""
    shares = np.arange(1, bins) / bins
    edges = []
    for index, column in enumerate(X.T):
        values = np.unique(column)
        if index in categorical:
            edges.append(np.arange(values[-1]) + 0.5)
        elif len(values) > bins:
            edges.append(np.unique(np.quantile(column, shares, method="lower")))
        else:
            edges.append(values[:-1] / 2 + values[1:] / 2)
    return edges


def to_symbols(X: np.ndarray, edges: Sequence[np.ndarray]) -> np.ndarray:
    """Each value as the number of its symbol; one row per column of ``X``."""
    symbols = [np.searchsorted(cuts, column) for cuts, column in zip(edges, X.T, strict=True)]
    return np.array(symbols, int).reshape(X.T.shape)


def entropy(symbols: np.ndarray) -> float:
    """In bits."""
    shares = np.bincount(symbols) / len(symbols)
    return float(-(shares * np.log2(shares, out=np.zeros_like(shares), where=shares > 0)).sum())


def information_gain(symbols: np.ndarray, classes: np.ndarray) -> float:
    """How many bits ``symbols`` tell about ``classes``."""
    return entropy(symbols) + entropy(classes) - entropy(symbols * (int(classes.max()) + 1) + classes)


def symmetrical_uncertainty(one: np.ndarray, other: np.ndarray) -> float:
    """The information gain scaled to [0, 1], which does not favour features with many symbols."""
    total = entropy(one) + entropy(other)
    return 2 * information_gain(one, other) / total if total else 0.0


def select_by_correlation(symbols: np.ndarray, classes: np.ndarray, patience: int = 5) -> list[int]:
    """The features that correlate most with the class and least with each other (CFS).

    A best-first search over subsets, which ends when ``patience`` expansions in a row find no better one.
    """
    relevance = [symmetrical_uncertainty(feature, classes) for feature in symbols]
    redundancy = cache(lambda one, other: symmetrical_uncertainty(symbols[one], symbols[other]))

    @cache
    def merit(subset: tuple[int, ...]) -> float:
        overlap = sum(redundancy(one, other) for one in subset for other in subset if one < other)
        return sum(relevance[feature] for feature in subset) / np.sqrt(len(subset) + 2 * overlap)

    waiting: set[tuple[int, ...]] = {(feature,) for feature in range(len(symbols))}
    expanded = set()
    best, stale = max(sorted(waiting), key=merit), 0
    while waiting and stale < patience:
        subset = max(sorted(waiting), key=merit)
        best, stale = (subset, 0) if merit(subset) > merit(best) + 1e-9 else (best, stale + 1)
        expanded.add(subset)
        waiting |= {tuple(sorted({*subset, feature})) for feature in range(len(symbols))}
        waiting -= expanded
    return list(best)
