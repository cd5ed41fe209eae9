"""Putting fragmented IP datagrams together. As in Zeek, a whole datagram then counts as one packet."""

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from vedette.readers.packets.headers import REASSEMBLED, SEED, decode
from vedette.readers.packets.layouts import FRAGMENT, SECOND, USABLE, Bytes, Rows

#: Past either limit, the datagram that has waited longest is given up.
MOST_FRAGMENTS = 1 << 16
MOST_WAIT = 60 * SECOND
_MOST_DATAGRAM_BYTES = 1 << 16
_FIELDS = ["key", "seq", "time", "file", "side", "flags", "payload", "at", "length"]


@dataclass(slots=True)
class _Datagram:
    time: int
    #: The offset, captured bytes and file of each fragment.
    pieces: list[tuple[int, bytes, int]] = field(default_factory=list)
    #: One bit for each unit of eight bytes that has arrived.
    covered: int = 0
    size: int = 0

    def add(self, offset: int, size: int, has_more: int, content: bytes, file: int) -> bool:
        """Take a fragment, and say whether that completes the datagram."""
        self.pieces.append((offset, content, file))
        self.covered |= (1 << (size + 7) // 8) - 1 << offset // 8
        self.size = self.size if has_more else offset + size
        whole = (1 << (self.size + 7) // 8) - 1
        return self.size > 0 and self.covered & whole == whole

    def content(self) -> bytes:
        """As much as was captured without a gap. Of overlapping fragments, the lower one counts."""
        whole = bytearray()
        for offset, content, _ in sorted(self.pieces):
            if offset <= len(whole):
                whole += content[len(whole) - offset :]
        return bytes(whole[: min(self.size, _MOST_DATAGRAM_BYTES)])


class Fragments:
    """The fragments that wait for the rest of their datagram."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[tuple[int, int], _Datagram] = OrderedDict()
        self._count = 0
        #: How many fragments were given up, by file.
        self.lost: dict[int, int] = {}

    def reassemble(self, data: Bytes, packets: Rows) -> Bytes:
        """Turn each fragment that completes a datagram into that datagram, which is appended to the data."""
        rows = np.flatnonzero(packets["fate"] == FRAGMENT)
        finished, contents = [], []
        for row, fields in zip(rows.tolist(), packets[_FIELDS][rows].tolist(), strict=True):
            key, name, time, file, offset, has_more, size, at, length = fields
            self._expire(time)
            datagram = self._waiting.setdefault((key, name), _Datagram(time))
            self._count += 1
            if datagram.add(offset, size, has_more, data[at : at + length].tobytes(), file):
                self._count -= len(self._waiting.pop((key, name)).pieces)
                finished.append((row, datagram.size))
                contents.append(datagram.content())
        if not finished:
            return data
        rows, sizes = np.array(finished).T
        whole, lengths = packets[rows], np.array([len(content) for content in contents])
        whole["size"] += sizes - whole["payload"]
        whole["at"], whole["length"] = len(data) + lengths.cumsum() - lengths, lengths
        whole["payload"], whole["link"], whole["fate"] = sizes, REASSEMBLED, USABLE
        data = np.concatenate([data, np.frombuffer(b"".join(contents), np.uint8)])
        decode(data, whole, SEED)
        packets[rows] = whole
        return data

    def give_up(self) -> None:
        while self._waiting:
            self._drop_oldest()

    def _expire(self, time: int) -> None:
        while self._waiting and (
            self._count >= MOST_FRAGMENTS or abs(time - next(iter(self._waiting.values())).time) > MOST_WAIT
        ):
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        for *_, file in self._waiting.popitem(last=False)[1].pieces:
            self.lost[file] = self.lost.get(file, 0) + 1
            self._count -= 1
