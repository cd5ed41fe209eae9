"""Beacons from home to the outside."""

from collections.abc import Iterator

import polars as pl

from vedette.detect import rhythm
from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import HARD_MARKS, contact_finding, endpoint, uncrowded
from vedette.model.findings import Finding
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network


class Beacon(Detector):
    """A host calls one outside peer on a timer, directly or through a proxy, whatever addresses the peer has.

    Look-alikes: update checks, antivirus, push services and open browser tabs, which are steadier than most implants.
    """

    name = "beacon"
    needs = ("flow", "http", "tls")
    techniques = {"T1071": "command-and-control"}
    #: Jitter counts as a mark only once it has been kept up for this many separate minutes.
    jittered_minutes = 50

    def detect(self, network: Network) -> Iterator[Finding]:
        contacts = network.view(outbound_contacts).filter(pl.col("minutes") >= rhythm.LEAST_BEATS)
        beacons = rhythm.timed(contacts, network)
        # A jittered timer is rare or not among the other jittered ones, however many steady ones there are.
        beacons = pl.concat([beacons.clear(), *(uncrowded(part) for _, part in beacons.group_by("jittered"))])
        for beacon in strongest(beacons.drop("series"), HARD_MARKS + pl.col("jittered"), "beats"):
            phrase, numbers = rhythm.describe(beacon)
            steps = 1 + (beacon["jittered"] and beacon["minutes"] >= self.jittered_minutes)
            shape = f"Called {endpoint(beacon)} {phrase}"
            yield contact_finding(self, beacon, steps, f"beacons to {beacon['peer']}", shape, **numbers)


DETECTORS = [Beacon()]
