"""Where a long sequence is odd, and whether a pattern is as frequent as usual."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import nbinom
from sklearn.base import clone

from vedette.learn.ngrams import Symbols, split
from vedette.learn.sequences.detectors import MarkovSequences, SequenceModel

_PARTS = 5
_STRETCHES = {"start": pl.Int64, "end": pl.Int64, "score": pl.Float64, "symbols": pl.String}


def odd_stretches(
    sequence: Symbols, width: int = 20, most: int = 5, detector: SequenceModel | None = None
) -> pl.DataFrame:
    """The ``most`` stretches of ``width`` symbols that are least like the rest of ``sequence``.

    Each fifth of the sequence is scored by a ``detector`` (by default a Markov chain) that learned from the
    other four. The stretches do not overlap, and come oddest first with their ``start``, ``end``, ``score``
    and ``symbols``. A sequence shorter than ten stretches is too short to judge, and gives none.
    """
    symbols = split(sequence)
    if len(symbols) < 2 * _PARTS * width:
        return pl.DataFrame(schema=_STRETCHES)
    starts = np.unique([*range(0, len(symbols) - width, max(width // 2, 1)), len(symbols) - width])
    scores = np.empty(len(starts))
    for part in np.array_split(np.arange(len(starts)), _PARTS):
        rest = starts[(starts + width <= starts[part[0]]) | (starts >= starts[part[-1]] + width)]
        model = clone(detector or MarkovSequences()).fit([symbols[at : at + width] for at in rest])
        scores[part] = -model.score_samples([symbols[at : at + width] for at in starts[part]])
    found: list[tuple[int, int, float, str]] = []
    for best in np.argsort(-scores, kind="stable"):
        at = int(starts[best])
        if len(found) < most and all(abs(at - other) >= width for other, *_ in found):
            found.append((at, at + width, scores[best], " ".join(symbols[at : at + width])))
    return pl.DataFrame(found, schema=_STRETCHES, orient="row")


class Frequency(NamedTuple):
    """How often a pattern occurred, how often it should have, and the two-sided chance of such a gap."""

    observed: int
    expected: float
    p_value: float


def pattern_frequency(pattern: Symbols, sequence: Symbols, normal: Iterable[Symbols]) -> Frequency:
    """Whether ``pattern`` is more or less frequent in ``sequence`` than in ``normal`` sequences.

    The count is taken as negative binomial, so a pattern that comes in bursts in normal sequences, or that
    they say little about, needs a wider gap.
    """
    wanted = split(pattern)
    if not wanted:
        raise ValueError("the pattern is empty")
    observed, places = _occurrences(wanted, split(sequence))
    counts, sizes = np.array([_occurrences(wanted, split(other)) for other in normal]).reshape(-1, 2).T
    if not places or not sizes.sum():
        return Frequency(observed, 0.0, 1.0)
    rate = (counts.sum() + 0.5) / sizes.sum()  # Jeffreys' prior: never seen is not impossible
    usual = rate * sizes
    burstiness = max(0, (np.square(counts - usual) - usual).sum() / np.square(usual).sum())
    shape = 1 / (burstiness + 1 / (counts.sum() + 0.5))
    law = nbinom(shape, shape / (shape + rate * places))
    chance = 2 * min(law.cdf(observed), law.sf(observed - 1))
    return Frequency(observed, float(rate * places), float(min(chance, 1)))


def _occurrences(pattern: list[str], symbols: list[str]) -> tuple[int, int]:
    """How often the pattern occurs, and in how many places it could."""
    places = max(len(symbols) - len(pattern) + 1, 0)
    return sum(symbols[at : at + len(pattern)] == pattern for at in range(places)), places
