"""What port numbers say about a flow's direction and patience, after Zeek's defaults, and ICMP's stand-ins."""

import numpy as np

_TCP_SERVERS = [21, 22, 25, 53, 80, 81, 88, 135, 139, 389, 443, 445, 502, 563, 585, 587, 614, 631, 636, 989]
_TCP_SERVERS += [990, 992, 993, 995, 1080, 1434, 1883, 2811, 3128, 3268, 3306, 3389, 5222, 5223, 5269, 5432]
_TCP_SERVERS += [6379, 6666, 6667, 6668, 6669, 8000, 8080, 8888, 20000, 143]
_UDP_SERVERS = [53, 67, 88, 123, 137, 161, 162, 389, 443, 514, 1812, 2123, 2152, 3389, 3544, 4011, 4789]
_UDP_SERVERS += [5060, 5072, 5353, 5355, 6081, 20000]

#: By whether the protocol is UDP, then by port. Consulted only where a flow's opening was not seen.
IS_SERVER_PORT = np.zeros((2, 1 << 16), np.bool_)
IS_SERVER_PORT[0, _TCP_SERVERS] = IS_SERVER_PORT[1, _UDP_SERVERS] = True

#: People leave these sessions idle: FTP, SSH, Telnet and rlogin.
INTERACTIVE_PORTS = (21, 22, 23, 513)

#: By whether it is ICMPv6, then by type: the reply to a request, the request to a reply, or else -1.
ICMP_PARTNERS = np.full((2, 256), -1)
for _row, _pairs in enumerate(
    [
        [(8, 0), (10, 9), (13, 14), (15, 16), (17, 18)],
        [(128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)],
    ]
):
    for _request, _reply in _pairs:
        ICMP_PARTNERS[_row, [_request, _reply]] = _reply, _request

#: The names of IP protocols. The others go by their number.
PROTOCOLS = {1: "icmp", 2: "igmp", 6: "tcp", 17: "udp", 46: "rsvp", 47: "gre", 50: "esp", 58: "icmp"}
PROTOCOLS |= {89: "ospf", 103: "pim", 112: "vrrp", 132: "sctp"}
