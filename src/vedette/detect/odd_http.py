"""Web requests that no browser would make."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from vedette.detect.detector import SPAN, Detector, Row, busiest, events, strongest
from vedette.detect.marks import basis
from vedette.model.findings import Finding
from vedette.model.text import plural, size
from vedette.summarise.addresses import is_address
from vedette.summarise.domains import with_domains
from vedette.summarise.network import Network
from vedette.summarise.tables import REQUESTS

col = pl.col

_PROGRAMS = ["application/x-dosexec", "application/x-executable", "application/x-sharedlib", "text/x-shellscript"]


class OddHttp(Detector):
    """A host fetches a program from a bare address, keeps posting to one, or calls one server by dozens of domains.

    Look-alikes: messengers and antivirus with built-in address lists; updates from a provider's cache; parked domains.
    """

    name = "odd-http"
    needs = ("http",)
    techniques = {"T1071.001": "command-and-control", "T1105": "command-and-control", "T1568": "command-and-control"}
    least_posts = 10
    least_sent_bytes = 1_000_000
    least_domains = 30

    def detect(self, network: Network) -> Iterator[Finding]:
        requests = network[REQUESTS].filter(
            network.leaves_home(), ~col("proxied"), ~network.has_role("src_ip", "proxy")
        )
        bare = requests.filter(is_address(col("server_name")))
        yield from self._programs(bare)
        yield from self._posts(bare)
        yield from self._fluxing(requests.filter(~is_address(col("server_name"))))

    def _programs(self, bare: pl.DataFrame) -> Iterator[Finding]:
        for row in strongest(_per_server(bare.filter(col("mime_type").is_in(_PROGRAMS))), "count"):
            yield self.finding(
                row,
                0.45,
                f"downloads a program from {row['peer']}",
                f"Fetched {plural(row['count'], 'program')} from the bare address {row['peer']}.",
                "T1105",
                **_evidence(row),
            )

    def _posts(self, bare: pl.DataFrame) -> Iterator[Finding]:
        posts = _per_server(bare.filter(col("method").is_in(["POST", "PUT"]))).filter(
            (col("minutes") >= self.least_posts) | (col("src_bytes") >= self.least_sent_bytes)
        )
        # One vendor's servers lie close together; hijacked machines are all over the Internet.
        networks = col("peer").cast(pl.String).str.extract(r"^([^.:]+)").n_unique().over("subject")
        for row in strongest(posts.with_columns(networks=networks), "networks", "count"):
            scattered = row["networks"] >= 3
            yield self.finding(
                row,
                0.55 if scattered else 0.35,
                f"posts to the bare address {row['peer']}",
                f"Sent {plural(row['count'], 'request')} with {size(row['src_bytes'])} "
                f"to the bare address {row['peer']}"
                + (f", one of such servers in {row['networks']} unrelated networks." if scattered else "."),
                **_evidence(row),
            )

    def _fluxing(self, named: pl.DataFrame) -> Iterator[Finding]:
        crowded = named.filter(col("server_name").n_unique().over("src_ip", "dst_ip") >= self.least_domains)
        servers = _per_server(
            with_domains(crowded, "server_name"), domains=col("domain").n_unique(), mimes=col("mime_type").n_unique()
        )
        # A content network behind many domains serves all sorts of things, at the pace of a person.
        quick = col("domains") * 60 >= (col("end") - col("start")).dt.total_seconds()
        for row in strongest(servers.filter(col("domains") >= self.least_domains, col("mimes") <= 2, quick), "domains"):
            yield self.finding(
                row,
                0.55,
                f"calls {row['peer']} under {plural(row['domains'], 'domain')}",
                f"Sent {plural(row['count'], 'request')} to {row['peer']} "
                f"under {plural(row['domains'], 'different domain')}.",
                "T1568",
                **_evidence(row),
            )


def _per_server(requests: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    return requests.group_by("dst_port", subject="src_ip", peer="dst_ip").agg(
        *SPAN, pl.max("minutes"), pl.sum("src_bytes"), agents=busiest("user_agent", 3), **more
    )


def _evidence(row: Row) -> dict[str, Any]:
    return {
        "user_agents": row["agents"],
        "basis": basis(row["peer"], row["dst_port"]),
        "events": events("http", src_ip=row["subject"], dst_ip=row["peer"], dst_port=row["dst_port"]),
    }


DETECTORS = [OddHttp()]
