"""The names under which home hosts know outside addresses, and when the lack of one means something."""

import polars as pl

from vedette.summarise.addresses import is_address
from vedette.summarise.network import Network
from vedette.summarise.tables import ANSWERS, CHANNELS, HELLOS, LOOKUPS, REQUESTS

col = pl.col

_PAIR = ["src_ip", "dst_ip"]


def with_names(channels: pl.LazyFrame, network: Network) -> pl.LazyFrame:
    """Add the ``name`` under which the host knew each address, and whether it was ``nameless``.

    What the host itself called the server is best, then what it looked up, then what anyone did.
    """
    web = network[REQUESTS].filter(col("method").is_not_null())
    stated = pl.concat(
        table.select(*_PAIR, "count", name=col("server_name").cast(pl.Categorical)) for table in (web, network[HELLOS])
    )
    spellings = stated.select(col("name").unique())
    is_name = (
        col("name").is_in(spellings.filter(~is_address(col("name").cast(pl.String)))["name"].implode()).fill_null(False)
    )
    answers = network[ANSWERS].select("src_ip", "count", dst_ip="answer", name=col("query").cast(pl.Categorical))
    uses = pl.concat([stated.filter(is_name).with_columns(rank=2), answers.with_columns(rank=1)], how="diagonal")

    choices = uses.lazy().group_by("dst_ip", "name").agg(pl.max("rank"), pl.sum("count")).collect()
    is_shared = col("dst_ip").is_duplicated()
    anyones = pl.concat(
        [choices.filter(~is_shared).select("dst_ip", "name"), _best(choices.filter(is_shared), "dst_ip")]
    )
    # Only an address with several names needs a look at each host.
    own = _best(uses.join(choices.filter(is_shared), on="dst_ip", how="semi"), *_PAIR)
    bare = stated.filter(~is_name).select(_PAIR).unique().with_columns(bare=True)
    return (
        channels.join(own.lazy(), on=_PAIR, how="left")
        .join(anyones.lazy().rename({"name": "anyones"}), on="dst_ip", how="left")
        .join(bare.lazy(), on=_PAIR, how="left")
        .with_columns(name=pl.coalesce("name", "anyones"))
        .with_columns(
            nameless=col("name").is_null()
            # A connection that was already open when the logs began had its name looked up before.
            & (col("accepted") + col("failed") > 0)
            & (col("bare").fill_null(False) | col("src_ip").is_in(_lookups_seen(network).implode()))
        )
        .drop("anyones", "bare")
    )


def _best(uses: pl.DataFrame, *keys: str) -> pl.DataFrame:
    weight = col("rank").cast(pl.Int64) * 2**32 + col("count")
    best = uses.filter(weight == weight.max().over(keys))
    return best.group_by(keys).agg(col("name").cast(pl.String).max()).cast({"name": pl.Categorical})


def _lookups_seen(network: Network) -> pl.Series:
    """Hosts whose look-ups are in the logs: with answers, and about as many as their DNS flows call for."""
    owner = col("src_ip").cast(pl.String).replace(network.aliases).cast(pl.Categorical)

    def per_machine(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by("src_ip").agg(pl.sum("count")).group_by(owner).agg(pl.sum("count"))

    logged = per_machine(network[LOOKUPS].filter(col("dst_port").fill_null(53) == 53, col("rcode").is_not_null()))
    sent = per_machine(network[CHANNELS].filter(col("dst_port") == 53, col("accepted") > 0))
    encrypted = network.outbound.filter(col("dst_port") == 853)
    both = logged.join(per_machine(network[ANSWERS]), on="src_ip", how="semi").join(sent, on="src_ip", how="left")
    enough = col("count") >= 0.5 * col("count_right").fill_null(0)
    return both.filter(enough).join(encrypted, on="src_ip", how="anti")["src_ip"]
