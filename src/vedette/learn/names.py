"""Does a set of domain labels look chosen by people, or made by a program? NumPy only.

The shipped table holds a Markov chain of the characters in real domain names, and has seen no generated one.
``scripts/build_name_model.py`` rebuilds it from the public-domain OpenDNS lists.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from vedette.learn.ngrams import Corpus, MarkovChain

TABLE = Path(__file__).with_name("names.npy")
#: What a label is made of. The dot ends it, and stands for any other character.
ALPHABET = ".abcdefghijklmnopqrstuvwxyz0123456789-"
_STEPS = 16  # of a nat, in the table's bytes
_CODES = np.array([ALPHABET.find(chr(byte)) + 1 or 1 for byte in range(256)], np.uint64)


def build_table(labels: Sequence[str]) -> np.ndarray:
    """The surprise at each character after each pair, as bytes. Index 0 is the start of a label."""
    chain = MarkovChain.of(_corpus(labels), order=2)
    size = len(ALPHABET) + 1
    triples = np.array(list(product(range(size), repeat=3)), np.uint64)
    surprise = chain.surprise(Corpus(triples.ravel(), np.full(len(triples), 3)))[2::3]
    return (surprise * _STEPS).round().clip(0, 255).astype(np.uint8).reshape(size, size, size)


def randomness(labels: Sequence[str]) -> np.ndarray:
    """For each label, the log-odds that its characters were drawn at random. Real names are below 0."""
    corpus = _corpus(labels)
    surprise = _table()[corpus.earlier(2), corpus.earlier(1), corpus.codes] / _STEPS
    return corpus.mean(surprise - np.log(26)) * corpus.lengths


def kinship(labels: Sequence[str]) -> float:
    """How much better ``labels`` predict each other than real names predict them, in nats a character.

    Names from one word list, template or random alphabet gain a quarter or more; real names gain nothing.
    Each half of the labels is predicted by an even mixture of the other half's chain and the shipped one.
    """
    corpus = _corpus(sorted(set(labels)))
    if len(corpus) < 2:
        return 0.0
    half = np.random.default_rng(0).permutation(len(corpus)) % 2 == 0
    gain = 0.0
    for learned, asked in ((corpus[half], corpus[~half]), (corpus[~half], corpus[half])):
        usual = _table()[asked.earlier(2), asked.earlier(1), asked.codes] / _STEPS
        own = MarkovChain.of(learned, order=3).surprise(asked)
        gain += (np.logaddexp(usual - own, 0) - np.log(2)).sum()
    return gain / len(corpus.codes)


def _corpus(labels: Sequence[str]) -> Corpus:
    text = "".join(f"{label}." for label in labels).encode("ascii", "replace").lower()
    lengths = np.array([len(label) + 1 for label in labels], np.int64)
    return Corpus(_CODES[np.frombuffer(text, np.uint8)], lengths)


@cache
def _table() -> np.ndarray:
    return np.load(TABLE, allow_pickle=False)
