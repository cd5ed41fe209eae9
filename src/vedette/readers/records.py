"""Blocks parsed into typed records. A damaged line costs that line only.

Both parsers try the whole block strictly, which is fast, and look at single lines only if that fails. They
return ``file``, ``record`` and the wanted columns for each line that is not blank; in a damaged line the wanted
columns are all null.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from vedette.readers.blocks import Block

Types = Mapping[str, Any]


def delimited_records(
    block: Block,
    names: Sequence[str],
    types: Types,
    separator: str,
    unset: str = "",
    quote: str | None = None,
) -> pl.DataFrame:
    """The columns in ``types`` of lines whose fields are called ``names``. Absent columns are null."""
    present = {name: dtype for name, dtype in types.items() if name in names}

    def parse(data: bytes, dtypes: Types) -> pl.DataFrame:
        # The last field stays as it is written, so that it is null only where a line stops short.
        last = pl.col(names[-1])
        return (
            pl.scan_csv(
                data,
                has_header=False,
                separator=separator,
                quote_char=quote,
                schema={name: dtypes.get(name, pl.String) for name in names[:-1]} | {names[-1]: pl.String},
                null_values=dict.fromkeys(names[:-1], unset),
                encoding="utf8-lossy",
            )
            .with_columns(whole=last.is_not_null(), **{names[-1]: last.replace(unset, None)})
            .select(*present, "whole")
            .collect()
            .cast(dict(dtypes))  # type: ignore[arg-type]
        )

    absent = [pl.lit(None, dtype).alias(name) for name, dtype in types.items() if name not in present]
    origins = block.origins()
    with suppress(PolarsError):
        records = parse(block.data, present)
        if records.height == origins.height and (
            records["whole"].all() or _complete(block, names, separator)
        ):
            return origins.hstack(records.drop("whole")).with_columns(absent)

    lines = block.lines().filter(pl.col("line").str.strip_chars(f' "{separator}') != "")
    line = pl.col("line")
    unquoted = line.str.replace_all(f"{quote}[^{quote}]*{quote}", "") if quote else line
    whole = unquoted.str.count_matches(separator, literal=True) == len(names) - 1
    if quote:
        whole &= ~unquoted.str.contains(quote, literal=True)
    text = _text(lines, pl.when(whole).then(line).otherwise(pl.lit(separator * (len(names) - 1))))
    return _typed(lines, parse(text, {}) if text else None, present).with_columns(absent)


def _complete(block: Block, names: Sequence[str], separator: str) -> bool:
    """Whether every line has all its fields, although the last is empty in some."""
    return block.data.count(separator.encode()) == (len(names) - 1) * sum(span[2] for span in block.spans)


def json_records(block: Block, types: Types) -> pl.DataFrame:
    """The keys in ``types`` of one JSON object per line. A string column takes any value, as its JSON text."""
    origins = block.origins()
    with suppress(PolarsError):
        records = pl.read_ndjson(block.data, schema=dict(types))
        if records.height == origins.height:
            return origins.hstack(records)

    lines = block.lines()
    line = pl.col("line").str.strip_chars()
    whole = line.str.starts_with("{") & line.str.json_path_match("$").is_not_null()
    text = _text(lines, pl.when(whole).then(line).otherwise(pl.lit("{}")))
    loose = {name: dtype if dtype.is_nested() else pl.String for name, dtype in types.items()}
    return _typed(lines, pl.read_ndjson(text, schema=loose, ignore_errors=True) if text else None, types)


def _text(lines: pl.DataFrame, line: pl.Expr) -> bytes:
    return lines.select((line + "\n").str.join("")).item().encode()


def _typed(lines: pl.DataFrame, loose: pl.DataFrame | None, types: Types) -> pl.DataFrame:
    """Cast text to ``types``. A value that does not cast spoils its record."""
    if loose is None:
        return lines.drop("line").hstack(pl.DataFrame(schema=dict(types)))
    typed = {name: _cast(pl.col(name), dtype) for name, dtype in types.items()}
    sound = pl.all_horizontal(pl.col(name).is_null() | value.is_not_null() for name, value in typed.items())
    return lines.drop("line").hstack(
        loose.select(pl.when(sound).then(value).alias(name) for name, value in typed.items())
    )


def _cast(text: pl.Expr, dtype: Any) -> pl.Expr:
    if dtype == pl.Boolean:
        return text.replace_strict({"true": True, "false": False}, default=None)
    return (text.str.strip_chars() if dtype.is_numeric() else text).cast(dtype, strict=False)
