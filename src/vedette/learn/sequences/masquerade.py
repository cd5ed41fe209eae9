"""Is this still the same user? Each owner's habits, weighed against everybody else's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import log, sqrt
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from vedette.learn.ngrams import Symbols, split
from vedette.learn.outliers.base import FALSE_ALARMS

_TAKEOVER, _STAYS = 0.01, 0.8  # the chances that a stranger arrives, and stays for the next sequence
_SMOOTHING = 0.01
_TEMPERATURE = 10  # naive Bayes takes symbols for independent, and is too sure by about this factor


class MasqueradeFilter(BaseEstimator):
    """The default for sequences that have owners: a recursive Bayesian estimate that a stranger is at work.

    Naive Bayes weighs a sequence under its owner's symbols against those of all other owners (Maxion and
    Townsend, DSN 2002). Counts enter as square roots, since a command once used is used again. The belief
    carries over to the owner's next sequence, so give each owner's sequences in time order.

    With ``adapt``, a sequence that is more likely the owner's than not is learned from. That lasts for one
    call: scoring never changes the estimator. The score is minus the log-odds of a stranger.
    """

    def __init__(self, adapt: bool = True, false_alarms: float = FALSE_ALARMS) -> None:
        self.adapt = adapt
        self.false_alarms = false_alarms

    def fit(self, X: Iterable[Symbols], owners: Iterable[str]) -> Self:
        """Learn from normal sequences. The threshold is measured on the last fifth of each owner's."""
        turns = _turns(X, owners)
        sizes = Counter(owner for _, _, owner, _ in turns)
        if len(sizes) < 2:
            raise ValueError("at least 2 owners are needed, to weigh one against the others")
        early = [turn for turn in turns if turn[0] < 0.8 * sizes[turn[2]]]
        late = [turn for turn in turns if turn[0] >= 0.8 * sizes[turn[2]]]
        if not late:
            raise ValueError("too little to learn from: no owner has 5 sequences")
        self.symbols_ = len({symbol for *_, weights in turns for symbol in weights}) + 1
        self.habits_ = _summed(early)
        self.held_out_ = np.sort(list(self._log_odds(late).values()))
        self.offset_ = -float(np.quantile(self.held_out_, 1 - self.false_alarms))
        self.habits_ = _summed(turns)
        return self

    def score_samples(self, X: Iterable[Symbols], owners: Iterable[str]) -> np.ndarray:
        """How much each sequence is like its owner: the lower, the odder. An unknown owner is not judged."""
        check_is_fitted(self)
        turns = _turns(X, owners)
        odds = self._log_odds(turns)
        return -np.array([odds[row] for row in range(len(turns))])

    def predict(self, X: Iterable[Symbols], owners: Iterable[str]) -> np.ndarray:
        """-1 for each sequence that is a stranger's, and 1 for the others."""
        return np.where(self.score_samples(X, owners) < self.offset_, -1, 1)

    def _log_odds(self, turns: list["_Turn"]) -> dict[int, float]:
        habits = _Habits(self.habits_, self.symbols_)
        belief: dict[str, float] = defaultdict(float)
        odds = {}
        for _, row, owner, weights in turns:
            if not weights or owner not in self.habits_:
                odds[row] = min(logit(_TAKEOVER), -getattr(self, "offset_", 0))
                continue
            prior = _TAKEOVER * (1 - belief[owner]) + _STAYS * belief[owner]
            odds[row] = logit(prior) + habits.evidence(owner, weights) / _TEMPERATURE
            belief[owner] = expit(odds[row])
            if self.adapt and odds[row] < 0:
                habits.learn(owner, weights)
        return odds


#: A sequence: its place among its owner's, its row, its owner, and the weight of each of its symbols.
_Turn = tuple[int, int, str, dict[str, float]]


def _turns(X: Iterable[Symbols], owners: Iterable[str]) -> list[_Turn]:
    """Everyone's first sequence, then everyone's second: the same however the owners' rows are mixed."""
    seen: Counter[str] = Counter()
    turns = []
    for row, (sequence, owner) in enumerate(zip(X, map(str, owners), strict=True)):
        weights = {symbol: sqrt(count) for symbol, count in Counter(split(sequence)).items()}
        turns.append((seen[owner], row, owner, weights))
        seen[owner] += 1
    return sorted(turns, key=lambda turn: (turn[0], turn[2]))


def _summed(turns: list[_Turn]) -> dict[str, dict[str, float]]:
    habits = _Habits({}, 0)
    for _, _, owner, weights in turns:
        habits.learn(owner, weights)
    return {owner: dict(weights) for owner, weights in habits.own.items()}


class _Habits:
    """The weight of each symbol for each owner, and for all together."""

    def __init__(self, known: dict[str, dict[str, float]], symbols: int) -> None:
        self.own: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.everyone: dict[str, float] = defaultdict(float)
        self.sizes: dict[str, float] = defaultdict(float)
        self.size = 0.0
        self.smoothing = _SMOOTHING * symbols
        for owner, weights in known.items():
            self.learn(owner, weights)

    def learn(self, owner: str, weights: dict[str, float]) -> None:
        own = self.own[owner]
        for symbol, weight in weights.items():
            own[symbol] += weight
            self.everyone[symbol] += weight
        self.sizes[owner] += sum(weights.values())
        self.size += sum(weights.values())

    def evidence(self, owner: str, weights: dict[str, float]) -> float:
        """The log-likelihood ratio of the others to the owner."""
        own, size = self.own[owner], self.sizes[owner]
        scale = (size + self.smoothing) / (self.size - size + self.smoothing)
        return sum(
            weight * log(scale * (self.everyone[s] - own[s] + _SMOOTHING) / (own[s] + _SMOOTHING))
            for s, weight in weights.items()
        )
