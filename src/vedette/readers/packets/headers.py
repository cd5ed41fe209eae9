"""From a frame to its endpoints and payload: link layers, tags, IP, tunnels and transports."""

import secrets

import numpy as np

from vedette.jit import checked_kernel, subroutine
from vedette.readers.packets.layouts import (
    DAMAGED,
    FRAGMENT,
    ICMP,
    ICMP6,
    NOT_IP,
    SCTP,
    TCP,
    UDP,
    UNKNOWN_LINK,
    USABLE,
    Bytes,
    Row,
    Rows,
)
from vedette.readers.packets.octets import MAPPED, mix, number
from vedette.readers.packets.ports import ICMP_PARTNERS

#: Tags, extension headers and tunnels that are followed in one packet.
MOST_LAYERS = 16
#: The link type of a reassembled datagram, which begins after its IP header.
REASSEMBLED = 0xFFFF
#: Keeps the flow table's hash unknown to whoever made the traffic.
SEED = secrets.randbits(63)

# Layers go by their EtherType. Those that have none are negative.
_IPV4, _IPV6, _ETHERNET, _MPLS, _PPPOE = 0x0800, 0x86DD, 0x6558, 0x8847, 0x8864
_VLANS, _ERSPAN_2, _ERSPAN_3 = (0x8100, 0x88A8, 0x9100), 0x88BE, 0x22EB
_ANY_IP, _NOTHING, _CUT_OFF, _UNKNOWN = -1, -2, -3, -4
_IP_IN_IP, _IPV6_IN_IP, _FRAGMENT_HEADER, _GRE, _AUTHENTICATION = 4, 41, 44, 47, 51
_OPTION_HEADERS = (0, 43, 60)
_VXLAN_PORTS, _GENEVE_PORT = (4789, 8472), 6081
_COOKED_ETHERNET = 1


@checked_kernel
def decode(data: Bytes, packets: Rows, seed: int) -> None:
    """Fill in each packet from its innermost IP header. A tunnel with no IP inside is a flow itself."""
    for index in range(len(packets)):
        packet = packets[index]
        if packet["fate"] != USABLE:
            continue
        at, end = np.int64(packet["at"]), np.int64(packet["at"] + packet["length"])
        if packet["link"] == REASSEMBLED:
            layer, at = _transport(data, at, end, packet)
        else:
            layer, at = _link(data, at, end, packet)
        for _ in range(MOST_LAYERS):
            layer, at = _past_tags(data, layer, at, end, packet)
            if layer not in (_IPV4, _IPV6, _ANY_IP):
                break
            at, end = _ip(data, at, end, packet)
            if at < 0 or packet["fate"] == FRAGMENT:
                layer = _CUT_OFF if at < 0 else _NOTHING
                break
            layer, at = _transport(data, at, end, packet)
        if packet["fate"] == NOT_IP and layer <= _CUT_OFF:
            packet["fate"] = DAMAGED if layer == _CUT_OFF else UNKNOWN_LINK
        packet["key"] = flow_key(packet, seed)


@subroutine
def flow_key(packet: Row, seed: int) -> int:
    """A hash of the endpoints that is the same in both directions."""
    ours = mix(mix(mix(seed, packet["src_high"]), packet["src_low"]), np.int64(packet["src_port"]))
    theirs = mix(mix(mix(seed, packet["dst_high"]), packet["dst_low"]), np.int64(packet["dst_port"]))
    return mix(ours + theirs, np.int64(packet["protocol"]))


@subroutine
def _link(data: Bytes, at: int, end: int, packet: Row) -> tuple[int, int]:
    """The layer that the link type announces, and where it begins."""
    link = packet["link"]
    packet["fate"], packet["mac"] = NOT_IP, 0
    if link == 1:
        return _ETHERNET, at
    if link in (12, 14, 101, 228, 229):
        return _ANY_IP, at
    if link in (0, 108):  # loopback
        return _ANY_IP, at + 4
    if link not in (9, 50, 104, 113, 117, 276):
        return _UNKNOWN, at
    if at + 20 > end:
        return _CUT_OFF if link in (113, 276) else _NOTHING, at
    if link == 117:  # OpenBSD's firewall log, whose header states its own length
        return _ANY_IP, at + (number(data, at, 1) + 3 & ~3)
    if link == 104 or (link == 50 and data[at] != 0xFF):  # Cisco's HDLC
        return number(data, at + 2, 2), at + 4
    if link in (9, 50):  # PPP, with or without its address and control bytes
        at += 2 * (data[at] == 0xFF)
        return _ANY_IP if number(data, at, 2) in (0x21, 0x57) else _NOTHING, at + 2
    layer, device, mac, length = (14, 2, 6, 16) if link == 113 else (0, 8, 12, 20)  # Linux cooked, v1 or v2
    if number(data, at + device, 2) == _COOKED_ETHERNET:
        packet["mac"] = number(data, at + mac, 6)
    return number(data, at + layer, 2), at + length


@subroutine
def _past_tags(data: Bytes, layer: int, at: int, end: int, packet: Row) -> tuple[int, int]:
    for _ in range(MOST_LAYERS):
        is_tag = layer in _VLANS or layer == _MPLS
        length = 14 if layer == _ETHERNET else 8 if layer == _PPPOE else 4 if is_tag else 0
        if not length:
            break
        if at + length > end:
            return _CUT_OFF, at
        last = number(data, at + length - 2, 2)
        at += length
        if layer == _ETHERNET:
            packet["mac"] = number(data, at - 8, 6)
        if layer == _PPPOE:
            layer = _ANY_IP if last in (0x21, 0x57) else _NOTHING
        elif layer != _MPLS:
            layer = last
        elif last & 0x100:  # the last label; a pseudowire follows it with a control word of zero
            layer, at = (_ETHERNET, at + 4) if at < end and data[at] < 16 else (_ANY_IP, at)
    return layer, at


