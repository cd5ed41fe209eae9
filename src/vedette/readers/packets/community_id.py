"""Community ID, version 1 (Corelight): the name that Zeek, Suricata and others give to one flow's endpoints."""

import base64
import hashlib
import struct
from ipaddress import ip_address

from vedette.readers.packets.layouts import ICMP, ICMP6
from vedette.readers.packets.ports import ICMP_PARTNERS, PROTOCOLS

_NUMBERS = {name: number for number, name in PROTOCOLS.items()}


def community_id(
    protocol: str | int, src_ip: str, src_port: int | None, dst_ip: str, dst_port: int | None, seed: int = 0
) -> str:
    """The ID of a flow. For ICMP, give the type and code as ports; for a protocol without ports, None.

    >>> community_id("tcp", "128.232.110.120", 34855, "66.35.250.204", 80)
    '1:LQU9qZlK+B5F3KDmev6m5PMibrg='
    """
    source, destination = ip_address(src_ip).packed, ip_address(dst_ip).packed
    if protocol == "icmp":
        protocol = ICMP if len(source) == 4 else ICMP6
    number, is_two_way = int(_NUMBERS.get(str(protocol), protocol)), True
    if number in (ICMP, ICMP6) and src_port is not None:
        partner = int(ICMP_PARTNERS[int(number == ICMP6), src_port])
        is_two_way = partner >= 0
        dst_port = partner if is_two_way else dst_port
    ends = [(source, src_port or 0), (destination, dst_port or 0)]
    (first, first_port), (second, second_port) = sorted(ends) if is_two_way else ends
    ports = b"" if src_port is None else struct.pack("!HH", first_port, second_port)
    digest = hashlib.sha1(struct.pack("!H", seed) + first + second + bytes([number, 0]) + ports).digest()
    return "1:" + base64.b64encode(digest).decode()
