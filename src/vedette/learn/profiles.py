"""Models of normal data as classifiers: scores from 0 to 1, reasons, and a model for each owner.

These are what ``vedette train`` stores when it has no threats to learn from. A *profile* is one detector,
with the way from a table's columns to its input.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
import polars as pl

from vedette.learn.ngrams import split
from vedette.learn.outliers.standardise import LogStandardiser

#: With fewer rows than this, nothing is learned and nothing claimed.
LEAST_ROWS = 10
_REASONS = 3


class Profile:
    """A detector of odd rows. Its threshold becomes a score of 0.5."""

    def __init__(self, detector: Any, names: Sequence[str], categorical: Sequence[int]) -> None:
        self.detector = detector
        self.names = names
        self.categorical = categorical

    def fit(self, X: np.ndarray) -> Self:
        """Learn from normal rows."""
        self.detector.fit(self._input(X))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The scores of normal and of threat, which sum to 1."""
        return _scores(self.detector, self.detector.score_samples(self._input(X)))

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        """What is oddest in each row."""
        raise NotImplementedError

    def _input(self, X: np.ndarray) -> Any:
        raise NotImplementedError


class TableProfile(Profile):
    """For detectors that measure distances. The reasons are the columns furthest from their means."""

    def fit(self, X: np.ndarray) -> Self:
        self.scaler_ = LogStandardiser(self.categorical).fit(X)
        return super().fit(X)

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        gaps = np.square(self._input(X)) @ np.eye(len(self.names))[self.scaler_.sources_]
        order = np.argsort(-gaps, axis=1, kind="stable")[:, :_REASONS]
        return [[self.names[c] for c in top if gap[c] >= gap.max() / 10] for gap, top in zip(gaps, order, strict=True)]

    def _input(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(X)


class RuleProfile(Profile):
    """For LERAD. A number with many values counts by its size alone. The reasons are the broken rules."""

    def fit(self, X: np.ndarray) -> Self:
        numeric = [column for column in range(X.shape[1]) if column not in self.categorical]
        self.measured_ = [column for column in numeric if len(set(X[:, column])) > 30]
        return super().fit(X)

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        return [broken[:_REASONS] for broken in self.detector.explain(self._input(X))]

    def _input(self, X: np.ndarray) -> pl.DataFrame:
        columns = {name: X[:, column].tolist() for column, name in enumerate(self.names)}
        for column in self.measured_:
            sizes, which = np.unique(_sizes(X[:, column].astype(float)), return_inverse=True)
            ranges = [f"{2 ** (size - 1):,} to {2**size:,}" if size > -3 else "near 0" for size in sizes.tolist()]
            columns[self.names[column]] = np.array(ranges)[which].tolist()
        return pl.DataFrame(columns)


class SequenceProfile(Profile):
    """For detectors of sequences. The reasons are the symbols that were rarest in training."""

    def fit(self, X: np.ndarray) -> Self:
        self.counts_ = dict(Counter(symbol for sequence in X[:, 0] for symbol in split(sequence)))
        return super().fit(X)

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        return [_rarest(sequence, self.counts_) for sequence in X[:, 0]]

    def _input(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


class OwnProfiles:
    """A copy of ``profile`` for each owner, who is named in the last column."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    def fit(self, X: np.ndarray) -> Self:
        """Learn from normal rows."""
        self.profiles_ = {owner: deepcopy(self.profile).fit(X[rows, :-1]) for owner, rows in _owners(X).items()}
        return self

    def can_judge(self, X: np.ndarray) -> np.ndarray:
        """Whether training saw each row's owner. The other rows score 0."""
        return np.array([owner in self.profiles_ for owner in X[:, -1]], bool)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The scores of normal and of threat, which sum to 1."""
        scores = np.tile([1.0, 0.0], (len(X), 1))
        for owner, rows in _owners(X).items():
            if owner in self.profiles_:
                scores[rows] = self.profiles_[owner].predict_proba(X[rows, :-1])
        return scores

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        """What is oddest in each row, for its owner."""
        reasons: dict[int, list[str]] = {}
        for owner, rows in _owners(X).items():
            reasons.update(zip(rows, self.profiles_[owner].reasons(X[rows, :-1]), strict=True))
        return [reasons[row] for row in range(len(X))]


class MasqueradeProfiles:
    """As :class:`OwnProfiles`, for one ``MasqueradeFilter`` over rows of a sequence and its owner."""

    def __init__(self, detector: Any) -> None:
        self.detector = detector

    def fit(self, X: np.ndarray) -> Self:
        self.detector.fit(*X.T)
        return self

    def can_judge(self, X: np.ndarray) -> np.ndarray:
        return np.array([owner in self.detector.habits_ for owner in X[:, -1]], bool)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = _scores(self.detector, self.detector.score_samples(*X.T))
        return np.where(self.can_judge(X)[:, None], scores, [1.0, 0.0])

    def reasons(self, X: np.ndarray) -> list[list[str]]:
        return [_rarest(sequence, self.detector.habits_[owner]) for sequence, owner in X]


def _scores(detector: Any, normality: np.ndarray) -> np.ndarray:
    """Squash slowly, so that even very odd rows keep their order."""
    spread = -detector.offset_ - np.median(detector.held_out_)
    excess = (detector.offset_ - normality).round(9)
    # Where all normal rows are alike they lie on the threshold, and must still score as typical rows do.
    excess = excess / spread if spread > 1e-9 else excess - (excess <= 0)
    threat = 0.5 + 0.5 * excess / (1 + np.abs(excess))
    return np.column_stack([1 - threat, threat])


def _owners(X: np.ndarray) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, owner in enumerate(X[:, -1]):
        rows[owner].append(row)
    return rows


def _rarest(sequence: str, counts: dict[str, Any]) -> list[str]:
    return sorted(dict.fromkeys(split(sequence)), key=lambda symbol: counts.get(symbol, 0))[:_REASONS]


def _sizes(numbers: np.ndarray) -> np.ndarray:
    """The power of two above each number's magnitude, from -3 up."""
    return np.frexp(np.abs(numbers).clip(1 / 16))[1]
