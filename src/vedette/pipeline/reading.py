"""Reading without hunting: what each file is, and the events in it."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from vedette.case.spool import Spool
from vedette.model.errors import VedetteError
from vedette.model.events import SCHEMAS, no_events
from vedette.model.settings import load_settings
from vedette.pipeline.intake import Paths, accounts, distinct_events, take_in


def read(paths: Paths, kind: str | None = None, **options: Any) -> pl.DataFrame:
    """One row per file with its format and counts or, given a ``kind``, those events in order of time.

    ``options`` are those of :func:`vedette.hunt`; ``timezone``, ``since`` and ``until`` matter here.
    """
    *events, files = read_in_parts(paths, kind, **options)
    return pl.concat([no_events(kind), *events]).sort("time", maintain_order=True) if kind else files


def read_in_parts(paths: Paths, kind: str | None = None, **options: Any) -> Iterator[pl.DataFrame]:
    """The events of ``kind``, a few hours at a time, and last of all the table of files."""
    if kind and kind not in SCHEMAS:
        raise VedetteError(f"no kind of event is called {kind!r}: choose from {', '.join(SCHEMAS)}")
    with Spool() as spool:
        sources = take_in(paths, load_settings(**options), spool, needs_events=bool(kind))
        for found, events in distinct_events(spool, sources):
            if found == kind:
                yield events.sort("time", "file", "record")
    yield accounts(sources)
