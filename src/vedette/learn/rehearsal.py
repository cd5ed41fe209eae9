"""Rehearsing unseen attacks on training data alone, by holding out whole kinds of threat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vedette.learn.prototypes import Prototypes

FOLDS = 4
_STAND_IN_KINDS = 12
_AMPLE_ROWS = 100


def threat_kinds(
    X: np.ndarray, threat: np.ndarray, rows: np.ndarray, categories: Any, categorical: Sequence[int]
) -> np.ndarray:
    """A number for each threat among ``rows``: its category, or its cluster where there are too few of those."""
    rows = rows[threat[rows]]
    kinds = [] if categories is None else np.asarray(categories)[rows]
    if len(np.unique(kinds)) < FOLDS:
        kinds = Prototypes(_STAND_IN_KINDS, categorical).fit(X[rows]).nearest(X[rows])
    return np.unique(kinds, return_inverse=True)[1]


def random_folds(threat: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """A fold for each row, with each class spread evenly."""
    folds = np.zeros(len(threat), int)
    for side in (threat, ~threat):
        folds[side] = random.permutation(side.sum()) % FOLDS
    return folds


def folds_by_kind(folds: np.ndarray, threat: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """``folds``, but with all threats of a kind in the same one. The kinds are dealt out by size."""
    ranks = np.argsort(np.argsort(-np.bincount(kinds), kind="stable"))
    folds = folds.copy()
    folds[threat] = ranks[kinds] % FOLDS
    return folds


def usable(folds: np.ndarray, threat: np.ndarray) -> list[np.ndarray]:
    """The rows of each fold that leaves both classes for training."""
    return [folds == fold for fold in np.unique(folds) if len(np.unique(threat[folds != fold])) == 2]


def kind_weights(kinds: np.ndarray) -> np.ndarray:
    """Weights of mean 1 under which a flood counts no more than any other kind with ample rows."""
    weights = 1 / np.maximum(np.bincount(kinds), _AMPLE_ROWS)[kinds]
    return weights / weights.mean()
