"""The default classifier: boosted trees for attacks like the known ones, and novelty for the rest."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from vedette.learn import rehearsal
from vedette.learn.base import ThreatClassifier, distinct_sample
from vedette.learn.prototypes import Prototypes
from vedette.learn.trees import BoostedTreesClassifier

#: Unless a rate is asked for, the false alarms are those that give the best F1, and at most these.
MOST_FALSE_ALARMS = 0.02
_RATES_TRIED = MOST_FALSE_ALARMS * np.array([0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1])
# Normal traffic drifts, and that trips novelty first, so it gets a quarter of the false alarms or none.
_NOVELTY_SHARES = (0.25, 0.0)
_MOST_ROWS = 400_000
_NOVELTY_STEEPNESS = 4


class BoostedNoveltyClassifier(ThreatClassifier):
    """Calls a row a threat if boosted trees suspect it, or if it is far from all that is normal.

    The two thresholds come from cross-validation on the training rows, run twice: once as usual, and once with
    whole kinds of threat held out, as a rehearsal of attacks never seen. Copies of a row count once.

    Parameters
    ----------
    false_alarms : the share of held-out normal rows that may be called threats. None takes the share with
        the best rehearsed F1, at most 0.02.
    n_trees : how many trees to boost
    categorical : the columns that hold category codes

    Attributes
    ----------
    false_alarms_, seen_recall_, unseen_recall_ : as measured in the cross-validation
    """

    def __init__(
        self,
        false_alarms: float | None = None,
        n_trees: int = 80,
        categorical: Sequence[int] = (),
        random_state: int | None = 0,
    ) -> None:
        self.false_alarms = false_alarms
        self.n_trees = n_trees
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any, categories: Any = None) -> Self:
        """Learn both parts and their thresholds. ``categories`` names the kind of each threat."""
        if self.false_alarms is not None and not 0 < self.false_alarms < 1:
            raise ValueError(f"false_alarms must be a share between 0 and 1, not {self.false_alarms}")
        X, threat = self._training_data(X, y)
        random = check_random_state(self.random_state)
        rows, copies = distinct_sample(X, threat, _MOST_ROWS, random)
        kinds = rehearsal.threat_kinds(X, threat, rows, categories, self.categorical)
        X, threat = X[rows], threat[rows]
        self.trees_, self.prototypes_ = self._trees(X, threat), self._prototypes(X, threat)
        seen, unseen = self._rehearse(X, threat, kinds, random)
        self._set_thresholds(
            seen[~threat], copies[~threat], seen[threat], unseen[threat], rehearsal.kind_weights(kinds)
        )
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """How far the row is beyond the nearer of the two thresholds."""
        return np.maximum(*self._margins(self._rows(X)))

    def is_novel(self, X: Any) -> np.ndarray:
        """Whether the trees would rather call each row normal than any threat that they know."""
        return self.trees_.decision_function(self._rows(X)) <= 0

    def contributions(self, X: Any) -> np.ndarray:
        """How much each feature weighed, in the part that is most against the row."""
        X = self._rows(X)
        weights = self.trees_.contributions(X)
        novel = np.less(*self._margins(X))
        if novel.any():
            weights[novel] = self.prototypes_.contributions(X[novel])
        return weights

    def summary(self) -> list[str]:
        """What training found, in words."""
        return [
            f"Cross-validated on distinct training rows: {self.false_alarms_:.2%} false alarms; finds "
            f"{self.seen_recall_:.1%} of threats of known kinds and {self.unseen_recall_:.1%} of held-out kinds"
        ]

    def _margins(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        suspicion, novelty = self.thresholds_
        return self.trees_.decision_function(X) - suspicion, _novelty(self.prototypes_, X) - novelty

    def _trees(self, X: np.ndarray, threat: np.ndarray) -> BoostedTreesClassifier:
        return BoostedTreesClassifier(self.n_trees, self.random_state).fit(X, threat)

    def _prototypes(self, X: np.ndarray, threat: np.ndarray) -> Prototypes:
        return Prototypes(categorical=self.categorical, random_state=self.random_state).fit(X, among=~threat)

    def _rehearse(
        self, X: np.ndarray, threat: np.ndarray, kinds: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's suspicion and novelty from models that did not see it; then nor any of its kind.

        Where a fold leaves too little to learn from, its rows keep the scores of the model that saw more.
        """
        folds = rehearsal.random_folds(threat, random)
        seen = np.column_stack([self.trees_.decision_function(X), _novelty(self.prototypes_, X)])
        for held in rehearsal.usable(folds, threat):
            seen[held, 0] = self._trees(X[~held], threat[~held]).decision_function(X[held])
            seen[held, 1] = _novelty(self._prototypes(X, threat | held), X[held])
        unseen = seen.copy()
        for held in rehearsal.usable(rehearsal.folds_by_kind(folds, threat, kinds), threat):
            unseen[held, 0] = self._trees(X[~held], threat[~held]).decision_function(X[held])
        return seen, unseen

    def _set_thresholds(
        self, normal: np.ndarray, copies: np.ndarray, seen: np.ndarray, unseen: np.ndarray, weights: np.ndarray
    ) -> None:
        """Try each rate, and each share of it for novelty, and keep the pair with the best F1."""
        best = -1.0
        for rate in _RATES_TRIED if self.false_alarms is None else [self.false_alarms]:
            for share in _NOVELTY_SHARES:
                thresholds = _thresholds(normal, copies, rate, share)
                alarms, found, foreseen = ((scores > thresholds).any(axis=1) for scores in (normal, seen, unseen))
                hits = (found.sum() + weights @ foreseen) / 2
                f1 = 2 * hits / (hits + alarms.sum() + len(seen))
                if f1 > best:
                    best, self.thresholds_ = f1, thresholds
                    self.false_alarms_ = np.average(alarms, weights=copies)
                    self.seen_recall_, self.unseen_recall_ = found.mean(), np.mean(weights * foreseen)


def _novelty(prototypes: Prototypes, X: np.ndarray) -> np.ndarray:
    return _NOVELTY_STEEPNESS * np.log(prototypes.distances(X) + 0.01, dtype=np.float64)


def _thresholds(normal: np.ndarray, copies: np.ndarray, rate: float, share: float) -> np.ndarray:
    """Novelty may use its ``share`` of the ``rate``, and the trees use all that it leaves."""
    novelty = _exceeded_by(normal[:, 1], copies, rate * share) if share else np.inf
    suspicion = _exceeded_by(np.where(normal[:, 1] > novelty, np.inf, normal[:, 0]), copies, rate)
    return np.array([suspicion, novelty]) + 1e-3  # so that rounding never lifts a tie over its threshold


def _exceeded_by(scores: np.ndarray, copies: np.ndarray, rate: float) -> float:
    """The lowest threshold that at most ``rate`` of the rows exceed, with their copies and without."""
    return max(np.quantile(scores, 1 - rate, weights=weights, method="inverted_cdf") for weights in (copies, None))
