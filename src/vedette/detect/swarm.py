"""Peer-to-peer botnets."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, Detector, busiest, events, strongest
from vedette.model.findings import Finding
from vedette.model.text import plural, size
from vedette.summarise.contacts import swarm_members
from vedette.summarise.network import Network

col = pl.col


class Swarm(Detector):
    """A host stays in touch with many peers, each on a high port of its own, yet shares no files and barely browses.

    Look-alikes: BitTorrent, peer-to-peer calls and games, cryptocurrency nodes.
    """

    name = "swarm"
    needs = ("flow",)
    techniques = {"T1095": "command-and-control"}
    least_peers = 100
    #: Peers that it went back to in several different hours.
    least_kept = 10
    most_bytes_each = 100_000
    most_web_share = 0.1

    def detect(self, network: Network) -> Iterator[Finding]:
        members = network.outbound.filter(
            col("src_ip").is_in(network.view(swarm_members).implode()), ~network.has_role("src_ip", "file-sharing")
        )
        high = col("dst_port") > 1024
        web = members.group_by(subject="src_ip").agg(
            web=col("dst_ip").filter(col("dst_port").is_in([80, 443])).n_unique()
        )
        swarms = (
            members.filter(high)
            .group_by(subject="src_ip")
            .agg(
                *SPAN,
                peers=col("dst_ip").n_unique(),
                ports=col("dst_port").n_unique(),
                kept=((col("hours") >= 2) & (col("accepted") > 0)).sum(),
                bytes=pl.sum("src_bytes") + pl.sum("dst_bytes"),
                top=busiest("dst_ip"),
            )
            .join(web, on="subject")
            .filter(col("peers") >= self.least_peers, col("bytes") / col("count") <= self.most_bytes_each)
        )
        for row in strongest(swarms, "peers"):
            botlike = row["kept"] >= self.least_kept and row["web"] <= self.most_web_share * row["peers"]
            yield self.finding(
                row,
                0.6 if botlike else 0.25,
                f"talks to a swarm of {plural(row['peers'], 'peer')}",
                f"Called {plural(row['peers'], 'peer')} on {plural(row['ports'], 'high port')}, went back to "
                f"{row['kept']:,} in later hours, and moved only {size(row['bytes'])}; "
                "none of it looks like BitTorrent.",
                peers=row["top"],
                kept=row["kept"],
                events=events("flow", src_ip=row["subject"], dst_ip=row["top"]),
            )


DETECTORS = [Swarm()]
