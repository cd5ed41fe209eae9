"""Small captures, built by hand."""

import struct
from ipaddress import ip_address

import dpkt

CLIENT, SERVER = "10.0.0.5", "192.0.2.9"
START = 1_700_000_000
MACS = bytes.fromhex("020000000001 02000000aa05")


def ip(protocol, body, src=CLIENT, dst=SERVER, fragment=0):
    addresses = ip_address(src).packed + ip_address(dst).packed
    if ":" in src:
        return struct.pack("!IHBB", 6 << 28, len(body), protocol, 64) + addresses + body
    return struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(body), 7, fragment, 64, protocol, 0) + addresses + body


def ethernet(packet, tags=b""):
    return MACS + tags + (b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00") + packet


def udp(payload, sport=40000, dport=53):
    return struct.pack("!HHHH", sport, dport, 8 + len(payload), 0) + payload


def segment(flags, seq=0, payload=b"", port=80):
    """A frame from the client or, with the flags in lower case, from the server."""
    bits = sum({"F": 1, "S": 2, "R": 4, "A": 16}[flag] for flag in flags.upper())
    ports, hosts = ((40000, port), (CLIENT, SERVER)) if flags.isupper() else ((port, 40000), (SERVER, CLIENT))
    # Close to the wrap of the sequence numbers, which every stream so crosses.
    header = struct.pack("!HHIIBBHHH", *ports, (seq - 9) % 2**32, 0, 0x50, bits, 1000, 0, 0)
    return ethernet(ip(6, header + payload, *hosts))


def conversation(*turns, size=1400, port=80):
    """A whole connection in which client and server speak in turn, in segments of ``size``."""
    frames, seqs = [segment("S", port=port), segment("sa", port=port)], [1, 1]
    for turn, text in enumerate(turns):
        for at in range(0, len(text), size):
            frames.append(segment("Aa"[turn % 2], seqs[turn % 2] + at, text[at : at + size], port))
        seqs[turn % 2] += len(text)
    return [*frames, segment("FA", seqs[0], port=port), segment("fa", seqs[1], port=port)]


def question(name="www.example.org"):
    return bytes(dpkt.dns.DNS(id=9, qd=[dpkt.dns.DNS.Q(name=name)]))


def answer(*records):
    header = struct.pack("!6H", 9, 0x8180, 1, len(records), 0, 0)
    parts = (struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(data)) + data for kind, data in records)
    return header + question()[12:] + b"".join(parts)


def vector(content, width=2):
    return len(content).to_bytes(width) + content


def client_hello(record_size=1 << 14):
    """The worked example of the JA4 specification, with GREASE."""
    ciphers = bytes.fromhex("0a0a130113021303c02bc02fc02cc030cca9cca8c013c014009c009d002f0035")
    extensions = dict.fromkeys([0x1A1A, 27, 0, 51, 16, 0x4469, 23, 45, 13, 5, 35, 18, 43, 0xFF01, 11, 10, 21], b"")
    extensions[0] = vector(b"\0" + vector(b"Shop.Example.org"))
    extensions[16] = vector(b"\x02h2\x08http/1.1")
    extensions[13] = vector(bytes.fromhex("04030804040105030805050108060601"))
    extensions[43] = vector(bytes.fromhex("2a2a03040303"), 1)
    body = b"\3\3" + bytes(33) + vector(ciphers) + b"\1\0"
    body += vector(b"".join(code.to_bytes(2) + vector(value) for code, value in extensions.items()))
    hello = b"\1" + vector(body, 3)
    return b"".join(b"\x16\3\1" + vector(hello[at : at + record_size]) for at in range(0, len(hello), record_size))


SERVER_HELLO = b"\x16\3\3" + vector(b"\2" + vector(b"\3\3" + bytes(33) + b"\x13\1\0" + vector(b"\0\x2b\0\2\3\4"), 3))


def pcap(frames, link=1, order="<", ticks=10**6, first=0, step=0.25, snap=1 << 18):
    """Frame ``n`` is captured ``(first + n) * step`` seconds after ``START``."""
    parts = [struct.pack(f"{order}IHHiIII", 0xA1B2C3D4 if ticks == 10**6 else 0xA1B23C4D, 2, 4, 0, 0, snap, link)]
    for number, frame in enumerate(frames, first):
        seconds, fraction = divmod(round(number * step * ticks), ticks)
        parts += [struct.pack(f"{order}4I", START + seconds, fraction, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def pcapng(packets, interfaces=((1, 6, 0),), order="<"):
    """Interfaces are (link type, if_tsresol, if_tsoffset), and packets (interface, ticks, frame)."""
    parts = [block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)]
    for link, resolution, offset in interfaces:
        body = struct.pack(f"{order}HHI HHB3x HHq", link, 0, 0, 9, 1, resolution, 14, 8, offset)
        parts += [block(1, body, order), block(5, bytes(12), order)]
    for interface, ticks, frame in packets:
        header = struct.pack(f"{order}5I", interface, *divmod(ticks, 2**32), len(frame), len(frame))
        parts.append(block(6, header + frame, order))
    return b"".join(parts)
