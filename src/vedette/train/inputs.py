"""What `train`, `classify` and `evaluate` read: frames, tables, and labelled logs."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from vedette.model.errors import VedetteError
from vedette.readers.tables import read_table
from vedette.train.cells import require_columns

Table = pl.DataFrame | str | PathLike[str]


def read_rows(tables: Table | Sequence[Table]) -> tuple[pl.DataFrame, str]:
    """The rows of all tables under the first one's column names, and what to call them in a message."""
    given = [tables] if isinstance(tables, pl.DataFrame | str | PathLike) else tables
    names = ["the table" if isinstance(table, pl.DataFrame) else str(table) for table in given]
    frames = [table if isinstance(table, pl.DataFrame) else read_table(Path(table)) for table in given]
    if not any(frame.height for frame in frames):
        raise VedetteError(f"{', '.join(names)}: has no rows")
    alike = [
        pl.DataFrame(require_columns(frame, frames[0].columns, name)) for frame, name in zip(frames, names, strict=True)
    ]
    return pl.concat(alike, how="vertical_relaxed"), ", ".join(names)
