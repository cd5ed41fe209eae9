"""What the detectors of departures from habit share.

New is not the same as hostile. All their findings have one basis, so however many a host collects they stay
``low``, and can only add weight to what another detector saw.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from vedette.detect.detector import Detector, Row
from vedette.model.findings import Finding
from vedette.model.text import duration
from vedette.summarise.habits import OWN
from vedette.summarise.network import Network

col = pl.col

LEAST_HISTORY = timedelta(days=1)
STRONG, FAIR, EVERYDAY = 0.4, 0.3, 0.15
#: A kind of novelty that more subjects than this show on one day is everyday, and supports nothing.
_UNCROWDED = 3
DAY = col("start").dt.date().alias("day")


@dataclass(frozen=True)
class Measure:
    """Something to count, and how to say it. Below ``least`` it is of no interest."""

    name: str
    rows: Callable[[Network], pl.DataFrame]
    least: int
    technique: str
    deed: str
    unit: Callable[[float], str] = "{:,.0f}".format


class Novelty(Detector):
    """A detector that needs history, from the earlier part of the input or from a baseline."""

    summaries = OWN

    def detect(self, network: Network) -> Iterator[Finding]:
        return self.departures(network) if has_history(network) else iter(())

    def departures(self, network: Network) -> Iterator[Finding]:
        raise NotImplementedError

    def departure(self, row: Row, score: float, deed: str, summary: str, technique: str, **evidence: Any) -> Finding:
        """A finding from a row that `recent` has passed."""
        score = EVERYDAY if row["crowded"] else score
        return self.finding(row, score, deed, summary, technique, basis="novelty", **evidence)


def has_history(network: Network) -> bool:
    start, end = network.period
    return end - start + _remembered(network) > LEAST_HISTORY


def lack_of_history(network: Network) -> Iterator[str]:
    """The sentence that says so, if there is too little history."""
    if not has_history(network):
        start, end = network.period
        yield (
            f"Too little history to judge what is new: {duration((end - start + _remembered(network)).total_seconds())}"
            ", and it takes more than a day. Give an earlier case with --baseline."
        )


def recent(rows: pl.DataFrame, network: Network) -> pl.DataFrame:
    """The rows that reach into the input, each marked ``crowded`` if many subjects have one that day."""
    rows = rows.filter(col("end") >= network.period[0], col("subject").is_not_null())
    return rows.with_columns(crowded=col("subject").n_unique().over(DAY) > _UNCROWDED)


def odd_rows(rows: pl.DataFrame, judge: Callable[..., Any], observed: pl.Expr) -> pl.DataFrame:
    """The rows that a function of `vedette.learn.baseline` finds odd, with what it says of them.

    ``rows`` have an ``hour``, an ``entity`` and a ``group``.
    """
    inputs = rows.select("hour", code("entity"), code("group"), observed).with_row_index().sort("hour")
    verdicts = pl.DataFrame(judge(*(column.to_numpy() for column in inputs.drop("index")))._asdict())
    odd = verdicts.with_columns(inputs["index"]).filter("odd")
    return rows[odd["index"]].hstack(odd.drop("index"))


def code(column: str) -> pl.Expr:
    """Small whole numbers that stand for the values of a column."""
    return col(column).to_physical().rank("dense").fill_null(0)


def _remembered(network: Network) -> timedelta:
    spans = (table.select(pl.max("end") - pl.min("start")).item() for table in network.baseline.values())
    return max(spans, default=timedelta(0))
