"""What vulnerability reports are about: keywords, concepts, their network and their trends.

After F. Ö. Sönmez, "Classifying Common Vulnerabilities and Exposures Database Using Text Mining and Graph
Theoretical Analysis" (2021).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from vedette.knowledge.cve.corpus import Corpus, words_of
from vedette.knowledge.cve.formats import plain_name
from vedette.knowledge.cve.network import ConceptNetwork
from vedette.knowledge.cve.thesaurus import Thesaurus
from vedette.model.errors import VedetteError

MOST_CONCEPTS = 500
_COMPANIONS = 8
_EARLIER_YEARS = 3


@dataclass(frozen=True)
class ConceptMap:
    """The result of :func:`map_concepts`. ``mentions`` has a row for each ``concept`` of each CVE's ``id``."""

    thesaurus: Thesaurus
    keywords: pl.DataFrame
    mentions: pl.DataFrame
    network: ConceptNetwork
    reports: int
    reports_by_year: dict[int, int]

    def concepts(self) -> pl.DataFrame:
        """Each concept with its measures, its ``terms`` and its ``cves``, the most frequent first."""
        terms = {concept.name: concept.terms for concept in self.thesaurus.concepts}
        cves = self.mentions.group_by("concept").agg(cves="id").cast({"concept": pl.String})
        measures = self.network.measures
        measures = measures.with_columns(terms=pl.Series([terms[name] for name in measures["concept"]]))
        return measures.join(cves, on="concept", maintain_order="left")

    def rising(self) -> pl.DataFrame:
        """The concepts with a larger share of the latest year's reports than of the three years before.

        They are ordered by ``z``, the two-proportion test statistic, which is at least 2.
        """
        *earlier, latest = sorted(self.reports_by_year)[-_EARLIER_YEARS - 1 :] or [0]
        now, before = self.reports_by_year.get(latest, 0), sum(self.reports_by_year[year] for year in earlier)
        counts = self.mentions.group_by(pl.col("concept").cast(pl.String)).agg(
            reports=(pl.col("year") == latest).sum(), earlier=pl.col("year").is_in(earlier).sum()
        )
        share, earlier_share = pl.col("reports") / now, pl.col("earlier") / before
        pooled = (pl.col("reports") + pl.col("earlier")) / (now + before)
        z = (share - earlier_share) / (pooled * (1 - pooled) * (now + before) / (now * before)).sqrt()
        trends = counts.select(
            "concept", pl.lit(latest).alias("year"), "reports", share=share, earlier_share=earlier_share, z=z
        )
        return trends.filter(pl.col("z").fill_nan(0) >= 2).sort(-pl.col("z"), "concept")


def select_cves(
    cves: pl.DataFrame, *, product: str | None = None, since: int | None = None, until: int | None = None
) -> pl.DataFrame:
    """The reports that name ``product`` and were published in the years ``since`` to ``until``."""
    chosen = cves
    if since is not None:
        chosen = chosen.filter(pl.col("year") >= since)
    if until is not None:
        chosen = chosen.filter(pl.col("year") <= until)
    if product is not None:
        name = r"(?i)(^|\W)" + r"[\W_]+".join(plain_name(product).replace("+", r"\+").split()) + r"($|\W)"
        chosen = chosen.filter(pl.col("description").str.contains(name) | pl.col("products").str.contains(name))
    if chosen.is_empty():
        raise VedetteError(f"none of the {cves.height:,} reports is about that product in those years")
    return chosen


def map_concepts(
    cves: pl.DataFrame,
    thesaurus: Thesaurus | None = None,
    *,
    keywords: Sequence[str] = (),
    discover: int = 40,
    prominence: float = 1.5,
) -> ConceptMap:
    """Analyse the reports from :func:`read_cves`.

    ``keywords`` replace those of the thesaurus. ``discover`` is how many frequent nouns become concepts beside
    the seeds. Two concepts are linked if they meet at least ``prominence`` times as often as by chance.
    """
    thesaurus = thesaurus or Thesaurus.load()
    thesaurus = replace(thesaurus, keywords=list(keywords) or thesaurus.keywords)
    if len(thesaurus.concepts) + discover > MOST_CONCEPTS:
        raise VedetteError(f"the thesaurus and --discover ask for more than {MOST_CONCEPTS} concepts, the limit")
    corpus = Corpus(cves["description"], thesaurus.terms)
    thesaurus = thesaurus.grown(corpus, discover)
    mentions = corpus.mentions([concept.terms for concept in thesaurus.concepts]).astype(np.int32)
    frequency = mentions.sum(axis=0)
    order = [place for place in np.argsort(-frequency, kind="stable") if frequency[place]]
    if not order:
        raise VedetteError("these reports mention no concept of the thesaurus, and share no noun")
    mentions, concepts = mentions[:, order], [thesaurus.concepts[place] for place in order]
    names, groups = [concept.name for concept in concepts], [concept.group for concept in concepts]
    named = pl.Series("concept", names, pl.Enum(names)).gather(np.repeat(np.arange(len(names)), frequency[order]))
    return ConceptMap(
        thesaurus=thesaurus,
        keywords=_count_keywords(corpus, thesaurus.keywords),
        mentions=cves.select("id", "year")[mentions.indices].insert_column(0, named),
        network=ConceptNetwork(names, groups, (mentions.T @ mentions).toarray(), cves.height, prominence),
        reports=cves.height,
        reports_by_year=dict(cves["year"].drop_nulls().value_counts().sort("year").rows()),
    )


def _count_keywords(corpus: Corpus, keywords: list[str]) -> pl.DataFrame:
    """How many reports have each keyword, and the commonest nouns that occur more than once among them."""
    mentions = corpus.mentions([[keyword] for keyword in keywords]).astype(np.int32)
    nouns = np.flatnonzero(corpus.nouns())
    rows = []
    for keyword, reports, counts in zip(
        keywords, mentions.sum(axis=0), (mentions.T @ corpus.uses[:, nouns]).toarray(), strict=True
    ):
        own = words_of(keyword)
        ranked = sorted((-counts[place], corpus.words[nouns[place]]) for place in np.flatnonzero(counts > 1))
        words = [word for _, word in ranked if word not in own][:_COMPANIONS]
        rows.append((keyword, int(reports), reports / corpus.size, words))
    schema = {"keyword": pl.String(), "reports": pl.Int64(), "share": pl.Float64(), "words": pl.List(pl.String)}
    return pl.DataFrame(rows, schema, orient="row").sort(-pl.col("reports"), "keyword")
