"""How much to make of a contact with an outside peer.

Regular, long or busy contacts are everyday things. What sets a control channel apart is the marks that it bears
as well. A detector gives the shape of a contact one or two steps on a ladder, and each mark adds one; the third
step raises an incident.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl

from vedette.detect.detector import Detector, Row, events
from vedette.model.findings import Finding

_LADDER = (0.1, 0.2, 0.35, 0.55, 0.7, 0.8)
#: A well-known name, or a peer that much of the network uses, takes away this many steps.
_FAMILIAR_STEPS = 2
#: When more hosts than this each have a peer of the same shape with a mark, that mark is the norm here.
_UNCROWDED = {"rare": 3, "lone": 3, "nameless": 10, "odd_port": 10}

_MARKS = {
    "nameless": "no name was looked up for it",
    "odd_port": "no common service uses that port",
    "foreign": "the protocol is not the port's",
    "self_signed": "its certificate is self-signed",
    "lone": "it is most of what this host does",
    "rare": "hardly any other host uses it",
}
#: The number of marks that lie in the traffic itself, whatever the rest of the network does.
HARD_MARKS = pl.sum_horizontal("nameless", "odd_port", "foreign", "self_signed")


def uncrowded(contacts: pl.DataFrame) -> pl.DataFrame:
    """Withdraw each mark that many hosts bear, each with a peer of its own: the correction for looking at them all.

    Many hosts with the same peer are no such crowd, and neither is one host with many peers.
    """

    def crowd(mark: str) -> pl.Expr:
        return pl.min_horizontal(pl.col("subject", "peer").filter(pl.col(mark), ~pl.col("well_known")).n_unique())

    return contacts.with_columns(pl.col(mark) & (crowd(mark) <= most) for mark, most in _UNCROWDED.items())


def contact_finding(
    detector: Detector,
    contact: Row,
    steps: int,
    deed: str,
    shape: str,
    technique: str | None = None,
    ignoring: Sequence[str] = (),
    **evidence: Any,
) -> Finding:
    """A finding about ``contact``, whose ``shape`` is worth ``steps`` before its marks are counted."""
    marks = [mark for mark in _MARKS if contact[mark] and mark not in ignoring]
    reasons = [_MARKS[mark] for mark in marks]
    # Both say that the peer is peculiar to this host, so together they are one mark.
    steps += len(marks) - ("lone" in marks and "rare" in marks)
    if contact["well_known"] or contact["shared"]:
        steps -= _FAMILIAR_STEPS
        reasons.append("but it is a well-known service" if contact["well_known"] else "but many hosts use it")
    addresses = sorted({address for address in contact["addresses"] if address})
    return detector.finding(
        contact,
        _LADDER[max(0, min(steps, len(_LADDER) - 1))],
        deed,
        "; ".join([shape, *reasons]) + ".",
        technique,
        port=contact["dst_port"],
        marks=marks,
        peers=[address for address in addresses if address != contact["peer"]][:10],
        basis=basis(contact["peer"], contact["dst_port"]),
        events=_selection(contact, addresses),
        **evidence,
    )


def basis(peer: str, port: int | None) -> str:
    """What all findings about the traffic to one peer and port have in common."""
    return f"{peer}:{port}"


def endpoint(contact: Row) -> str:
    """The peer and its port, as a sentence names them."""
    return f"{contact['peer']} (port {contact['dst_port']})" if contact["dst_port"] else f"{contact['peer']} by proxy"


def _selection(contact: Row, addresses: list[str]) -> dict[str, Any]:
    if contact["kind"] == "proxy":
        return events("http", src_ip=contact["subject"], server_name=contact["peer"])
    return events(contact["kind"], src_ip=contact["subject"], dst_ip=addresses, dst_port=contact["dst_port"])
