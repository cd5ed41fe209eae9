"""Data carried in the names that a host looks up."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, Detector, busiest, events, strongest
from vedette.model.findings import Finding
from vedette.model.text import plural, size
from vedette.summarise.lookups import client_lookups
from vedette.summarise.network import Network

col = pl.col

#: Record types whose answers can carry arbitrary data, and which ordinary clients seldom ask for.
_ROOMY_TYPES = ["TXT", "NULL", "CNAME", "MX", "KEY", "PRIVATE"]
_REVERSED_ADDRESS = r"^((\d{1,3}\.){4}|([0-9a-f]\.){32})"


class DnsTunnel(Detector):
    """A host looks up a stream of names under one domain that never repeat and are long, or ask for roomy records.

    Look-alikes: antivirus and block-list look-ups, content networks and trackers with generated host names.
    """

    name = "dns-tunnel"
    needs = ("dns",)
    techniques = {"T1071.004": "command-and-control"}
    least_roomy_names = 15
    least_long_names = 50
    long_characters = 40

    def detect(self, network: Network) -> Iterator[Finding]:
        length = col("query").str.len_bytes() - col("domain").str.len_bytes()
        tunnels = (
            network.view(client_lookups)
            .filter(~col("query").str.contains(_REVERSED_ADDRESS), ~col("query").str.contains(r"(^|\.)_"))
            .group_by(subject="src_ip", peer="domain")
            .agg(
                *SPAN,
                pl.max("well_known"),
                names=col("query").n_unique(),
                roomy=col("query").filter(col("qtype").is_in(_ROOMY_TYPES)).n_unique(),
                long=col("query").filter(length >= self.long_characters).n_unique(),
                characters=length.sum(),
                servers=busiest("dst_ip", 3),
            )
            .with_columns(users=pl.len().over("peer"))
            .filter(
                (col("roomy") >= self.least_roomy_names) | (col("long") >= self.least_long_names),
                pl.max_horizontal("roomy", "long") >= 0.5 * col("names"),
            )
        )
        for row in strongest(tunnels, "characters"):
            familiar = row["well_known"] or row["users"] > 5
            yield self.finding(
                row,
                0.2 if familiar else 0.75,
                f"tunnels over DNS to {row['peer']}",
                f"Looked up {plural(row['names'], 'different name')} under {row['peer']}, carrying "
                f"{size(row['characters'])}; {row['roomy']:,} asked for records that can carry data back.",
                names=row["names"],
                characters=row["characters"],
                resolvers=row["servers"],
                events=events("dns", src_ip=row["subject"], domain=row["peer"]),
            )


DETECTORS = [DnsTunnel()]
