"""Matches of threat intelligence."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from vedette.detect.detector import SPAN, Detector, Row, events, strongest
from vedette.detect.probing import ROUTINE
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.addresses import numbers, prefix
from vedette.summarise.network import Network
from vedette.summarise.summary import Summary
from vedette.summarise.tables import CHANNELS, HELLOS, LOGONS, LOOKUPS, REQUESTS

col = pl.col

_HASHES = {"file": ("md5", "sha1", "sha256"), "tls": ("fingerprint", "certificate")}
_MOST_LABELS = 8


class Intel(Detector):
    """A host contacts an address or domain, or handles a file or fingerprint, that is on a list given as ``--intel``.

    Look-alikes: stale lists, shared hosting, security tools that look up what they block.
    """

    name = "intel"
    needs = ("flow", "dns", "http", "tls", "file", "auth")
    techniques = {"T1071": "command-and-control", "T1105": "command-and-control", "T1133": "initial-access"}

    def __init__(self, indicators: pl.DataFrame) -> None:
        """``indicators`` has ``indicator``, ``type`` and ``list``."""
        self._indicators = indicators
        hashes = self._of_type("hash")["indicator"]
        self.summaries = [
            _hash_summary(kind, column, hashes)
            for kind, columns in _HASHES.items()
            for column in columns
            if hashes.len()
        ]

    def detect(self, network: Network) -> Iterator[Finding]:
        listed = self._listed_addresses(network.addresses)
        yield from self._calls(network, listed)
        yield from self._callers(network, listed)
        yield from self._names(network)
        for summary in self.summaries:
            column = summary.keys[-1]
            seen = (
                network[summary]
                .with_columns(indicator=col(column).cast(pl.String))
                .join(self._of_type("hash"), on="indicator")
            )
            outsider = network.is_outside("src_ip") & network.is_home("dst_ip")
            seen = seen.with_columns(subject=pl.when(outsider).then("dst_ip").otherwise("src_ip"))
            seen = seen.with_columns(peer=pl.when(outsider).then("src_ip").otherwise("dst_ip")).drop_nulls("subject")
            for row in strongest(seen, "count"):
                selection = events(summary.kind, **{column: row["indicator"]})
                yield self._match(row, 0.7, f"is seen with the listed {column} {row['indicator']}", selection, "T1105")

    def _calls(self, network: Network, listed: pl.DataFrame) -> Iterator[Finding]:
        seen: set[tuple[str, str]] = set()
        for summary in (CHANNELS, HELLOS, REQUESTS, LOOKUPS):
            calls = (
                network[summary].filter(network.is_home("src_ip")).join(listed, left_on="dst_ip", right_on="address")
            )
            for row in strongest(
                calls.group_by("indicator", "list", subject="src_ip", peer="dst_ip").agg(SPAN), "count"
            ):
                if (pair := (row["subject"], row["peer"])) not in seen:
                    seen.add(pair)
                    selection = events(summary.kind, src_ip=row["subject"], dst_ip=row["peer"])
                    yield self._match(row, 0.7, f"contacts the listed address {row['peer']}", selection)

    def _callers(self, network: Network, listed: pl.DataFrame) -> Iterator[Finding]:
        """Listed addresses knock on every door; what matters is whether one got in."""
        tables = {"flow": network.inbound.with_columns(target="dst_ip"), "auth": network[LOGONS].filter("success")}
        for kind, table in tables.items():
            callers = table.join(listed, left_on="src_ip", right_on="address")
            for row in strongest(
                callers.group_by("indicator", "list", subject="src_ip", peer="target").agg(SPAN), "count"
            ):
                score, deed = (0.8, "logs on to") if kind == "auth" else (ROUTINE, "calls")
                standing = {"victim": True} | ({} if kind == "auth" else {"background": "listed addresses"})
                selection = events(kind, src_ip=row["subject"])
                yield self._match(row, score, f"is listed and {deed} {row['peer']}", selection, "T1133", **standing)

    def _names(self, network: Network) -> Iterator[Finding]:
        tables = {"dns": (LOOKUPS, "query"), "http": (REQUESTS, "server_name"), "tls": (HELLOS, "server_name")}
        used = pl.concat(
            network[summary].select("src_ip", "count", "start", "end", peer=column, kind=pl.lit(kind))
            for kind, (summary, column) in tables.items()
        ).filter(network.is_home("src_ip"))
        labels = col("peer").str.split(".")
        parents = pl.concat_list(labels.list.tail(count).list.join(".") for count in range(2, _MOST_LABELS + 1))
        candidates = (
            used.select(col("peer").unique()).with_columns(indicator=parents.list.unique()).explode("indicator")
        )
        matches = used.join(candidates.join(self._indicators, on="indicator"), on="peer")
        relay = network.has_role("src_ip", "resolver", "proxy")
        matches = matches.filter(~relay | relay.all().over("indicator"))
        per_host = matches.group_by("indicator", "list", subject="src_ip").agg(
            *SPAN, pl.min("peer"), pl.max("kind"), names=col("peer").unique().sort().head(20)
        )
        for row in strongest(per_host, "count"):
            selection = events(row["kind"], src_ip=row["subject"], **{tables[row["kind"]][1]: row["names"]})
            deed = "looks up" if row["kind"] == "dns" else "contacts"
            yield self._match(
                row, 0.6 if row["kind"] == "dns" else 0.7, f"{deed} the listed name {row['peer']}", selection
            )

    def _match(
        self, row: Row, score: float, deed: str, selection: dict, technique: str | None = None, **more: Any
    ) -> Finding:
        summary = f"{plural(row['count'], 'event')} matched {row['indicator']} on the list {row['list']}."
        return self.finding(row, score, deed, summary, technique, indicator=row["indicator"], events=selection, **more)

    def _of_type(self, *types: str) -> pl.DataFrame:
        return self._indicators.filter(col("type").is_in(types))

    def _listed_addresses(self, addresses: pl.DataFrame) -> pl.DataFrame:
        """Each ``address`` that is listed or lies in a listed network, with the narrowest such ``indicator``."""
        exact = addresses.with_columns(indicator=col("address").cast(pl.String)).join(
            self._of_type("address"), on="indicator"
        )
        networks = self._of_type("network")
        base, length = networks["indicator"].str.split_exact("/", 1).struct.unnest()
        bits = pl.when(base.str.contains(":")).then(128).otherwise(32) - length.cast(pl.Int32)
        networks = (
            networks.with_columns(number=numbers(base), bits=bits).filter(col("bits") >= 0).sort("bits", "indicator")
        )
        inside = [
            addresses.filter("outside").join(same, on=prefix(col("number"), size), maintain_order="right")
            for (size,), same in networks.group_by("bits", maintain_order=True)
        ]
        found = pl.concat(table.select("address", "indicator", "list") for table in (exact, *inside))
        return found.unique("address", keep="first")


def _hash_summary(kind: str, column: str, hashes: pl.Series) -> Summary:
    listed = col(column).cast(pl.String).str.to_lowercase().is_in(hashes.implode())
    return Summary(f"intel-{column}", kind, keys=("src_ip", "dst_ip", column), prepare=lambda rows: rows.filter(listed))
