"""Who and what else the alerts behind a finding name."""

import re
from collections.abc import Sequence

import polars as pl

from vedette.detect.alerts.episodes import STREAM
from vedette.detect.detector import Row, busiest
from vedette.summarise.network import Network

col = pl.col

#: The columns that may hold a finding's subject.
PARTIES = ("src_ip", "dst_ip", "host", "host_ip", "user")
MOST_NAMED = 10
_NAME = re.compile(r"[\w-]+(\.[\w-]+)+")


def details() -> list[pl.Expr]:
    """What the rows of the summary behind a finding have in common."""
    first = [col(name).cast(pl.String).min() for name in ("sensor", "stage", "technique")]
    values = [col(name).drop_nulls().unique().cast(pl.String).sort().head(MOST_NAMED) for name in (*PARTIES, "role")]
    shared = [(col(name) == col("subject")).fill_null(False).all().alias(f"is_{name}") for name in PARTIES]
    return [*first, *values, *shared, pl.max("port"), busiest("peer").alias("peers")]


def detailed(told: pl.DataFrame, alerts: pl.DataFrame) -> pl.DataFrame:
    spans = told.select(*STREAM, "number", opens="start", closes="end")
    behind = alerts.join(spans, on=STREAM).filter(col("start").is_between("opens", "closes"))
    return told.join(behind.group_by("number").agg(details()), on="number").sort("number")


def looked_up(network: Network, rows: Sequence[Row]) -> dict[int, list[str]]:
    """For an alert on a DNS query, the other side is the name that was asked for, and not the resolver."""
    rows = [row for row in rows if row["port"] == 53 and row["role"] == ["infected"]]
    keys = pl.DataFrame([(row["signature"], row["subject"]) for row in rows], ["signature", "src_ip"], orient="row")
    asked = network.events("alert", keys.cast(pl.Categorical)).group_by("signature", "src_ip", "message").len()
    names: dict[tuple[str, str], list[str]] = {}
    for signature, client, name, _ in asked.drop_nulls().sort(-col("len").cast(pl.Int64), "message").iter_rows():
        if _NAME.fullmatch(name):
            names.setdefault((signature, client), []).append(name)
    return {row["number"]: names.get((row["signature"], row["subject"]), [])[:MOST_NAMED] for row in rows}
