"""Finding the reports that read most like a text."""

import re

import numpy as np
import polars as pl

from vedette.knowledge.cve.corpus import STOP_WORDS, Corpus
from vedette.knowledge.cve.records import CVE_ID
from vedette.model.errors import VedetteError


def similar_cves(text: str, cves: pl.DataFrame, top: int = 10) -> pl.DataFrame:
    """The ``top`` reports by cosine of stems weighted by rarity. ``text`` may be the id of one of ``cves``."""
    if re.fullmatch(CVE_ID, name := text.strip().upper()):
        own = cves.filter(id=name)
        if own.is_empty():
            raise VedetteError(f"{name} is not among these reports: give its description instead")
        text, cves = own["description"][0], cves.filter(pl.col("id") != name)
    corpus = Corpus(pl.concat([cves["description"], pl.Series([text])]))
    meaningful = np.array([word.isalnum() and word not in STOP_WORDS for word in corpus.words])
    squares = np.log(1 + corpus.size / corpus.frequency.clip(1)) ** 2 * meaningful
    lengths = np.sqrt(corpus.uses @ squares).clip(1e-9)
    shared = corpus.uses @ (squares * corpus.uses[[-1]].toarray()[0])
    scored = cves.select("id", similarity=(shared / lengths / lengths[-1])[:-1], cwe="cwe", description="description")
    return scored.filter(pl.col("similarity") > 0).sort(-pl.col("similarity"), "id").head(top)
