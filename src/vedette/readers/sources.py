"""The files to read: finding them, opening them, and keeping the account of each."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO

from vedette.readers.compression import DAMAGED, decompressed

HEAD_BYTES = 1 << 16
Unwrap = Callable[[IO[bytes]], IO[bytes]]


@dataclass
class Account:
    """What became of the records of one file. Those not counted otherwise were used."""

    format: str | None = None
    records: int = 0
    duplicate: int = 0
    skipped: int = 0
    rejected: int = 0
    events: int = 0
    #: The kinds of event that stand for one record each, so that a duplicate event is a duplicate record.
    kinds: set[str] = field(default_factory=set)
    #: Anything the user should know about how the file was read: a cut-off end, an assumed zone or year.
    notes: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Source:
    """One file, wherever it lies. ``size`` is that of the stored, possibly compressed, bytes."""

    name: str
    opener: Callable[[], io.BufferedReader]
    size: int
    modified: float | None = None
    #: Added to each record's number, where this source is only the later part of a file.
    offset: int = 0
    #: Whether another source holds all of this one.
    is_copy: bool = False
    #: Turns the stored content into one record on each line, where it is an array, an export or the like.
    unwrap: Unwrap | None = None
    #: Days on which the other files of the run have events, for a format that does not write the year.
    nearby: Sequence[date] = ()
    account: Account = field(default_factory=Account)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed content."""
        with self.opener() as file:
            stream = decompressed(file)
            yield self.unwrap(stream) if self.unwrap else stream

    def read(self, stream: IO[bytes], count: int) -> bytes:
        """Up to ``count`` bytes of ``stream``. Damage ends the content early, with a note."""
        parts = []
        try:
            # A decompressor drops what it has gathered when it fails, so gather outside it.
            while count and (part := stream.read1(count)):  # type: ignore[attr-defined]
                parts.append(part)
                count -= len(part)
        except DAMAGED:
            self.account.notes.add("cut off or damaged: read up to the damage")
        return b"".join(parts)

    def head(self) -> bytes:
        """The first bytes, by which the format is recognised."""
        with self.open() as stream:
            return self.read(stream, HEAD_BYTES)


def find_sources(paths: Iterable[str | Path]) -> list[Source]:
    """Every file in and under ``paths``, once each, in the order of their names."""
    seen: set[tuple[int, int]] = set()
    return [source for path in paths for source in _walk(Path(path), seen, named=True)]


def _walk(path: Path, seen: set[tuple[int, int]], named: bool = False) -> Iterator[Source]:
    if not named and not path.exists():  # a dangling link, or a link to itself
        return
    status = path.stat()
    if (status.st_dev, status.st_ino) in seen:
        return
    seen.add((status.st_dev, status.st_ino))
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _walk(child, seen)
    elif path.is_file():
        name = os.fsencode(path).decode(errors="backslashreplace")
        yield Source(name, partial(open, path, "rb"), status.st_size, status.st_mtime)
