"""A stored case as the history of a new hunt."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from vedette.case.folder import open_case, read_summary
from vedette.summarise.summary import Summary


def read_baseline(folder: Path, summaries: Iterable[Summary]) -> dict[str, pl.DataFrame]:
    """The case's ``summaries`` by name, without what its suspects did once their incidents had begun."""
    case = open_case(folder)
    raised = sorted((incident for incident in case if incident.raised), key=lambda one: one.start, reverse=True)
    since = {suspect: incident.start for incident in raised for suspect in incident.suspects}
    tables = {}
    for name in (summary.name for summary in summaries):
        if (table := read_summary(case, name)) is None:
            continue
        for who in {"src_ip", "machine", "host", "user"}.intersection(table.columns) if since else ():
            began = pl.col(who).cast(pl.String).replace_strict(since, default=None)
            table = table.filter((pl.col("start") < began).fill_null(True))
        if table.height:
            tables[name] = table
    return tables
