"""The thesaurus: seed concepts in groups, which the user may edit and a corpus can grow."""

import json
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vedette.knowledge.cve.corpus import Corpus, words_of
from vedette.knowledge.files import SHIPPED
from vedette.model.errors import VedetteError

DISCOVERED = "discovered"
#: A noun joins a concept if this share of its reports mention the concept, and it occurs in enough of them.
_LOYALTY, _FEWEST_REPORTS, _SMALLEST_SHARE, _MOST_LEARNED = 0.95, 20, 0.0005, 5


@dataclass(frozen=True)
class Concept:
    """A thing that reports are about, and the terms other than its name that stand for it."""

    name: str
    group: str
    synonyms: tuple[str, ...] = ()

    @property
    def terms(self) -> list[str]:
        return [self.name, *self.synonyms]


@dataclass(frozen=True)
class Thesaurus:
    """Concepts, the keywords to count, and the words to ignore."""

    concepts: list[Concept]
    keywords: list[str]
    ignore: list[str]

    @classmethod
    def load(cls, path: Path | None = None) -> "Thesaurus":
        """The thesaurus in a TOML file, or the shipped one."""
        path = path or SHIPPED / "thesaurus.toml"
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
            if unknown := document.keys() - {"groups", "keywords", "ignore"}:
                raise ValueError(f"'{min(unknown)}' is none of groups, keywords and ignore")
            concepts: dict[str, Concept] = {}
            for group, entries in document.get("groups", {}).items():
                for name, terms in entries.items():
                    if name in concepts:
                        raise ValueError(f"'{name}' is in two groups")
                    concepts[name] = Concept(name, group, tuple(_terms(terms, name)))
            keywords, ignore = (_terms(document.get(key, []), key) for key in ("keywords", "ignore"))
        except (ValueError, AttributeError) as error:
            raise VedetteError(f"{path}: is not a thesaurus: {error}") from error
        return cls(list(concepts.values()), keywords, ignore)

    @property
    def terms(self) -> list[str]:
        """Every term that is written in the thesaurus."""
        return [*(term for concept in self.concepts for term in concept.terms), *self.keywords, *self.ignore]

    def grown(self, corpus: Corpus, discover: int) -> "Thesaurus":
        """The seeds with the nouns that keep them company, and ``discover`` more concepts from frequent nouns."""
        taken = {word for concept in self.concepts for term in concept.terms for word in words_of(term)}
        taken.update(word for term in self.ignore for word in words_of(term))
        nouns = np.flatnonzero(corpus.nouns() & (corpus.frequency >= 2)).tolist()
        free = sorted(
            (noun for noun in nouns if corpus.words[noun] not in taken),
            key=lambda noun: (-corpus.frequency[noun], corpus.words[noun]),
        )
        fewest = max(_FEWEST_REPORTS, _SMALLEST_SHARE * corpus.size)
        learned = self._companions(corpus, [noun for noun in free if corpus.frequency[noun] >= fewest])
        seeds = [
            replace(concept, synonyms=(*concept.synonyms, *words[:_MOST_LEARNED]))
            for concept, words in zip(self.concepts, learned, strict=True)
        ]
        taken.update(word for words in learned for word in words)
        names = [corpus.words[noun] for noun in free if corpus.words[noun] not in taken]
        return replace(self, concepts=seeds + [Concept(name, DISCOVERED) for name in names[:discover]])

    def _companions(self, corpus: Corpus, nouns: list[int]) -> list[list[str]]:
        """For each concept, the nouns that hardly occur without it, and that no other concept has such a hold on."""
        mentions = corpus.mentions([concept.terms for concept in self.concepts]).astype(np.int32)
        together = (mentions.T @ corpus.uses[:, nouns]).toarray()
        uncommon = mentions.sum(axis=0) < corpus.size / 2  # every word is loyal to what most reports mention
        loyal = (together >= _LOYALTY * corpus.frequency[nouns]) & uncommon[:, None]
        loyal &= loyal.sum(axis=0) == 1
        return [[corpus.words[nouns[place]] for place in np.flatnonzero(row)] for row in loyal]

    def as_toml(self) -> str:
        """The text that :meth:`load` reads."""

        def quoted(value: object) -> str:
            return json.dumps(value, ensure_ascii=False)

        lines = [f"ignore = {quoted(self.ignore)}", f"keywords = {quoted(self.keywords)}"]
        for group in dict.fromkeys(concept.group for concept in self.concepts):
            lines += ["", f"[groups.{quoted(group)}]"]
            lines += [f"{quoted(c.name)} = {quoted(c.synonyms)}" for c in self.concepts if c.group == group]
        return "\n".join(lines) + "\n"


def _terms(value: object, name: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(term, str) for term in value):
        raise ValueError(f"'{name}' needs a list of terms in quotes")
    return value
