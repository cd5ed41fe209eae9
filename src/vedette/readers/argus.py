"""Argus flows as ``ra`` prints them (binetflow), with any separator and choice of columns."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from vedette.model.events import ADDRESS, COUNT, TEXT, WORD
from vedette.model.settings import Settings
from vedette.readers.blocks import Block, blocks, file_blocks
from vedette.readers.conform import from_epoch, per_value
from vedette.readers.contract import Batch, Format
from vedette.readers.records import delimited_records
from vedette.readers.sources import Source

_HEADER = re.compile(
    rb'(?im)^(?=.*\bstarttime\b)(?=.*\bsrcaddr\b)(?=.*\bdstaddr\b)[\w" ]*([,;\t|])(?:[\w" ]*\1)*[\w" ]*\r?\n'
)
_TYPES = (
    dict.fromkeys(["starttime", "srcudata", "dstudata"], TEXT)
    | dict.fromkeys(["proto", "sport", "dport", "state"], WORD)
    | dict.fromkeys(["totpkts", "srcpkts", "dstpkts", "totbytes", "srcbytes", "dstbytes"], COUNT)
    | {"srcaddr": ADDRESS, "dstaddr": ADDRESS, "dur": pl.Float64()}
)
_NOT_IP = ["man", "arp", "rarp", "llc", "ipx/spx", "lldp", "eapol", "loop", "decrc", "stp", "unas"]
_PROTOCOLS = {
    "ipv6-icmp": "icmp",
    "rtp": "udp",
    "rtcp": "udp",
    "udt": "udp",
    "1": "icmp",
    "6": "tcp",
    "17": "udp",
}
_PORTS = {"domain": 53, "http": 80, "https": 443, "ssh": 22, "smtp": 25, "ntp": 123, "telnet": 23}
#: The opening bytes of each protocol, in base64, for the files that carry some payload.
_OPENINGS = {"http": "R0VUI|UE9TVC|SEVBRC", "ssl": "FgM[A-D]", "ssh": "U1NIL", "irc": "TklDSy"}
_WORD_STATES = {"REQ": "S0", "INT": "S0", "ACC": "S1", "CON": "S1", "EST": "S1", "FIN": "SF", "CLO": "SF"}


def _sections(source: Source) -> Iterator[Block]:
    layout = None
    for block in file_blocks(source):
        if layout is None and (header := _HEADER.search(block.data)):
            separator = header[1].decode()
            names = tuple(name.strip('" \r\n').lower() for name in header[0].decode().split(separator))
            layout = (separator, names)
            block = block.part(
                header.end(), len(block.data), block.data.count(b"\n", 0, header.end()), layout
            )
        if block.data:
            yield replace(block, layout=layout)


def read(sources: Sequence[Source], _: Settings) -> Iterator[Batch]:
    for block in blocks(sources, _sections):
        separator, names = block.layout
        records = delimited_records(
            block, names, _TYPES, separator, quote='"' if b'"' in block.data else None
        )
        flows = _flows(records)
        yield Batch("flow", flows)
        if "srcudata" in names:
            yield Batch("dns", _lookups(flows), derived=True)


def _flows(records: pl.DataFrame) -> pl.DataFrame:
    protocol = per_value(records["proto"], lambda name: _PROTOCOLS.get(name.lower(), name.lower()), WORD)
    has_ports, is_tcp = pl.col("protocol").is_in(["tcp", "udp", "sctp"]), pl.col("protocol") == "tcp"
    replies = pl.coalesce("dstbytes", pl.col("totbytes") - pl.col("srcbytes"))
    # The word RST does not say who reset, nor when: a handshake takes more than two packets.
    reset = pl.when(pl.col("totpkts") <= 2).then(pl.lit("REJ")).otherwise(pl.lit("RSTO"))
    stamp = pl.col("starttime").str.strip_chars()
    is_epoch = records["starttime"].head(100).cast(pl.Float64, strict=False).count() > 0
    payload = pl.col("srcudata").str.extract(r"=(.*)")
    return records.with_columns(protocol=protocol).select(
        "file",
        "record",
        "protocol",
        "srcudata",
        "dstudata",
        time=from_epoch(stamp.cast(pl.Float64, strict=False)) if is_epoch else _clock(records["starttime"]),
        skip=pl.col("protocol").is_in(_NOT_IP)
        | (pl.col("srcaddr").cat.len_bytes() == 17) & ~_is_ip("srcaddr"),
        src_ip="srcaddr",
        dst_ip="dstaddr",
        src_port=pl.when(has_ports).then(per_value(records["sport"], _port, COUNT)),
        dst_port=pl.when(has_ports).then(per_value(records["dport"], _port, COUNT)),
        icmp_type=pl.when(pl.col("protocol") == "icmp").then(per_value(records["sport"], _port, COUNT) % 256),
        service=pl.coalesce(
            pl.when(is_tcp & payload.str.contains(f"^({opening})")).then(pl.lit(service))
            for service, opening in _OPENINGS.items()
        ),
        duration="dur",
        src_bytes="srcbytes",
        dst_bytes=replies,
        src_packets=pl.coalesce("srcpkts", pl.when(replies == 0).then("totpkts")),
        dst_packets=pl.coalesce(
            "dstpkts", pl.col("totpkts") - pl.col("srcpkts"), pl.when(replies == 0).then(0)
        ),
        state=pl.when(is_tcp & (pl.col("state") == "RST"))
        .then(reset.cast(WORD))
        .when(is_tcp)
        .then(per_value(records["state"], _tcp_state, WORD))
        .when(pl.col("protocol") != "udp")
        .then(pl.lit("OTH", WORD))
        .when(replies > 0)
        .then(pl.lit("SF", WORD))
        .when(replies == 0)
        .then(pl.lit("S0", WORD)),
    )


def _is_ip(column: str) -> pl.Expr:
    return ~pl.col(column).cast(TEXT).str.contains(r"^([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}$")


def _clock(stamps: pl.Series) -> pl.Series:
    return stamps.str.to_datetime("%Y/%m/%d %H:%M:%S%.f", strict=False, cache=False)


def _port(text: str) -> int | None:
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        return _PORTS.get(text)


def _tcp_state(state: str) -> str:
    """Zeek's state for Argus's word, or for its flags of each side (``FSPA_FSPA``)."""
    if "_" not in state:
        return _WORD_STATES.get(state, "OTH")
    ours, theirs = (set(flags) for flags in state.split("_", 1))
    if "S" not in ours or (not theirs and "A" in ours):
        return "OTH"
    if not theirs:
        return "RSTOS0" if "R" in ours else "SH" if "F" in ours else "S0"
    if "R" in theirs and ("S" not in theirs or "A" not in ours):
        return "REJ"
    if "F" in ours & theirs:
        return "SF"
    return (
        "RSTO"
        if "R" in ours
        else "RSTR"
        if "R" in theirs
        else "S2"
        if "F" in ours
        else "S3"
        if "F" in theirs
        else "S1"
    )


def _lookups(flows: pl.DataFrame) -> pl.DataFrame:
    """The DNS question that opens each payload sent to port 53, and its answer."""
    asked = flows.filter(
        pl.col("protocol") == "udp", pl.col("dst_port") == 53, pl.col("srcudata").is_not_null()
    )
    schema = {"query": TEXT, "qtype": TEXT, "rcode": TEXT, "answers": pl.List(TEXT)}
    messages = pl.DataFrame(map(_exchange, asked["srcudata"], asked["dstudata"]), schema, orient="row")
    return asked.hstack(messages).filter(pl.col("query").is_not_null())


def _exchange(request: str, reply: str | None) -> tuple[Any, ...]:
    from vedette.readers.dns_messages import parse_message

    question, answer = (parse_message(_payload(text)) for text in (request, reply or ""))
    return (question.query, question.qtype, answer.rcode, answer.answers)


def _payload(field: str) -> bytes:
    try:
        return base64.b64decode(field.partition("=")[2])
    except ValueError:
        return b""


FORMATS = [Format("argus", lambda head: bool(_HEADER.search(head[:4096])), read, priority=5)]
