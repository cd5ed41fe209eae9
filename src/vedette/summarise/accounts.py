"""Which people were at which machine."""

from datetime import datetime

import polars as pl

from vedette.summarise.network import Network
from vedette.summarise.tables import LOGONS

col = pl.col


def accounts_at(network: Network, source: str, until: datetime) -> list[str]:
    """The few people who had authenticated from ``source`` by then, the latest first."""
    people = network.view(_people).filter(col("src_ip") == source, col("start") <= until)
    return people["user"].unique(maintain_order=True).head(3).to_list()


def _people(network: Network) -> pl.DataFrame:
    logons = network[LOGONS].filter("success", ~col("user").cat.ends_with("$"))
    return logons.sort("end", "user", descending=True).select("src_ip", "user", "start")
