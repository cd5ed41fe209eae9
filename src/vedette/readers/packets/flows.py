"""Rows of the flow table as the columns of events."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vedette.jit import checked_kernel
from vedette.model.events import ADDRESS, TEXT, WORD
from vedette.readers.packets import services, tcp
from vedette.readers.packets.layouts import ICMP, ICMP6, SCTP, SECOND, TCP, UDP, Bytes, Rows
from vedette.readers.packets.messages import parse_lines
from vedette.readers.packets.octets import COLON, NEWLINE, TAB, put, put_address, put_hex
from vedette.readers.packets.ports import PROTOCOLS
from vedette.readers.packets.table import FlowTable

#: What the look-ups, requests and hellos of a flow take from it.
SHARED = ("id", "src_ip", "src_port", "dst_ip", "dst_port")

_TEXTS = {"id": TEXT, "src_ip": ADDRESS, "dst_ip": ADDRESS, "src_mac": WORD}
_MOST_LINE_BYTES = 112
_ID_LETTERS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.", np.uint8)
_PLAIN = [None if name in ("", "greeting") else name for name in services.NAMES]
#: By service, and then again for flows that also held a TLS hello.
_SERVICES = [*_PLAIN, *("ssl" if name in (None, "ssl") else f"{name},ssl" for name in _PLAIN)]
_STATES = [*tcp.STATES, "OTH", "S0", "SHR", "SF"]


def flow_events(table: FlowTable, rows: NDArray[np.int64]) -> pl.DataFrame:
    """The flows in these rows, with ``time`` and ``file`` still as numbers."""
    flows = table.flows.take(rows)
    origins = 2 * rows + flows["origin"]
    src, dst = table.sides.take(origins), table.sides.take(origins ^ 1)
    text = np.empty(len(rows) * _MOST_LINE_BYTES, np.uint8)
    texts = parse_lines(text[: _describe(flows, src, dst, text)].tobytes(), _TEXTS)
    numbers = pl.DataFrame(
        {
            **{name: flows[name] for name in ("file", "record", "protocol")},
            "time": flows["first"],
            "duration": (flows["last"] - flows["first"]) / SECOND,
            **{f"src_{name}": src[name] for name in ("port", "bytes", "packets")},
            **{f"dst_{name}": dst[name] for name in ("port", "bytes", "packets")},
        }
    )
    protocol = pl.col("protocol")
    return numbers.hstack(texts).with_columns(
        pl.when(protocol.is_in([TCP, UDP, SCTP])).then(pl.col("src_port", "dst_port")).name.keep(),
        icmp_type=pl.when(protocol.is_in([ICMP, ICMP6])).then("src_port"),
        protocol=_words([PROTOCOLS.get(number, str(number)) for number in range(256)], flows["protocol"]),
        service=_words(_SERVICES, flows["service"] + len(_PLAIN) * flows["is_tls"]),
        state=_words(_STATES, _state_numbers(flows, src, dst)),
    )


def _words(words: list, numbers: np.ndarray) -> pl.Series:
    return pl.Series(words, dtype=WORD).gather(numbers)


def _state_numbers(flows: Rows, src: Rows, dst: Rows) -> np.ndarray:
    has_data = (src["reach"] > src["start"]) | (dst["reach"] > dst["start"])
    of_tcp = np.ravel_multi_index((src["state"], dst["state"], has_data, flows["saw_syn"]), tcp.STATE_AXES)
    who_spoke = (src["packets"] > 0) + 2 * (dst["packets"] > 0)
    return np.where(flows["protocol"] == TCP, of_tcp, len(tcp.STATES) + who_spoke * (flows["protocol"] == UDP))


@checked_kernel
def _describe(flows: Rows, src: Rows, dst: Rows, text: Bytes) -> int:
    out = 0
    for row in range(len(flows)):
        for place in range(11):
            out = put(text, out, np.int64(_ID_LETTERS[flows[row]["id"] >> 6 * place & 63]))
        out = put_address(text, put(text, out, TAB), src[row]["high"], src[row]["low"])
        out = put_address(text, put(text, out, TAB), dst[row]["high"], dst[row]["low"])
        out = put(text, out, TAB)
        for place in range(6 if src[row]["mac"] else 0):
            out = put_hex(text, put(text, out, COLON) if place else out, src[row]["mac"] >> 40 - 8 * place, 2)
        out = put(text, out, NEWLINE)
    return out
