"""TLS to servers that nobody vouches for."""

from collections.abc import Iterator

from vedette.detect.detector import Detector, strongest
from vedette.detect.marks import contact_finding, endpoint
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.contacts import outbound_contacts
from vedette.summarise.network import Network


class OddTls(Detector):
    """A host accepts a self-signed certificate from an outside server, as implants do with their own.

    Look-alikes: appliances and applications that pin their own certificate; a home router reached from work.
    """

    name = "odd-tls"
    needs = ("tls",)
    techniques = {"T1573.002": "command-and-control"}

    def detect(self, network: Network) -> Iterator[Finding]:
        for contact in strongest(network.view(outbound_contacts).filter("self_signed"), "nameless", "count"):
            yield contact_finding(
                self,
                contact,
                0,
                f"trusts a self-signed certificate of {contact['peer']}",
                f"Made {plural(contact['count'], 'TLS connection')} to {endpoint(contact)}",
                ignoring=["lone", "rare"],
            )


DETECTORS = [OddTls()]
