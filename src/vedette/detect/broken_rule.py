"""LERAD over logons and processes: rules that held for long, and were then broken."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from vedette.detect.detector import SPAN, Row, events, strongest
from vedette.detect.novelty import DAY, FAIR, LEAST_HISTORY, STRONG, Novelty, recent
from vedette.model.findings import Finding
from vedette.model.text import duration, plural
from vedette.summarise.habits import ENTRIES, STARTS, history
from vedette.summarise.network import Network
from vedette.summarise.summary import Summary

col = pl.col

#: The least n/r of a rule that is believed.
_LEAST_STRENGTH = 20
#: A sum of t·n/r as of a thousand events with one value, over a day.
_STRONG_SCORE = 1000 * 86400


@dataclass(frozen=True)
class Shape:
    """The rules "``given`` implies ``target``", one for each value of ``given``, and how to say one."""

    summary: Summary
    given: str
    target: str
    noun: str
    words: str


_SHAPES = (
    Shape(ENTRIES, "user", "src_ip", "address", "in {n:,} logons {given} came from {known}"),
    Shape(ENTRIES, "user", "target", "machine", "in {n:,} logons {given} went to {known}"),
    Shape(ENTRIES, "user", "method", "method", "in {n:,} logons {given} used {known}"),
    Shape(ENTRIES, "src_ip", "user", "account", "in {n:,} logons {given} used {known}"),
    Shape(STARTS, "program", "caller", "parent", "in {n:,} starts {given} had {known}"),
    Shape(STARTS, "caller", "program", "program", "in {n:,} starts {given} ran {known}"),
    Shape(STARTS, "program", "user", "account", "in {n:,} starts {given} ran under {known}"),
)


class BrokenRule(Novelty):
    """A logon or a process breaks rules that have held for a day or more, such as where one user comes from.

    Look-alikes: a new laptop or address, a colleague's desk, a software update.
    """

    name = "broken-rule"
    needs = ("auth", "host")
    techniques = {"T1078": "initial-access", "T1059": "execution"}

    def departures(self, network: Network) -> Iterator[Finding]:
        for summary, technique in ((ENTRIES, "T1078"), (STARTS, "T1059")):
            if (sightings := history(network, summary)).is_empty():
                continue
            broken = pl.concat(_broken(sightings, shape) for shape in _SHAPES if shape.summary is summary)
            days = broken.sort("score", "rule", descending=True).group_by("subject", DAY)
            totals = days.agg(pl.max("count"), *SPAN[1:], pl.sum("score"), pl.first("who"), rules="rule")
            for row in strongest(recent(totals, network), "score"):
                said = "; ".join(row["rules"][:3])
                yield self.departure(
                    row,
                    STRONG if row["score"] >= _STRONG_SCORE else FAIR,
                    "logs on in a new way" if summary is ENTRIES else "runs a program in a new way",
                    f"{said[0].upper()}{said[1:]}.",
                    technique,
                    rules=row["rules"][:10],
                    lerad=row["score"],
                    events=_selection(summary, row),
                )


def _broken(sightings: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """The breaches of one shape of rule, each with its ``subject`` and the ``rule`` in words."""
    from vedette.learn.rules import breaches

    pair = [shape.given, shape.target]
    found = breaches(sightings, [shape.given], shape.target).filter(
        col("n") >= _LEAST_STRENGTH * col("r"), col("t") >= LEAST_HISTORY.total_seconds()
    )
    subject, who = (pl.coalesce("src_ip", "user"), "user") if shape.summary is ENTRIES else (col("machine"), "host")
    firsts = sightings.join(found, on=[*pair, "start"], how="semi").group_by(pair)
    found = found.join(firsts.agg(subject=subject.min(), who=pl.min(who)), on=pair)
    rules = [
        shape.words.format(n=row["n"], given=row[shape.given], known=plural(row["r"], shape.noun))
        + f", none new for {duration(row['t'])}, and now {row[shape.target]}"
        for row in found.iter_rows(named=True)
    ]
    return found.select(
        "subject", "who", "count", "start", "end", col("score").cast(pl.Int64), rule=pl.Series(rules, dtype=pl.String)
    )


def _selection(summary: Summary, row: Row) -> dict[str, Any]:
    if summary is ENTRIES:
        return events("auth", user=row["who"], success=True)
    return events("host", host=row["who"], action="process_creation")


DETECTORS = [BrokenRule()]
