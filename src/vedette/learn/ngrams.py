"""Sequences of symbols as flat arrays, their n-grams, and a Markov chain over them. NumPy only."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

#: One sequence: text with spaces between its symbols, or the symbols themselves.
Symbols: TypeAlias = str | Sequence[Any] | np.ndarray | None

_MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


def split(sequence: Symbols) -> list[str]:
    """The symbols of one sequence, as text."""
    if sequence is None:
        return []
    return sequence.split() if isinstance(sequence, str) else [str(symbol) for symbol in sequence]


@dataclass(frozen=True)
class Corpus:
    """Many sequences laid end to end. Codes start at 1; 0 stands for what precedes a sequence."""

    codes: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, sequences: Sequence[Sequence[str]], alphabet: Iterable[str]) -> "Corpus":
        """Number the symbols by their place in ``alphabet``. Others get the numbers after it."""
        symbols = list(chain.from_iterable(sequences))
        numbers = {symbol: code for code, symbol in enumerate(dict.fromkeys(chain(alphabet, symbols)), 1)}
        codes = np.fromiter(map(numbers.__getitem__, symbols), np.uint64, len(symbols))
        return cls(codes, np.array([len(sequence) for sequence in sequences], np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: np.ndarray) -> "Corpus":
        """The sequences where the mask ``chosen`` is true."""
        return Corpus(self.codes[np.repeat(chosen, self.lengths)], self.lengths[chosen])

    @property
    def owners(self) -> np.ndarray:
        """For each symbol, the number of its sequence."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def earlier(self, steps: int) -> np.ndarray:
        """For each symbol, the one that came ``steps`` before it."""
        place = np.arange(len(self.codes)) - np.repeat(self.lengths.cumsum() - self.lengths, self.lengths)
        return np.where(place >= steps, np.roll(self.codes, steps), np.uint64(0))

    def grams(self, width: int) -> np.ndarray:
        """For each symbol, a 64-bit key of the ``width`` symbols that end with it."""
        keys = self.codes
        for steps in range(1, width):
            keys = _extended(keys, self.earlier(steps))
        return keys

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean in each sequence of one value per symbol; 0 for an empty sequence."""
        return np.bincount(self.owners, values, len(self)) / np.maximum(self.lengths, 1)


def _extended(keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return keys * _MIX + codes


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value of each ``wanted`` key among sorted ``keys``, or 0."""
    if not len(keys):
        return np.zeros(len(wanted), values.dtype)
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[place] == wanted, values[place], 0)


@dataclass(frozen=True)
class MarkovChain:
    """The chance of each symbol given up to ``order`` before it, with Witten-Bell smoothing.

    A context that was seldom seen, or was followed by many different symbols, defers to a shorter one.
    The counts of every order share two sorted tables: of contexts, and of contexts with their next symbol.
    """

    order: int
    symbols: int
    contexts: np.ndarray
    totals: np.ndarray
    followers: np.ndarray
    grams: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, order: int) -> "MarkovChain":
        """Count what follows each context in ``corpus``."""
        before = np.concatenate(_contexts(corpus, order))
        keys = _extended(before, np.tile(corpus.codes, order + 1))
        grams, first, counts = np.unique(keys, return_index=True, return_counts=True)
        contexts, which, followers = np.unique(before[first], return_inverse=True, return_counts=True)
        totals = np.bincount(which, counts).astype(np.int64)
        return cls(order, len(np.unique(corpus.codes)), contexts, totals, followers, grams, counts)

    def surprise(self, corpus: Corpus) -> np.ndarray:
        """Minus the natural logarithm of each symbol's chance."""
        chance = np.full(len(corpus.codes), 1 / (self.symbols + 1))
        for before in _contexts(corpus, self.order):
            escape = np.maximum(look_up(self.contexts, self.followers, before), 1)
            seen = look_up(self.grams, self.counts, _extended(before, corpus.codes))
            chance = (seen + escape * chance) / (look_up(self.contexts, self.totals, before) + escape)
        return -np.log(chance)


def _contexts(corpus: Corpus, order: int) -> list[np.ndarray]:
    """Keys of the 0, 1, ... ``order`` symbols before each symbol."""
    keys = [np.ones_like(corpus.codes)]
    for steps in range(1, order + 1):
        keys.append(_extended(keys[-1], corpus.earlier(steps)))
    return keys
