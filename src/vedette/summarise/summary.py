"""A summary: events of one kind reduced to a small table that merges exactly with others of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from vedette.model.events import no_events
from vedette.summarise.partitions import HOUR

_MINUTE_BIT = pl.lit(2, pl.UInt64).pow((pl.col("time").dt.epoch("us") // 60_000_000 % 60).cast(pl.UInt32))


@dataclass(frozen=True, eq=False)
class Summary:
    """One row per distinct ``keys``, with ``count``, ``start``, ``end``, and the given sums and peaks.

    ``prepare`` filters the events or adds columns first; ``hour`` may be a key. A ``timed`` summary also counts
    the distinct ``minutes`` and ``hours`` in which each key was active, which is exact as long as the keys
    include both endpoints. Sum integers, not floats, so that the order of merging cannot matter.
    """

    name: str
    kind: str
    keys: Sequence[str]
    sums: Mapping[str, pl.Expr] = field(default_factory=dict)
    peaks: Mapping[str, pl.Expr] = field(default_factory=dict)
    prepare: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda events: events
    timed: bool = False

    def reduce(self, events: pl.DataFrame) -> pl.DataFrame:
        """The summary of one partition."""
        rows = self.grouped(events)
        return self.over_hours(rows) if self.timed else rows.collect()

    def grouped(self, events: pl.DataFrame) -> pl.LazyFrame:
        """The first half of :meth:`reduce`: a timed summary is left by ``hour``, with its ``minutes`` as 60 bits."""
        rows = self.prepare(events.lazy()).with_columns(HOUR, **self.sums, **self.peaks)
        measures = [pl.len().alias("count"), pl.min("time").alias("start"), pl.max("time").alias("end")]
        measures += [pl.col(list(self.sums)).sum(), pl.col(list(self.peaks)).max()]
        if not self.timed:
            return rows.group_by(self.keys).agg(measures)
        hourly = rows.with_columns(minutes=_MINUTE_BIT).group_by(*self.keys, "hour")
        return hourly.agg(*measures, pl.col("minutes").bitwise_or(), hours=pl.lit(1, pl.UInt32))

    def over_hours(self, hourly: pl.LazyFrame) -> pl.DataFrame:
        """The second half of :meth:`reduce`, for a timed summary."""
        return self._merged(hourly.drop("hour").with_columns(pl.col("minutes").bitwise_count_ones()))

    def merge(self, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """The summary of all the partitions that ``tables`` summarise."""
        if len(tables) <= 1:
            return tables[0] if tables else self.reduce(no_events(self.kind))
        return self._merged(pl.concat(tables).lazy())

    def _merged(self, rows: pl.LazyFrame) -> pl.DataFrame:
        measures = [
            pl.min(name) if name == "start" else pl.max(name) if name in ("end", *self.peaks) else pl.sum(name)
            for name in rows.collect_schema()
            if name not in self.keys
        ]
        return rows.group_by(self.keys).agg(measures).collect()


class Summaries:
    """The running merge of a set of summaries, fed one partition at a time."""

    def __init__(self, summaries: Iterable[Summary]) -> None:
        self.summaries = {summary.name: summary for summary in summaries}
        self._parts: dict[str, list[pl.DataFrame]] = {name: [] for name in self.summaries}

    def reduce(self, kind: str, events: pl.DataFrame) -> dict[str, pl.DataFrame]:
        """Each summary of one partition, by name."""
        return {name: summary.reduce(events) for name, summary in self.summaries.items() if summary.kind == kind}

    def add(self, tables: Mapping[str, pl.DataFrame]) -> None:
        for name, table in tables.items():
            parts = self._parts[name]
            parts.append(table)
            # Merging only once the newcomers outweigh what is merged keeps the total work linear.
            if sum(part.height for part in parts[1:]) > max(parts[0].height, 1_000_000):
                parts[:] = [self.summaries[name].merge(parts)]

    def __getitem__(self, summary: Summary) -> pl.DataFrame:
        parts = self._parts[summary.name]
        parts[:] = [summary.merge(parts)]
        return parts[0]

    def filled(self) -> dict[str, pl.DataFrame]:
        """The merged summaries that have any rows, by name."""
        names = [name for name, parts in self._parts.items() if any(part.height for part in parts)]
        return {name: self[self.summaries[name]] for name in names}
