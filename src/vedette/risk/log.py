"""The log of threshold crossings that a case keeps."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from os import PathLike

import polars as pl

from vedette.case.crossings import editing_crossings, read_crossings
from vedette.model.crossings import Crossing
from vedette.model.errors import VedetteError
from vedette.model.events import TIME
from vedette.risk.over_time import crossings
from vedette.risk.situation import Situation
from vedette.risk.tree import Tree

Folder = str | PathLike[str]

_EVIDENCE = dict.fromkeys(["node", "detector", "technique", "subject", "peer", "summary"], pl.String)
_COLUMNS = pl.Schema(
    {"id": pl.String(), "time": TIME}
    | dict.fromkeys(["tree", "node", "asset", "previous", "level"], pl.String())
    | {"probability": pl.Float64(), "acknowledged": TIME, "note": pl.String(), "countermeasure": pl.String()}
    | {"evidence": pl.List(pl.Struct(_EVIDENCE))}
)


def record(case: Folder, trees: Iterable[Tree], situation: Situation) -> list[Crossing]:
    """Bring a case's log up to date for these trees, and return all of it.

    A crossing that the findings no longer support leaves the log, unless it was acknowledged or is older than the
    situation's logs.
    """
    trees = list(trees)
    names = {tree.name for tree in trees}
    found = {crossing.id: crossing for tree in trees for crossing in crossings(tree, situation)}
    with editing_crossings(case) as log:
        for old in log:
            if old.acknowledged or old.tree not in names or (situation.start and old.time < situation.start):
                found[old.id] = old
        log[:] = sorted(found.values(), key=lambda crossing: (crossing.time, crossing.tree, crossing.id))
    return log


def logged(case: Folder) -> list[Crossing]:
    """The crossings in a case's log, oldest first."""
    return read_crossings(case)


def acknowledge(case: Folder, crossing_id: str, note: str = "") -> Crossing:
    """Record that somebody has seen a crossing. Doing so again keeps the first time, and adds to the note."""
    with editing_crossings(case) as log:
        for index, old in enumerate(log):
            if old.id == crossing_id:
                notes = "; ".join(dict.fromkeys(filter(None, [old.note, note])))
                log[index] = replace(old, acknowledged=old.acknowledged or datetime.now(UTC), note=notes)
                return log[index]
        raise VedetteError(f"{case}: no crossing has the id '{crossing_id}'")


def crossing_table(log: Iterable[Crossing]) -> pl.DataFrame:
    """Crossings as a frame."""
    return pl.DataFrame([asdict(crossing) for crossing in log], _COLUMNS)
