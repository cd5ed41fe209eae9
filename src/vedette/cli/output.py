"""How every command prints: results to stdout in the chosen format, remarks to stderr."""

import json
import sys
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any

import polars as pl
import typer

from vedette.model.text import printable

_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"
_TABLE_ROWS = 1000
_BATCH_ROWS = 100_000


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]


def command_app(**settings: Any) -> typer.Typer:
    """The ``app`` of a command module, in the same plain style as all the others."""
    return typer.Typer(add_completion=False, rich_markup_mode=None, **settings)


def remark(message: str) -> None:
    """Tell the user something that is not part of the result."""
    print(printable(message), file=sys.stderr)


def emit(rows: pl.DataFrame, form: Format, header: bool = True) -> None:
    """Print a result. Text from logs stays text, in a terminal and in a spreadsheet."""
    if form == Format.TABLE:
        _print_table(rows)
        return
    rows = rows.with_columns(pl.col(pl.Datetime(time_zone="UTC")).dt.to_string(_ISO_TIME))
    for offset in range(0, rows.height or 1, _BATCH_ROWS):
        part = rows.slice(offset, _BATCH_ROWS)
        if form == Format.JSONL:
            sys.stdout.write(part.write_ndjson())
        else:
            sys.stdout.write(_flat(part).write_csv(include_header=header and offset == 0))


def _flat(rows: pl.DataFrame) -> pl.DataFrame:
    """Nested columns as JSON; text without control characters, and never a spreadsheet formula."""
    rows = rows.with_columns(
        pl.Series(name, [json.dumps(value, default=str) for value in rows[name].to_list()], pl.String)
        for name, dtype in rows.schema.items()
        if dtype.is_nested()
    ).cast({pl.Categorical: pl.String})
    rows = rows.with_columns(_inert(rows[name]) for name, dtype in rows.schema.items() if dtype == pl.String)
    return rows.rename(dict(zip(rows.columns, _inert(pl.Series(rows.columns)), strict=True)))


def _inert(column: pl.Series) -> pl.Series:
    unusual = column.filter(column.str.contains("[^ -~]")).unique()
    return column.replace(unusual, [printable(text) for text in unusual]).str.replace(r"^\s*[=+\-@]", "'$0")


def _print_table(rows: pl.DataFrame) -> None:
    """Columns as wide as their content, so that no address or name is ever cut."""
    shown = rows.head(_TABLE_ROWS)
    columns = []
    for name, dtype in shown.schema.items():
        cells = [printable(name), *(_cell(value) for value in shown[name].to_list())]
        pad = str.rjust if dtype.is_numeric() else str.ljust
        width = min(max(map(len, cells)), 60)
        columns.append([pad(cell, width) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
    if rows.height > shown.height:
        remark(f"{rows.height - shown.height:,} more rows: --format csv or jsonl prints them all")


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case date():
            return value.isoformat()
        case list():
            return ", ".join(map(_cell, value))
    return printable(str(value))
