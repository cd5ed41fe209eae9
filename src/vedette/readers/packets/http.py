"""The heads of HTTP/1 messages (RFC 9112), paired into requests with their replies."""

import numpy as np
import polars as pl

from vedette.jit import subroutine
from vedette.model.events import TEXT
from vedette.readers.packets.layouts import Bytes
from vedette.readers.packets.octets import NEWLINE, RETURN, SPACE, TAB, ZERO, find, number, put, put_escaped

#: ``first`` and ``second`` are the method and URI of a request, or the version and status of a reply.
COLUMNS = dict.fromkeys(["first", "second", "server_name", "user_agent", "referrer", "mime_type"], TEXT)

_HEADERS = [b"host:", b"user-agent:", b"referer:", b"content-type:", b"content-length:"]
_NAMES = np.array([list(name.ljust(16, b"\0")) for name in _HEADERS])
_CONTENT_LENGTH = len(_HEADERS) - 1
_VERSION = int.from_bytes(b"HTTP/")
_CAPITAL_A, _CAPITAL_Z, _HYPHEN = b"AZ-"
_SHORT_LINE = 256


@subroutine
def may_open(data: Bytes, at: int, end: int) -> bool:
    """Whether a head may begin here, as far as the bytes go. A short first line must name the version."""
    if at + 5 <= end and is_reply(data, at):
        return True
    word = at
    while word < min(end, at + 20) and (_CAPITAL_A <= data[word] <= _CAPITAL_Z or data[word] == _HYPHEN):
        word += 1
    if word == end:
        return True
    if word < at + 3 or data[word] != SPACE:
        return False
    near = min(end, at + _SHORT_LINE)
    return find(data, word, near, NEWLINE) == near or names_version(data, at, end)


@subroutine
def is_reply(data: Bytes, at: int) -> bool:
    return number(data, at, 5) == _VERSION


@subroutine
def names_version(data: Bytes, at: int, end: int) -> bool:
    """Whether the first line begins or ends as that of HTTP does."""
    line_end = _trimmed(data, at, find(data, at, end, NEWLINE))
    return line_end - at >= 12 and (is_reply(data, at) or is_reply(data, line_end - 8))


@subroutine
def head_size(data: Bytes, start: int, end: int, seen: int) -> int:
    """The length up to the blank line, which is not in the first ``seen`` bytes; without one, too much."""
    at = find(data, start + max(seen, 2), end, NEWLINE)
    while at < end:
        if data[at - 1] == NEWLINE or (data[at - 1] == RETURN and data[at - 2] == NEWLINE):
            return at + 1 - start
        at = find(data, at + 1, end, NEWLINE)
    return end - start + 1


@subroutine
def content_length(data: Bytes, start: int, end: int) -> int:
    at, stop = _header(data, start, end, _CONTENT_LENGTH)
    length = 0
    while at < stop and ZERO <= data[at] <= ZERO + 9 and length < 2**40:
        length, at = 10 * length + data[at] - ZERO, at + 1
    return length


@subroutine
def describe(data: Bytes, start: int, end: int, text: Bytes, out: int) -> int:
    """Write the ``COLUMNS`` of one head."""
    line_end = _trimmed(data, start, find(data, start, end, NEWLINE))
    space = find(data, start, line_end, SPACE)
    if is_reply(data, start):
        line_end = min(line_end, space + 4)
    elif names_version(data, start, end):
        line_end = _trimmed(data, start, line_end - 8)
    out = put(text, put_escaped(text, out, data, start, space), TAB)
    out = put_escaped(text, out, data, space + 1, line_end)
    for name in range(_CONTENT_LENGTH):
        at, stop = _header(data, start, end, name)
        out = put_escaped(text, put(text, out, TAB), data, at, stop)
    return out


@subroutine
def _header(data: Bytes, start: int, end: int, name: int) -> tuple[int, int]:
    """Where the value of a header begins and ends."""
    line = find(data, start, end, NEWLINE) + 1
    while line < end:
        at, line_end = line, find(data, line, end, NEWLINE)
        while at < line_end and data[at] | 0x20 == _NAMES[name, at - line]:
            at += 1
        if not _NAMES[name, at - line]:
            while at < line_end and data[at] <= SPACE:
                at += 1
            return at, _trimmed(data, at, line_end)
        line = line_end + 1
    return end, end


@subroutine
def _trimmed(data: Bytes, start: int, end: int) -> int:
    while end > start and data[end - 1] <= SPACE:
        end -= 1
    return end


def requests(heads: pl.DataFrame) -> pl.DataFrame:
    """Each request with its reply. A body's size is the distance to the next head, or to the stream's end."""
    is_reply, status = pl.col("is_reply"), pl.col("status")
    is_same_stream = (pl.col("flow") == pl.col("flow").shift(-1)) & (pl.col("side") == pl.col("side").shift(-1))
    following = pl.when(is_same_stream).then(pl.col("seq").shift(-1)).otherwise("reach")
    heads = heads.sort("flow", "side", "seq").with_columns(
        is_reply=pl.col("first").str.starts_with("HTTP/"),
        status=pl.col("second").cast(pl.UInt16, strict=False),
        body=(following - pl.col("seq") - pl.col("length")).clip(0),
    )
    is_interim = is_reply & status.is_in([100, 102, 103]).fill_null(False)
    heads = _in_turns(heads.filter(~is_interim))
    replies = heads.filter(is_reply).select("flow", "round", "turn", "status", "mime_type", dst_bytes="body")
    pairs = heads.filter(~is_reply).drop("status", "mime_type").join(replies, ["flow", "round", "turn"], "left")
    is_tunnel = (pl.col("first") == "CONNECT") | (status == 101).fill_null(False)
    return pairs.select(
        *("flow", "time", "file", "record", "server_name", "user_agent", "referrer", "status"),
        method="first",
        uri="second",
        src_bytes=pl.col("body") * ~is_tunnel,
        dst_bytes=pl.col("dst_bytes") * ~is_tunnel,
        mime_type=pl.col("mime_type").str.extract(r"^([\w.+-]{1,40}/[\w.+-]{1,80})").str.to_lowercase(),
    )


def _in_turns(heads: pl.DataFrame) -> pl.DataFrame:
    """Number the requests, and the replies, of each round.

    Replies come in the order of the requests. Where some are missing, the count starts afresh with each packet
    of requests, so that one loss does not shift all later pairs.
    """
    is_reply = pl.col("is_reply")
    is_whole = (2 * is_reply.sum() == pl.len()).over("flow")
    is_fresh = ~is_reply & pl.col("record").ne_missing(pl.col("record").shift())
    starts = (is_fresh & ~is_whole) | pl.col("flow").is_first_distinct()
    heads = heads.sort("flow", "time", "is_reply", maintain_order=True).with_columns(round=starts.cum_sum())
    return heads.with_columns(turn=pl.int_range(pl.len()).over("round", "is_reply"))
