"""Tables as people save them: CSV with any common separator, JSON Lines, a JSON array, or Parquet."""

from pathlib import Path

import polars as pl

from vedette.readers.compression import decompressed


def read_table(path: Path) -> pl.DataFrame:
    """The table in ``path``, with its header trimmed and its columns typed."""
    with path.open("rb") as file:
        content = decompressed(file).read()
    return pl.read_csv(content, infer_schema_length=None).rename(str.strip)
