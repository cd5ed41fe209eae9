"""The hellos of TLS (RFC 8446): server name, version, and the client's JA4 fingerprint (FoxIO, 2023)."""

import hashlib
from collections.abc import Callable

import polars as pl

from vedette.jit import subroutine
from vedette.model.events import TEXT
from vedette.readers.packets.layouts import Bytes
from vedette.readers.packets.octets import SPACE, TAB, copy, number, put, put_decimal, put_escaped, put_hex, put_tabs

#: After the server name come lists of hexadecimal codes. ``is_whole`` is 0 for a hello that was cut short.
COLUMNS = {"kind": pl.UInt8, "is_whole": pl.UInt8, "server_name": TEXT}
COLUMNS |= dict.fromkeys(["versions", "ciphers", "extensions", "signatures", "alpn"], TEXT)

_HANDSHAKE, _CLIENT, _SERVER = 22, 1, 2
_SERVER_NAME, _SIGNATURES, _ALPN, _VERSIONS = 0, 13, 16, 43
_MOST_RECORDS = 256
_NAMES = {"0300": "SSLv3", "0301": "TLSv10", "0302": "TLSv11", "0303": "TLSv12", "0304": "TLSv13"}
_JA4_VERSIONS = {"0300": "s3", "0301": "10", "0302": "11", "0303": "12", "0304": "13"}


@subroutine
def may_open(data: Bytes, at: int, end: int) -> bool:
    """Whether a hello may begin here, as far as the bytes go."""
    if data[at] != _HANDSHAKE or (at + 1 < end and data[at + 1] != 3):
        return False
    return at + 5 >= end or _CLIENT <= data[at + 5] <= _SERVER


@subroutine
def hello_size(data: Bytes, start: int, end: int) -> int:
    """The length of the hello, with the headers of the records that it is spread over, or more if unfinished."""
    at, carried, header = start, 0, 0
    for _ in range(_MOST_RECORDS):
        if at + 5 > end:
            return end - start + 1
        length, at = number(data, at + 3, 2), at + 5
        for index in range(min(4 - carried, length, end - at)):
            header |= data[at + index] << 8 * (3 - carried - index)
        needed = 4 + (header & 0xFFFFFF) - carried
        if length >= needed:
            return at + needed - start
        at, carried = at + length, carried + length
    return at - start


@subroutine
def describe(data: Bytes, start: int, end: int, text: Bytes, out: int) -> int:
    """Write the ``COLUMNS`` of one hello, after joining its records in place."""
    at, joined = start, start
    while at + 5 < end:
        record_end = min(at + 5 + number(data, at + 3, 2), end)
        at, joined = record_end, copy(data, at + 5, record_end, data, joined)
    end = joined
    if start + 39 > end:
        return put_tabs(text, put_decimal(text, out, data[start] & 3), 7)
    is_client = data[start] == _CLIENT
    out = put(text, put_decimal(text, out, data[start] & 3), TAB)
    out = put(text, put_decimal(text, out, 1 if start + 4 + number(data, start + 1, 3) <= end else 0), TAB)
    _, at = _vector(data, start + 38, end, 1)  # the session
    ciphers, ciphers_end = _vector(data, at, end, 2) if is_client else (at, at)
    at = _vector(data, ciphers_end, end, 1)[1] if is_client else at + 3
    extensions, end = _vector(data, at, end, 2)

    at, stop = _extension(data, extensions, end, _SERVER_NAME)
    at, stop = _vector(data, at + 3, stop, 2)
    out = put(text, put_escaped(text, out, data, at, stop), TAB)
    at, stop = _extension(data, extensions, end, _VERSIONS)
    at, stop = (at + is_client, stop) if at < stop else (start + 4, start + 6)
    out = put(text, _put_codes(text, out, data, at, stop), TAB)
    out = put(text, _put_codes(text, out, data, ciphers, ciphers_end), TAB)
    at = extensions
    while at + 4 <= end:
        out, at = _put_codes(text, out, data, at, at + 2), _vector(data, at + 2, end, 2)[1]
    at, stop = _extension(data, extensions, end, _SIGNATURES)
    out = put(text, _put_codes(text, put(text, out, TAB), data, at + 2, stop), TAB)
    at, stop = _extension(data, extensions, end, _ALPN)
    at, stop = _vector(data, at + 2, stop, 1)
    return put_hex(text, out, data[at] << 8 | data[stop - 1], 4) if at < stop else out


@subroutine
def _vector(data: Bytes, at: int, end: int, width: int) -> tuple[int, int]:
    """Where the content begins and ends that follows a length of ``width`` bytes."""
    if at + width > end:
        return end, end
    return at + width, min(at + width + number(data, at, width), end)


@subroutine
def _extension(data: Bytes, at: int, end: int, wanted: int) -> tuple[int, int]:
    while at + 4 <= end:
        content, content_end = _vector(data, at + 2, end, 2)
        if number(data, at, 2) == wanted:
            return content, content_end
        at = content_end
    return end, end


@subroutine
def _put_codes(text: Bytes, out: int, data: Bytes, at: int, end: int) -> int:
    """Codes of two bytes, each after a space, without the GREASE values (RFC 8701)."""
    while at + 2 <= end:
        if data[at] != data[at + 1] or data[at] & 15 != 10:
            out = put_hex(text, put(text, out, SPACE), number(data, at, 2), 4)
        at += 2
    return out


def sessions(hellos: pl.DataFrame) -> pl.DataFrame:
    """Each client's hello, with the version that the server chose."""
    chosen = pl.col("versions").str.slice(1, 4).replace_strict(_NAMES, default=None)
    servers = hellos.filter(kind=_SERVER).select("flow", version=chosen).unique("flow")
    clients = hellos.filter(kind=_CLIENT).with_columns(
        pl.col("extensions").str.split(" ").list.sort().list.join(" ")  # browsers shuffle them
    )
    offer = pl.concat_str(
        pl.col("versions", "ciphers", "extensions", "signatures", "alpn").fill_null(""), separator="|"
    )
    fingerprints = _per_text(clients.select(offer).to_series(), lambda text: ja4(*map(str.split, text.split("|"))))
    return clients.select(
        "flow", "time", "file", "record", "server_name", fingerprint=pl.when(is_whole=1).then(fingerprints)
    ).join(servers, "flow", "left")


def _per_text(column: pl.Series, meaning: Callable[[str], str]) -> pl.Series:
    return column.replace({text: meaning(text) for text in column.unique()})


def ja4(versions: list[str], ciphers: list[str], extensions: list[str], signatures: list[str], alpn: list[str]) -> str:
    """The fingerprint, from lists of hexadecimal codes. ``alpn`` has the first protocol's outer two bytes."""
    version = _JA4_VERSIONS.get(max(versions, default=""), "00")
    outer = bytes.fromhex(alpn[0]) if alpn else b"00"
    protocol = outer.decode() if outer.isalnum() else alpn[0][::3]
    counts = f"{min(len(ciphers), 99):02}{min(len(extensions), 99):02}"
    hashed = ",".join(sorted(code for code in extensions if int(code, 16) not in (_SERVER_NAME, _ALPN)))
    if hashed and signatures:
        hashed += "_" + ",".join(signatures)
    named = "d" if "0000" in extensions else "i"
    return f"t{version}{named}{counts}{protocol}_{_digest(','.join(sorted(ciphers)))}_{_digest(hashed)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12] if text else "0" * 12
