"""What was read, in sentences."""

import polars as pl

from vedette.model.text import plural


def reading_remarks(files: pl.DataFrame) -> list[str]:
    """The totals of a table of files, then whatever makes the reading partial or rests on an assumption."""
    known = files.filter(pl.col("format").is_not_null())
    fates = ", ".join(
        f"{known[fate].sum():,} {fate}" for fate in ("duplicate", "skipped", "rejected") if known[fate].sum()
    )
    total = f"Read {plural(int(known['records'].sum()), 'record')} from {plural(known.height, 'file')}"
    remarks = [f"{total} ({fates})." if fates else f"{total}."]
    unknown = files.filter(pl.col("format").is_null(), pl.col("notes").list.len() == 0)["file"]
    if unknown.len():
        remarks.append(f"{_some(unknown)}: not in a format that Vedette reads.")
    noted = files.explode("notes").drop_nulls("notes").group_by("notes").agg("file").sort("notes")
    return remarks + [f"{_some(pl.Series(names))}: {note}." for note, names in noted.iter_rows()]


def _some(names: pl.Series) -> str:
    return f"{names[0]} and {plural(names.len() - 1, 'other file')}" if names.len() > 1 else names[0]
