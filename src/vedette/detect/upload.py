"""Uploads out of proportion."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import contact_finding, endpoint, uncrowded
from vedette.model.findings import Finding
from vedette.model.text import size
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network

col = pl.col


class Upload(Detector):
    """A host sends an outside peer a lot of data, and gets little back.

    Look-alikes: cloud backup and file sync, a video call or stream, a large attachment.
    """

    name = "upload"
    needs = ("flow", "http")
    techniques = {"T1048": "exfiltration"}
    least_bytes = 50_000_000
    large_bytes = 500_000_000
    least_ratio = 10

    def detect(self, network: Network) -> Iterator[Finding]:
        uploads = network.view(outbound_contacts).filter(
            col("src_bytes") >= self.least_bytes,
            col("src_bytes") >= self.least_ratio * col("dst_bytes"),
            # Small reports add up in time; they are not an upload.
            col("src_bytes") >= self.least_bytes / 10 * col("hours").cast(pl.Int64),
            col("accepted") > 0,
            ~network.has_role("subject", "backup"),
        )
        for contact in strongest(uncrowded(uploads), "src_bytes"):
            yield contact_finding(
                self,
                contact,
                1 + (contact["src_bytes"] >= self.large_bytes),
                f"uploads {size(contact['src_bytes'])} to {contact['peer']}",
                f"Sent {size(contact['src_bytes'])} to {endpoint(contact)} and got {size(contact['dst_bytes'])} back",
                sent_bytes=contact["src_bytes"],
                received_bytes=contact["dst_bytes"],
            )


DETECTORS = [Upload()]
