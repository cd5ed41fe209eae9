"""Numbers out of bytes and text into bytes, for the kernels. Each ``put`` returns where its text ends."""

import numpy as np
from numba.extending import register_jitable

from vedette.jit import subroutine
from vedette.readers.packets.layouts import Bytes

TAB, NEWLINE, RETURN, SPACE, DOT, COLON, ZERO = b"\t\n\r .:0"
#: The lower half of an IPv4 address that is mapped into IPv6, without the address.
MAPPED = 0xFFFF << 32
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


@subroutine
def number(data: Bytes, at: int, width: int) -> int:
    """A big-endian number. Eight bytes wrap into the sign."""
    value = 0
    for index in range(width):
        value = value << 8 | data[at + index]
    return value


@subroutine
def copy(source: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    ours, theirs = source[start:end], target[at : at + end - start]
    _copy_all(ours, theirs)
    return at + end - start


@register_jitable(_nrt=False, boundscheck=False)
def _copy_all(source: Bytes, target: Bytes) -> None:
    """The one loop without bounds checks, which would keep it from copying many bytes at a time."""
    for index in range(min(len(source), len(target))):
        target[index] = source[index]


@subroutine
def find(data: Bytes, start: int, end: int, byte: int) -> int:
    """Where ``byte`` first occurs, or else ``end``."""
    part = data[start:end]
    for index in range(len(part)):
        if part[index] == byte:
            return start + index
    return end


@subroutine
def put(text: Bytes, at: int, byte: int) -> int:
    text[at] = byte
    return at + 1


@subroutine
def put_tabs(text: Bytes, at: int, count: int) -> int:
    for _ in range(count):
        at = put(text, at, TAB)
    return at


@subroutine
def put_hex(text: Bytes, at: int, value: int, digits: int) -> int:
    for place in range(digits):
        text[at + place] = _HEX[value >> 4 * (digits - 1 - place) & 15]
    return at + digits


@subroutine
def put_decimal(text: Bytes, at: int, value: int) -> int:
    end, rest = at + 1, value // 10
    while rest:
        end, rest = end + 1, rest // 10
    for place in range(end - at):
        text[end - 1 - place] = ZERO + value % 10
        value //= 10
    return end


@subroutine
def put_escaped(text: Bytes, at: int, data: Bytes, start: int, end: int) -> int:
    r"""Bytes off the wire, with all but printable ASCII as ``\xNN``."""
    for index in range(start, end):
        if 32 <= data[index] < 127:
            text[at] = data[index]
            at += 1
        else:
            text[at], text[at + 1] = 0x5C, 0x78
            at = put_hex(text, at + 2, np.int64(data[index]), 2)
    return at


@subroutine
def put_address(text: Bytes, at: int, high: int, low: int) -> int:
    """An address as RFC 5952 writes it."""
    if high == 0 and low >> 32 == 0xFFFF:
        for place in range(4):
            at = put(text, put_decimal(text, at, low >> 24 - 8 * place & 255), DOT)
        return at - 1
    gap, gap_end, run = 8, 9, 0
    for place in range(8):
        run = 0 if _group(high, low, place) else run + 1
        if run > gap_end - gap:
            gap, gap_end = place + 1 - run, place + 1
    for place in range(8):
        if (place and not gap < place < gap_end) or place == gap == 0:
            at = put(text, at, COLON)
        if not gap <= place < gap_end:
            group = _group(high, low, place)
            at = put_hex(text, at, group, 1 + (group > 0xF) + (group > 0xFF) + (group > 0xFFF))
    return put(text, at, COLON) if gap_end == 8 else at


@subroutine
def _group(high: int, low: int, place: int) -> int:
    return (high if place < 4 else low) >> 48 - 16 * (place & 3) & 0xFFFF


@subroutine
def mix(state: int, value: int) -> int:
    """One step of a 64-bit hash, with the multipliers of SplitMix64."""
    state = (state ^ value) * -0x40A7B892E31B1A47
    state = (state ^ state >> 32 & 0xFFFFFFFF) * -0x6B2FB644ECCEEE15
    return state ^ state >> 32 & 0xFFFFFFFF
