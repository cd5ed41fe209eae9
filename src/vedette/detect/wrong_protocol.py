"""Protocols where they do not belong."""

from collections.abc import Iterator

from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import HARD_MARKS, contact_finding, endpoint
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network


class WrongProtocol(Detector):
    """A host speaks something other than DNS, HTTP or TLS on their ports, which firewalls leave open.

    Look-alikes: messengers and VPNs that use port 443 for a protocol of their own.
    """

    name = "wrong-protocol"
    needs = ("flow",)
    techniques = {"T1571": "command-and-control"}

    def detect(self, network: Network) -> Iterator[Finding]:
        for contact in strongest(network.view(outbound_contacts).filter("foreign"), HARD_MARKS, "count"):
            yield contact_finding(
                self,
                contact,
                1 if contact["misplaced"] else 0,
                f"speaks another protocol on port {contact['dst_port']} to {contact['peer']}",
                f"Spoke {contact['misplaced'] or 'an unknown protocol'} to {endpoint(contact)} "
                f"in {plural(contact['count'], 'connection')}",
                ignoring=["lone", "rare"],
                protocol=contact["misplaced"],
            )


DETECTORS = [WrongProtocol()]
