"""Descriptions cleaned and stemmed into one array of word numbers."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from vedette.knowledge.files import SHIPPED

_TOKEN = r"[a-z][a-z0-9]*|[,;:()]|\.(?:\s|$)"
# Links, ids and version numbers say nothing of what a report is about.
_NOISE = r"https?://\S+|cve-\d+-\d+|\bv?\d[\w.]*\w"
_BATCH = 20_000

STOP_WORDS = frozenset((SHIPPED / "stop-words.txt").read_text().split())
_BEFORE_VERBS = "to can could may might will would must not is are was were be been"
_AFTER_NOUNS = ". , ; : ( ) in of via for on and or with that which is are was has allows could can when from by"
_NOT_NOUNS = re.compile(r".*(..ed|ly|[ai]ble|ous|ful|less|ical)$")


def words_of(text: str) -> list[str]:
    """The words of a term, cleaned as descriptions are."""
    return re.findall(_TOKEN, re.sub(_NOISE, " ", text.lower()))


class Corpus:
    """The stems of many texts.

    Only plurals are stemmed, and only to a singular that the texts or ``terms`` use. Stronger stemmers merge
    nouns that differ here: author and authorization, Windows and window. The words of ``terms`` stay whole.
    """

    def __init__(self, texts: pl.Series, terms: Iterable[str] = ()) -> None:
        kept = {word for term in terms for word in words_of(term)}
        self.size = texts.len()
        self.numbers = {word: number for number, word in enumerate([".", *sorted(kept - {"."})])}
        batches = [self._number(texts.slice(start, _BATCH)) for start in range(0, self.size, _BATCH)]
        self.words = list(self.numbers)
        self._forms = np.concatenate([forms for forms, _ in batches])
        stem = np.array([self.numbers[word if word in kept else self._singular(word)] for word in self.words])
        self.stems = stem.astype(np.int32)[self._forms]
        self.texts = np.repeat(np.arange(self.size, dtype=np.int32), np.concatenate([n for _, n in batches]))
        #: True where a text (row) uses a stem (column).
        self.uses = self._matrix(self.texts, self.stems, len(self.words))
        self.frequency = np.bincount(self.uses.indices, minlength=len(self.words))

    def mentions(self, groups: Sequence[Iterable[str]]) -> sparse.csc_array:
        """True where a text (row) has any term of a group (column). A term may be several words."""
        phrases = [
            (column, [self.numbers[word] for word in words])
            for column, terms in enumerate(groups)
            for words in map(words_of, terms)
            if words and all(word in self.numbers for word in words)
        ]
        opens = np.zeros(len(self.words), bool)
        opens[[phrase[0] for _, phrase in phrases]] = True
        starts = np.flatnonzero(opens[self.stems])
        starts = starts[np.argsort(self.stems[starts], kind="stable")]
        edges = np.searchsorted(self.stems[starts], np.arange(len(self.words) + 1))
        rows, columns = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for column, (first, *rest) in phrases:
            places = starts[edges[first] : edges[first + 1]]
            for distance, word in enumerate(rest, 1):
                places = places[self.stems.take(places + distance, mode="clip") == word]
            rows.append(self.texts[places])
            columns.append(np.full(len(places), column, np.int32))
        return self._matrix(np.concatenate(rows), np.concatenate(columns), len(groups)).tocsc()

    def nouns(self) -> np.ndarray:
        """Which stems are nouns, judged by their company: a noun ends phrases, and seldom follows "to" or "is"."""
        count = np.bincount(self.stems, minlength=len(self.words))
        ends = np.bincount(self.stems[:-1][self._among(_AFTER_NOUNS)[1:]], minlength=len(count))
        acts = np.bincount(self.stems[1:][self._among(_BEFORE_VERBS)[:-1]], minlength=len(count))
        eligible = [
            len(word) > 2 and word.isalpha() and word not in STOP_WORDS and not _NOT_NOUNS.match(word)
            for word in self.words
        ]
        return np.array(eligible) & (ends > 0.3 * count) & (acts < 0.25 * count)

    def _among(self, words: str) -> np.ndarray:
        chosen = np.zeros(len(self.words), bool)
        chosen[[self.numbers[word] for word in words.split() if word in self.numbers]] = True
        return chosen[self._forms]

    def _number(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """The word numbers of some texts, each closed by a full stop, and how many each text has."""
        tokens = (texts.str.to_lowercase().str.replace_all(_NOISE, " ") + " .").str.extract_all(_TOKEN)
        flat = tokens.explode()
        seen = flat.unique(maintain_order=True)
        numbers = [self.numbers.setdefault(word.strip(), len(self.numbers)) for word in seen.to_list()]
        return flat.replace_strict(seen, numbers, return_dtype=pl.Int32).to_numpy(), tokens.list.len().to_numpy()

    def _singular(self, word: str) -> str:
        if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
            return word
        guesses = [word[:-1]]
        if word.endswith("ies"):
            guesses.insert(0, f"{word[:-3]}y")
        elif word.endswith(("sses", "xes", "shes", "tches")):
            guesses.insert(0, word[:-2])
        return next((guess for guess in guesses if guess in self.numbers), word)

    def _matrix(self, rows: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(self.size, width))
