"""The state of each side of a TCP connection, and the ``conn_state`` that Zeek would give the two."""

from itertools import product

import numpy as np

from vedette.jit import subroutine
from vedette.readers.packets.layouts import Row

FIN, SYN, RST, ACK = 1, 2, 4, 16
SILENT, SYN_SENT, SYN_ACK_SENT, PARTIAL, ESTABLISHED, CLOSED, RESET = _SIDE_STATES = range(7)


@subroutine
def advance(flow: Row, sender: Row, peer: Row, side: int, packet: Row) -> None:
    """Move the connection on by one segment, and unwrap the segment's sequence number."""
    flags, is_origin = packet["flags"], side == flow["origin"]
    seq = packet["seq"] + (flags & SYN > 0)
    if sender["state"] == SILENT:
        sender["start"] = sender["reach"] = sender["position"] = seq
    packet["seq"] = seq = sender["reach"] + np.int32(seq - sender["reach"])
    if packet["payload"] and not flags & RST:
        sender["reach"] = max(sender["reach"], seq + packet["payload"])

    if sender["state"] == SILENT and flags & SYN:
        flow["saw_syn"] |= not flags & ACK
        if peer["state"] == SYN_ACK_SENT and not flags & ACK:  # the handshake was captured out of order
            flow["origin"], peer["state"], sender["state"] = side, ESTABLISHED, ESTABLISHED
        elif is_origin and peer["state"] != ESTABLISHED:
            sender["state"] = SYN_ACK_SENT if flags & ACK else SYN_SENT
        else:
            sender["state"] = ESTABLISHED
            if peer["state"] == SYN_SENT:
                peer["state"] = ESTABLISHED
    elif sender["state"] == SILENT:
        if flags & ACK and peer["state"] == ESTABLISHED:
            sender["state"] = ESTABLISHED
        elif is_origin or packet["payload"] or peer["state"] != SYN_SENT:
            sender["state"] = PARTIAL
    sender["sent_fin"] |= flags & FIN
    if sender["sent_fin"] and peer["sent_fin"]:  # a reset during the farewell does not count
        sender["state"] = peer["state"] = CLOSED
    elif flags & RST:
        sender["state"] = RESET
    elif flags & FIN and sender["state"] != RESET:
        sender["state"] = CLOSED


@subroutine
def is_over(one: Row, other: Row) -> bool:
    return max(one["state"], other["state"]) == RESET or min(one["state"], other["state"]) == CLOSED


@subroutine
def is_reuse(sender: Row, peer: Row, packet: Row) -> bool:
    """Whether this segment opens a new connection on the ports of an earlier one."""
    if packet["flags"] & (SYN | ACK) != SYN:
        return False
    is_repeat = sender["state"] == SILENT or np.int32(packet["seq"] + 1 - sender["start"]) == 0
    return is_over(sender, peer) or not is_repeat


def _connection_state(origin: int, responder: int, has_data: int, saw_syn: int) -> str:
    unheard = (SILENT, PARTIAL)
    if responder == RESET:
        if origin in (SYN_SENT, SYN_ACK_SENT) or (origin == RESET and not has_data):
            return "REJ"
        return "RSTRH" if origin in unheard else "RSTR"
    if origin == RESET:
        return "RSTO" if responder not in unheard else "RSTOS0" if saw_syn else "OTH"
    if origin == CLOSED:
        return "SF" if responder == CLOSED else "SH" if responder in unheard else "S2"
    if responder == CLOSED:
        return "SHR" if origin in unheard else "S3"
    return {(SYN_SENT, SILENT): "S0", (ESTABLISHED, ESTABLISHED): "S1"}.get((origin, responder), "OTH")


#: The states of the originator and the responder, whether data was sent, and whether a SYN was seen.
STATE_AXES = (len(_SIDE_STATES), len(_SIDE_STATES), 2, 2)
#: The connection's state for each combination of those, in row-major order.
STATES = [_connection_state(*case) for case in product(*map(range, STATE_AXES))]
