"""Mail sent straight to the world by a host that is no mail server."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, Detector, events, strongest
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.network import Network

col = pl.col


class Spam(Detector):
    """A host that receives no mail delivers to many mail servers, or tries to.

    Look-alikes: an outbound-only relay or a newsletter server; give it the role ``mail``.
    """

    name = "spam"
    needs = ("flow",)
    techniques = {"T1496": "impact"}
    least_servers = 20

    def detect(self, network: Network) -> Iterator[Finding]:
        senders = (
            network.outbound.filter(
                col("protocol") == "tcp", col("dst_port") == 25, ~network.has_role("src_ip", "mail")
            )
            .group_by(subject="src_ip")
            .agg(*SPAN, pl.sum("accepted"), servers=pl.len())
            .filter(col("servers") >= self.least_servers)
        )
        for row in strongest(senders, "servers"):
            yield self.finding(
                row,
                0.7,
                f"sends mail to {plural(row['servers'], 'server')}",
                f"Made {plural(row['count'], 'connection')} to {plural(row['servers'], 'mail server')}, "
                f"{row['accepted']:,} of them accepted, though it receives no mail itself.",
                servers=row["servers"],
                basis="scan",
                events=events("flow", src_ip=row["subject"], dst_port=25),
            )


DETECTORS = [Spam()]
