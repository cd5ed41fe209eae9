"""Lasting contacts that keep no time, but are odd in themselves."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import HARD_MARKS, contact_finding, endpoint, uncrowded
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network

col = pl.col


class CovertChannel(Detector):
    """A host keeps going back to a peer with no name, an odd port, a foreign protocol or a self-signed certificate.

    Look-alikes: messengers, games and remote-support tools with protocols and address lists of their own.
    """

    name = "covert-channel"
    needs = ("flow", "http", "tls")
    techniques = {"T1071": "command-and-control", "T1571": "command-and-control", "T1095": "command-and-control"}
    least_minutes = 15
    least_connections = 100

    def detect(self, network: Network) -> Iterator[Finding]:
        lasting = network.view(outbound_contacts).filter(
            (col("minutes") >= self.least_minutes) | (col("accepted") >= self.least_connections),
            col("accepted") >= 3,
            col("protocol") == "tcp",
            HARD_MARKS > 0,
        )
        for contact in strongest(uncrowded(lasting), HARD_MARKS, "minutes"):
            yield contact_finding(
                self,
                contact,
                1,
                f"keeps a channel to {contact['peer']}",
                f"Connected to {endpoint(contact)} {plural(contact['count'], 'time')} "
                f"in {plural(contact['minutes'], 'separate minute')}",
                "T1095" if contact["foreign"] else "T1571" if contact["odd_port"] else None,
                # Without a timer, being the peer's only user is too common to count.
                ignoring=["rare"],
                minutes=contact["minutes"],
            )


DETECTORS = [CovertChannel()]
