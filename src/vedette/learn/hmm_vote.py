"""A vote of hidden Markov models, one for each selected feature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import logit

from vedette.learn.base import ThreatClassifier, check_choice
from vedette.learn.hmm import HMM
from vedette.learn.selection import select_by_correlation, symbol_edges, to_symbols

NORMAL, PROBE, ATTACK = range(3)
VOTES = ("unanimous", "majority")
_CHOICE_ROWS = 50_000


class HMMClassifier(ThreatClassifier):
    """Three-state HMMs (normal, probe, attack), one for each feature that CFS picks.

    Each is estimated by counting, refined by Baum-Welch, and votes "threat" wherever its Viterbi path is not
    in the normal state. Rows must be in time order; those of one of the ``groups`` form one sequence.

    Parameters
    ----------
    vote : "unanimous" or "majority"
    rounds : the most rounds of Baum-Welch. It knows no labels and may give the states another meaning,
        so it stops at the first round that makes more errors on the training rows.
    categorical : the columns that hold category codes
    """

    def __init__(self, vote: str = "unanimous", rounds: int = 10, categorical: Sequence[int] = ()) -> None:
        self.vote = vote
        self.rounds = rounds
        self.categorical = categorical

    def fit(self, X: Any, y: Any, groups: Any = None, probes: Any = None) -> Self:
        """Learn from rows in time order. ``probes`` is true for the threats that only look around."""
        check_choice("vote", self.vote, VOTES)
        X, threat = self._training_data(X, y)
        states = np.where(threat, ATTACK if probes is None else np.where(probes, PROBE, ATTACK), NORMAL)
        edges = symbol_edges(X, self.categorical)
        some = slice(None, None, 1 + len(X) // _CHOICE_ROWS)
        self.features_ = select_by_correlation(to_symbols(X[some], edges), threat[some].astype(int))
        self.edges_ = [edges[feature] for feature in self.features_]
        order, firsts = _sequences(groups, len(X))
        models = [
            self._learn(symbols[order], states[order], firsts, len(cuts) + 1)
            for symbols, cuts in zip(self._symbols(X), self.edges_, strict=True)
        ]
        self.models_ = [[model.start, model.transitions, model.emissions] for model in models]
        return self

    def decision_function(self, X: Any, groups: Any = None) -> np.ndarray:
        """The margin of the voter that decides the vote."""
        return tally(self.margins(X, groups), self.vote)

    def margins(self, X: Any, groups: Any = None) -> np.ndarray:
        """A column for each model: positive where it votes "threat", and larger the surer it is."""
        votes, beliefs = self.opinions(X, groups)
        return logit((votes + beliefs) / 2)

    def opinions(self, X: Any, groups: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """A column for each model, twice: whether its path is outside the normal state, and how probable that is."""
        X = self._rows(X)
        order, firsts = _sequences(groups, len(X))
        votes, beliefs = np.empty((2, len(X), len(self.models_)))
        for column, symbols in enumerate(self._symbols(X)[:, order]):
            start, transitions, emissions = self.models_[column]
            model = HMM(start, transitions, emissions, compiled=True)
            votes[order, column] = model.viterbi(symbols, firsts) != NORMAL
            beliefs[order, column] = 1 - model.posteriors(symbols, firsts)[:, NORMAL]
        return votes, beliefs.clip(1e-6, 1 - 1e-6)

    def contributions(self, X: Any, groups: Any = None) -> np.ndarray:
        """How much each feature speaks for a threat: the margin of its model, if it has one."""
        weights = np.zeros(np.shape(X))
        weights[:, self.features_] = self.margins(X, groups)
        return weights

    def _symbols(self, X: np.ndarray) -> np.ndarray:
        return to_symbols(X[:, self.features_], self.edges_)

    def _learn(self, symbols: np.ndarray, states: np.ndarray, firsts: np.ndarray, n_symbols: int) -> HMM:
        def errors(model: HMM) -> int:
            return int(np.count_nonzero((model.viterbi(symbols, firsts) != NORMAL) != (states != NORMAL)))

        model = replace(HMM.counted(symbols, states, firsts, 3, n_symbols), compiled=True)
        fewest = errors(model)
        for _ in range(self.rounds):
            refined = model.reestimated(symbols, firsts)
            if (made := errors(refined)) > fewest:
                break
            model, fewest = refined, made
        return model


def tally(margins: np.ndarray, vote: str) -> np.ndarray:
    """For each row, the margin of the last voter that is needed for a threat. A tie is no majority."""
    return np.sort(margins, axis=1)[:, 0 if vote == "unanimous" else (margins.shape[1] - 1) // 2]


def _sequences(groups: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that lays the groups' rows end to end, and where in it each group begins."""
    groups = np.zeros(count) if groups is None else np.asarray(groups)
    order = np.argsort(groups, kind="stable")
    return order, np.r_[True, groups[order][1:] != groups[order][:-1]]
