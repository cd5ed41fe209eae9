"""The Internet's daily knocking at closed doors."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, Detector, events, strongest
from vedette.detect.probing import ROUTINE, service_name
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.network import Network

col = pl.col


class Knocking(Detector):
    """Many outside addresses try ports that are closed. What matters is which services they would find open.

    Look-alikes: file-sharing peers that remember a host which has left.
    """

    name = "knocking"
    needs = ("flow",)
    techniques = {"T1595.001": "reconnaissance"}
    least_sources = 20

    def detect(self, network: Network) -> Iterator[Finding]:
        sources = network.inbound.group_by(subject="src_ip").agg(*SPAN, pl.sum("failed"), ports=pl.len())
        refused = sources.filter(col("failed") == col("count"))
        if refused.height < self.least_sources or not network.sees_replies:
            return
        answering = (
            network.inbound.filter(col("accepted") > 0, col("dst_port").is_not_null())
            .group_by("protocol", "dst_port", "dst_ip")
            .len()
            .sort("len", "dst_port", "dst_ip", "protocol", descending=[True, False, False, False])
            .head(10)
        )
        exposed = [f"{service_name(protocol, port)} on {host}" for protocol, port, host, _ in answering.iter_rows()]
        row = next(strongest(refused, "ports", "count"))
        yield self.finding(
            row,
            ROUTINE,
            "knocks at closed ports",
            f"One of {plural(refused.height, 'outside address')} that only ever tried closed ports, "
            f"{plural(int(refused['count'].sum()), 'time')} in all. "
            f"Open to the outside: {', '.join(exposed) or 'nothing'}.",
            sources=refused.height,
            exposed=exposed,
            victim=True,
            background="closed ports",
            events=events("flow", src_ip=row["subject"]),
        )


DETECTORS = [Knocking()]
