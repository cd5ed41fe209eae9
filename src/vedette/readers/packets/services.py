"""Recognising the application protocol from the first bytes of a payload, never from the port."""

from typing import NamedTuple

import numpy as np

from vedette.jit import subroutine
from vedette.readers.packets.dns import is_dns
from vedette.readers.packets.layouts import TCP, UDP, Bytes, Row

#: How many of a flow's payloads are tried.
MOST_PROBES = 8
_ANY = ord("?")


class _Sign(NamedTuple):
    """A payload with one of the ``openings``, of up to eight bytes, at ``offset``. A ``?`` is any byte."""

    service: str
    protocol: int
    openings: bytes
    offset: int = 0
    sizes: tuple[int, int] = (0, 1 << 30)
    after: str = ""


_NTP_MODES = bytes(version << 3 | mode | leap for version in (3, 4) for mode in (3, 4) for leap in (0, 0xC0))
_SIGNS = [
    _Sign("http", TCP, b"GET /|POST /|HEAD /|PUT /|HTTP/1."),
    _Sign("ssl", TCP, b"\x16\x03???\x01|\x16\x03???\x02"),
    _Sign("ssh", TCP, b"SSH-1.|SSH-2."),
    _Sign("smb", TCP, b"\0???\xffSMB|\0???\xfeSMB|\0???\xfdSMB"),
    _Sign("rdp", TCP, b"\x03\0???\xe0\0\0"),
    _Sign("dce_rpc", TCP, b"\x05\0\x0b?\x10\0\0\0"),
    _Sign("smtp", TCP, b"EHLO |HELO |ehlo |helo "),
    _Sign("greeting", TCP, b"220 |220-"),  # of SMTP or FTP: the client's answer tells
    _Sign("ftp", TCP, b"USER |user |AUTH |FEAT|OPTS ", after="greeting"),
    _Sign("irc", TCP, b"NICK |CAP LS|NOTICE A"),
    _Sign("pop3", TCP, b"+OK "),
    _Sign("imap", TCP, b"* OK "),
    _Sign("rfb", TCP, b"RFB 00"),
    _Sign("socks", TCP, b"\x05\x01\0|\x05\x01\x02|\x05\x02\0\x02", sizes=(3, 4)),
    _Sign("mqtt", TCP, b"\x10?\0\x04MQTT"),
    _Sign("ldap_tcp", TCP, b"\x30\x84\0\0??\x02\x01|\x30?\x02\x01?\x60"),
    _Sign("krb_tcp", TCP, b"\x6a\x81?\x30|\x6a\x82??\x30|\x6c\x82??\x30", offset=4),
    _Sign("krb", UDP, b"\x6a\x81?\x30\x81|\x6a\x82??\x30\x82|\x6c\x82??\x30\x82"),
    _Sign("dhcp", UDP, b"\x63\x82\x53\x63", offset=236),
    _Sign("ntp", UDP, b"|".join(bytes([mode]) + b"???\0" for mode in _NTP_MODES), sizes=(48, 48)),
    _Sign("snmp", UDP, b"\x30?\x02\x01?\x04|\x30?\x02\x01\x03\x30|\x30\x82??\x02\x01?\x04"),
    _Sign("sip", UDP, b"SIP/2.0 |INVITE s|REGISTER|OPTIONS "),
    _Sign("quic", UDP, b"?\0\0\0\x01|?\x6b\x33\x43\xcf", sizes=(1200, 1 << 16)),
    _Sign("dtls", UDP, b"\x16\xfe\xff\0\0|\x16\xfe\xfd\0\0"),
]

NAMES = ["", "greeting", "dns", *(sign.service for sign in _SIGNS if sign.service != "greeting")]
UNKNOWN, GREETING, DNS, HTTP, SSL, SSH, FTP = map(NAMES.index, ["", "greeting", "dns", "http", "ssl", "ssh", "ftp"])


def _row(sign: _Sign, opening: bytes) -> tuple[int, ...]:
    masks = bytes(0 if byte == _ANY else 255 for byte in opening)
    mask, value = (int.from_bytes(part.ljust(8, b"\0"), signed=True) for part in (masks, opening))
    least, most = max(sign.sizes[0], sign.offset + len(opening)), sign.sizes[1]
    service, after = NAMES.index(sign.service), NAMES.index(sign.after)
    return sign.protocol, sign.offset, least, most, mask, value & mask, after, service


_TABLE = np.array([_row(sign, opening) for sign in _SIGNS for opening in sign.openings.split(b"|")])


@subroutine
def recognise(data: Bytes, packet: Row, known: int) -> int:
    """The service that a payload shows, or else the one ``known`` so far."""
    at, end = np.int64(packet["at"]), np.int64(packet["at"] + packet["length"])
    # Over TCP a length comes first, though some clients send that in a segment of its own.
    if is_dns(data, at, end) or (packet["protocol"] == TCP and is_dns(data, at + 2, end)):
        return DNS
    opening = _eight_bytes(data, at, end)
    for row in range(len(_TABLE)):
        protocol, offset, least, most = _TABLE[row, 0], _TABLE[row, 1], _TABLE[row, 2], _TABLE[row, 3]
        if protocol == packet["protocol"] and least <= packet["payload"] <= most:
            mask, value, after = _TABLE[row, 4], _TABLE[row, 5], _TABLE[row, 6]
            seen = _eight_bytes(data, at + offset, end) if offset else opening
            if seen & mask == value and (not after or after == known):
                return _TABLE[row, 7]
    return known


@subroutine
def _eight_bytes(data: Bytes, at: int, end: int) -> int:
    value = 0
    for index in range(at, at + 8):
        value = value << 8 | (data[index] if index < end else 0)
    return value
