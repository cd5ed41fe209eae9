"""Beacons from the outside to a home server."""

from collections.abc import Iterator

import polars as pl

from vedette.detect import rhythm
from vedette.detect.detector import Detector, events, strongest
from vedette.detect.guessing import LOGON_PORTS
from vedette.model.findings import Finding
from vedette.summarise.network import Network

col = pl.col


class InboundBeacon(Detector):
    """An outside address keeps calling a home service on a timer, for hours, and is answered each time.

    Look-alikes: uptime monitors, feed readers and mail clients, which keep steady time or come in numbers.
    """

    name = "inbound-beacon"
    needs = ("flow",)
    techniques = {"T1071": "command-and-control"}
    least_beats = 100
    least_hours = 6
    #: A server with more jittered callers than this has an application that calls so.
    most_callers = 3

    def detect(self, network: Network) -> Iterator[Finding]:
        contacts = network.inbound.filter(
            rhythm.COULD_BE_TIMED,
            col("minutes") >= self.least_beats,
            col("hours") >= self.least_hours,
            col("carried") >= 0.8 * col("count"),
            ~col("dst_port").is_in(list(LOGON_PORTS)),
        ).with_columns(subject="src_ip", peer="dst_ip", addresses=pl.concat_list("dst_ip"), kind=pl.lit("flow"))
        # On a busy public server the lightest callers are the likeliest beacons.
        contacts = contacts.sort("count", "src_ip", "dst_ip", "dst_port").filter(
            col("count").cum_sum() <= rhythm.MOST_EVENTS
        )
        beacons = rhythm.timed(contacts, network).with_columns(callers=col("jittered").sum().over("peer", "dst_port"))
        for beacon in strongest(beacons.drop("series"), "jittered", "beats"):
            phrase, numbers = rhythm.describe(beacon)
            yield self.finding(
                beacon,
                0.55 if beacon["jittered"] and beacon["callers"] <= self.most_callers else 0.2,
                f"beacons from outside to {beacon['peer']}",
                f"Called {beacon['peer']} (port {beacon['dst_port']}) from outside {phrase}.",
                port=beacon["dst_port"],
                victim=True,
                events=events("flow", src_ip=beacon["subject"], dst_ip=beacon["peer"], dst_port=beacon["dst_port"]),
                **numbers,
            )


DETECTORS = [InboundBeacon()]
