"""Seeing through compression, by content. Every reader gets its bytes from here."""

import bz2
import io
import lzma
import zlib
from typing import IO, cast

from isal import igzip, isal_zlib

#: What reading raises when a compressed stream is cut off or damaged.
DAMAGED: tuple[type[Exception], ...] = (EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, OSError)


def decompressed(file: io.BufferedReader) -> IO[bytes]:
    """The content of ``file``, whether it is plain, gzip, bzip2, xz or Zstandard."""
    magic = file.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file))
    if magic.startswith(b"BZh"):
        return bz2.BZ2File(file)
    if magic.startswith(b"\xfd7zXZ\x00"):
        return lzma.LZMAFile(file)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        import zstandard

        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    return file
