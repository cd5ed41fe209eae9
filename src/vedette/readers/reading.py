"""The way from files to events: recognise each file, run its format's reader, and account for every record."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import polars as pl

from vedette.model.events import REQUIRED
from vedette.model.plugins import discover
from vedette.model.settings import Settings
from vedette.readers.conform import conform, is_naive
from vedette.readers.contract import Batch, Format
from vedette.readers.copies import OPENING_BYTES, find_copies
from vedette.readers.sources import Source


@cache
def formats() -> dict[str, Format]:
    """Every format by its name, in the order in which they are tried."""
    found = sorted(discover("vedette.readers", "FORMATS"), key=lambda known: -known.priority)
    return {known.name: known for known in found}


def recognise(sources: Sequence[Source]) -> None:
    """Set the format of each source that has one, and mark the copies."""
    openings = {}
    for source in sources:
        try:
            head = source.head().removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            source.account.notes.add(f"not read: {error.strerror or error}")
            continue
        source.account.format = next((name for name, one in formats().items() if one.recognises(head)), None)
        if source.account.format:
            openings[source] = head[:OPENING_BYTES]
    for source in find_copies(openings):
        source.is_copy = True


def read_events(sources: Sequence[Source], settings: Settings) -> Iterator[tuple[str, pl.DataFrame]]:
    """The events of recognised sources, a batch of one kind at a time. Fills in each source's account."""
    groups = defaultdict(list)
    for source in sources:
        if source.account.format:
            # A copy is read alone, so that no reader joins its records to those of the original.
            groups[source.account.format, source.name if source.is_copy else None].append(source)
    for (name, copy), group in groups.items():
        by_name = {source.name: source for source in group}
        for batch in formats()[name].read(group, settings):
            events = _accounted(batch, by_name, settings)
            if batch.kind and events.height and not copy:
                yield batch.kind, events
        if copy:
            account = group[0].account
            account.duplicate, account.events = account.records - account.skipped - account.rejected, 0


def _accounted(batch: Batch, sources: Mapping[str, Source], settings: Settings) -> pl.DataFrame:
    """The sound events of a batch, with its records entered in the accounts."""
    rows = batch.rows
    if batch.kind is None:
        events = rows.select("file", skip=True, sound=False)
    else:
        skip = rows["skip"].fill_null(False) if "skip" in rows.columns else pl.lit(False)
        present = pl.all_horizontal(pl.col("time", *REQUIRED.get(batch.kind, ())).is_not_null())
        events = conform(batch.kind, rows, settings.timezone).with_columns(skip=skip, sound=present & ~skip)
    counts = events.lazy().group_by("file").agg(pl.len(), pl.sum("skip", "sound")).collect()
    for name, records, skipped, sound in counts.iter_rows():
        account = sources[name].account
        account.events += sound
        if is_naive(rows):
            account.notes.add(f"times have no zone: read as {settings.timezone}")
        if batch.kind and not batch.derived:
            account.kinds.add(batch.kind)
        if not batch.derived:
            account.records += records
            account.skipped += skipped
            account.rejected += records - skipped - sound
    return events.filter("sound").drop("skip", "sound")
