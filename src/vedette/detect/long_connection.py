"""Connections that stay open for hours."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import HARD_MARKS, contact_finding, endpoint, uncrowded
from vedette.model.findings import Finding
from vedette.model.text import duration, size
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network

col = pl.col


class LongConnection(Detector):
    """A host holds a TCP connection to an outside peer for an hour or more; it may still be open.

    Look-alikes: push notifications, chat, VPNs and remote shells.
    """

    name = "long-connection"
    needs = ("flow",)
    techniques = {"T1071": "command-and-control"}
    least_seconds = 3600
    #: Longer than a working day: no person kept it open.
    unattended_seconds = 12 * 3600

    def detect(self, network: Network) -> Iterator[Finding]:
        held = network.view(outbound_contacts).filter(
            col("protocol") == "tcp", col("longest") >= self.least_seconds, col("dst_bytes").fill_null(1) > 0
        )
        for contact in strongest(uncrowded(held), HARD_MARKS, "longest"):
            marked = any(contact[mark] for mark in ("nameless", "odd_port", "foreign", "self_signed"))
            yield contact_finding(
                self,
                contact,
                1 + (contact["longest"] >= self.unattended_seconds and marked),
                f"holds a connection to {contact['peer']}",
                f"Kept a connection to {endpoint(contact)} open for {duration(contact['longest'])}, "
                f"sending {size(contact['src_bytes'])} and receiving {size(contact['dst_bytes'])}",
                ignoring=[] if marked else ["lone"],
                seconds=round(contact["longest"]),
            )


DETECTORS = [LongConnection()]
