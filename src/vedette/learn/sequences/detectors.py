"""Which sequences are odd, given normal ones: the kernel, window and Markov techniques, and S-LERAD."""

from collections.abc import Iterable
from dataclasses import asdict, astuple
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from vedette.learn.ngrams import Corpus, MarkovChain, Symbols, look_up, split
from vedette.learn.outliers.base import FALSE_ALARMS, NormalModel
from vedette.learn.rules import Rule, learn_rules, total_scores


class SequenceModel(NormalModel):
    """A :class:`NormalModel` whose rows are sequences of any length: texts, or lists of symbols.

    An empty sequence shows nothing odd. scikit-learn's estimator checks, which need a matrix, do not apply.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _checked(self, X: Iterable[Symbols], reset: bool) -> Corpus:
        if isinstance(X, str):
            raise ValueError("expected a list of sequences, not one text")
        sequences = [split(sequence) for sequence in X]
        if reset:
            sequences = [sequence for sequence in sequences if sequence]
            self.alphabet_ = sorted(set(chain.from_iterable(sequences)))
        return Corpus.of(sequences, self.alphabet_)


class KernelSequences(SequenceModel):
    """One minus the similarity to the nearest normal sequence.

    The kernel is the cosine between two sequences' sets of ``width``-grams.
    """

    def __init__(self, width: int = 1, max_samples: int = 5000, false_alarms: float = FALSE_ALARMS) -> None:
        self.width = width
        self.max_samples = max_samples
        self.false_alarms = false_alarms

    def _learn(self, X: Corpus) -> None:
        kept = X[self._random().permutation(len(X)) < self.max_samples]
        self.codes_, self.lengths_ = kept.codes, kept.lengths

    def _oddness(self, X: Corpus) -> np.ndarray:
        both = Corpus(np.concatenate([self.codes_, X.codes]), np.concatenate([self.lengths_, X.lengths]))
        grams, columns = np.unique(both.grams(self.width), return_inverse=True)
        sets = csr_array((np.ones(len(columns)), (both.owners, columns)), (len(both), len(grams))).sign()
        sets = csr_array(sets / np.sqrt(sets.sum(axis=1).clip(1))[:, None])
        normal, asked = sets[: len(self.lengths_)].T.tocsr(), sets[len(self.lengths_) :]
        nearest = np.zeros(len(X))
        for batch in gen_batches(len(X), 1000) if len(X) else ():
            nearest[batch] = (asked[batch] @ normal).toarray().max(axis=1)
        return np.where(X.lengths > 0, 1 - nearest, 0).round(12)


class WindowSequences(SequenceModel):
    """The share of a sequence's windows that normal data lacks (Warrender et al.'s t-STIDE).

    A window counts as lacking if it made up no more than ``rarity`` of the normal ones; 0 gives STIDE.
    """

    def __init__(self, width: int = 6, rarity: float = 1e-5, false_alarms: float = FALSE_ALARMS) -> None:
        self.width = width
        self.rarity = rarity
        self.false_alarms = false_alarms

    def _learn(self, X: Corpus) -> None:
        self.windows_, self.counts_ = np.unique(X.grams(self.width), return_counts=True)

    def _oddness(self, X: Corpus) -> np.ndarray:
        seen = look_up(self.windows_, self.counts_, X.grams(self.width))
        return X.mean(seen <= self.rarity * self.counts_.sum())


class MarkovSequences(SequenceModel):
    """The mean surprise of a sequence's symbols, each given up to ``order`` before it."""

    def __init__(self, order: int = 3, false_alarms: float = FALSE_ALARMS) -> None:
        self.order = order
        self.false_alarms = false_alarms

    def _learn(self, X: Corpus) -> None:
        self.chain_ = asdict(MarkovChain.of(X, self.order))

    def _oddness(self, X: Corpus) -> np.ndarray:
        return X.mean(MarkovChain(**self.chain_).surprise(X))


class KernelMarkovSequences(KernelSequences, MarkovSequences):
    """The default for sequences: which symbols occur (the kernel), and in what order (the Markov chain).

    The surprise is counted in tenths, which gives the two about the same spread on normal sequences.
    """

    def __init__(
        self, width: int = 1, order: int = 3, max_samples: int = 5000, false_alarms: float = FALSE_ALARMS
    ) -> None:
        super().__init__(width, max_samples, false_alarms)
        self.order = order

    def _learn(self, X: Corpus) -> None:
        KernelSequences._learn(self, X)
        MarkovSequences._learn(self, X)

    def _oddness(self, X: Corpus) -> np.ndarray:
        return KernelSequences._oddness(self, X) + MarkovSequences._oddness(self, X) / 10


class SequenceLERAD(SequenceModel):
    """S-LERAD (Tandon and Chan): LERAD over each symbol and those before it, ``width`` in all.

    A sequence scores the mean of log(1 + Σ t·n/r) over its windows. Each sequence is judged as if it came
    straight after the training data, so the order of sequences does not matter.
    """

    def __init__(
        self,
        width: int = 6,
        pairs: int = 1000,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.width = width
        self.pairs = pairs
        self.false_alarms = false_alarms
        self.random_state = random_state

    def _learn(self, X: Corpus) -> None:
        self.rules_ = [astuple(rule) for rule in learn_rules(self._windows(X), self.pairs, 3, self._random())]

    def _oddness(self, X: Corpus) -> np.ndarray:
        rules = [Rule(*fields) for fields in self.rules_]
        return X.mean(np.log1p(total_scores(rules, self._windows(X), starts=X.lengths.cumsum() - X.lengths)))

    def _windows(self, X: Corpus) -> np.ndarray:
        return np.array([X.earlier(steps) for steps in range(self.width)], np.int32).T