@subroutine
def _ip(data: Bytes, at: int, end: int, packet: Row) -> tuple[int, int]:
    """Where the IP payload begins and ends; -1 for a header that makes no sense, which changes nothing.

    A fragment's ``seq`` is its datagram's identifier, ``side`` its offset, and ``flags`` whether more follow.
    """
    version = data[at] >> 4 if at + 20 <= end else 0
    offset = more = name = 0
    if version == 4:
        # A card that segments for its host leaves the length at zero.
        size, start = number(data, at + 2, 2) or end - at, at + 4 * (data[at] & 15)
        if start < at + 20 or start > min(end, at + size):
            return -1, end
        protocol, name, place = np.int64(data[at + 9]), number(data, at + 4, 2), number(data, at + 6, 2)
        offset, more = (place & 0x1FFF) * 8, place >> 13 & 1
        packet["src_high"], packet["src_low"] = 0, MAPPED | number(data, at + 12, 4)
        packet["dst_high"], packet["dst_low"] = 0, MAPPED | number(data, at + 16, 4)
    elif version == 6 and at + 40 <= end:
        protocol, start, size = np.int64(data[at + 6]), at + 40, 40 + number(data, at + 4, 2)
        size = end - at if size == 40 and protocol == TCP else size
        for _ in range(MOST_LAYERS):
            if offset or more or not (protocol in _OPTION_HEADERS or protocol == _FRAGMENT_HEADER):
                break
            if start + 8 > end:
                return -1, end
            if protocol == _FRAGMENT_HEADER:
                place, name = number(data, start + 2, 2), number(data, start + 4, 4)
                offset, more = place & 0xFFF8, place & 1
            length = 8 if protocol == _FRAGMENT_HEADER else 8 + 8 * data[start + 1]
            protocol, start = np.int64(data[start]), start + length
        if start > min(end, at + size):
            return -1, end
        packet["src_high"], packet["src_low"] = number(data, at + 8, 8), number(data, at + 16, 8)
        packet["dst_high"], packet["dst_low"] = number(data, at + 24, 8), number(data, at + 32, 8)
    else:
        return -1, end
    end = min(end, at + size)
    packet["protocol"], packet["size"], packet["payload"] = protocol, size, at + size - start
    packet["at"], packet["length"], packet["src_port"], packet["dst_port"] = start, end - start, 0, 0
    packet["fate"] = FRAGMENT if offset or more else USABLE
    packet["seq"], packet["side"], packet["flags"] = name, offset, more
    return start, end


@subroutine
def _transport(data: Bytes, at: int, end: int, packet: Row) -> tuple[int, int]:
    """Read the ports and find the payload. Returns the layer inside, if this is a tunnel."""
    start, protocol = at, packet["protocol"]
    if protocol == _AUTHENTICATION and at + 8 <= end:
        packet["protocol"] = protocol = data[at]
        at += 8 + 4 * data[at + 1]
    if protocol in (_IP_IN_IP, _IPV6_IN_IP):
        return _ANY_IP, at
    if protocol == _GRE:
        return _gre(data, at, end)
    if protocol not in (TCP, UDP, SCTP, ICMP, ICMP6):
        return _NOTHING, at
    length = 4 * (data[at + 12] >> 4) if protocol == TCP and at + 14 <= end else 8 if protocol == UDP else 4
    if at + 4 > end or at + length > start + packet["payload"] or (protocol == TCP and length < 20):
        packet["fate"] = DAMAGED
        return _NOTHING, at
    if protocol in (ICMP, ICMP6):
        partner = ICMP_PARTNERS[np.int64(protocol == ICMP6), data[at]]
        packet["src_port"], packet["dst_port"] = data[at], partner if partner >= 0 else data[at + 1]
    else:
        packet["src_port"], packet["dst_port"] = number(data, at, 2), number(data, at + 2, 2)
    if protocol == TCP:
        packet["seq"], packet["flags"] = number(data, at + 4, 4), data[at + 13]
    at += length
    packet["at"], packet["length"] = min(at, end), max(end - at, 0)
    packet["payload"] -= at - start
    if protocol == UDP and at + 8 <= end:
        if packet["dst_port"] in _VXLAN_PORTS and data[at] & 8:
            return _ETHERNET, at + 8
        if packet["dst_port"] == _GENEVE_PORT and data[at] < 64:
            return number(data, at + 2, 2), at + 8 + 4 * data[at]
    return _NOTHING, at


@subroutine
def _gre(data: Bytes, at: int, end: int) -> tuple[int, int]:
    if at + 4 > end or data[at + 1] & 7:
        return _NOTHING, at
    flags, layer = number(data, at, 1), number(data, at + 2, 2)
    is_numbered = flags >> 4 & 1
    at += 4 * (1 + (flags >> 7) + (flags >> 5 & 1) + is_numbered)
    if layer == _ERSPAN_2:  # type I has neither a sequence number nor a header
        return _ETHERNET, at + 8 * is_numbered
    if layer == _ERSPAN_3 and at + 12 <= end:
        return _ETHERNET, at + 12 + 8 * (data[at + 11] & 1)
    return layer, at
