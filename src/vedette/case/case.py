"""The result of a hunt."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from vedette.model.documents import to_json
from vedette.model.errors import VedetteError
from vedette.model.events import SCHEMAS, TIME, no_events
from vedette.model.findings import Finding, Incident
from vedette.model.survey import Survey

_NAMES = pl.List(pl.String)
_INCIDENTS = {"id": pl.String, "rank": pl.Int64, "severity": pl.String, "score": pl.Float64, "title": pl.String}
_INCIDENTS |= {"suspects": _NAMES, "peers": _NAMES, "start": TIME, "end": TIME, "stages": _NAMES}
_FINDINGS = dict.fromkeys(["incident", "detector", "stage", "technique", "subject", "peer"], pl.String)
_FINDINGS |= {"start": TIME, "end": TIME, "count": pl.Int64, "score": pl.Float64}
_FINDINGS |= {"summary": pl.String, "evidence": pl.String}


@dataclass
class Case:
    """Ranked incidents, and what they rest on. Iterating gives each :class:`Incident`, most urgent first."""

    ranked: list[Incident]
    survey: Survey
    #: One row per file read, as :func:`vedette.read` gives them.
    files: pl.DataFrame
    #: Findings that an allow rule covers, which are in no incident.
    suppressed: list[Finding] = field(default_factory=list)
    #: The case folder, and within it the folder of this hunt's events and summaries; None unless it was stored.
    folder: Path | None = None
    data: Path | None = None

    def __iter__(self) -> Iterator[Incident]:
        return iter(self.ranked)

    @property
    def incidents(self) -> pl.DataFrame:
        """One row per incident."""
        rows = [[getattr(incident, name) for name in _INCIDENTS] for incident in self]
        return pl.DataFrame(rows, _INCIDENTS, orient="row")

    @property
    def findings(self) -> pl.DataFrame:
        """One row per finding, with the id of its ``incident`` and its ``evidence`` as JSON text."""
        rows = [
            vars(finding) | {"incident": incident.id, "evidence": json.dumps(finding.evidence, default=to_json)}
            for incident in self
            for finding in incident.findings
        ]
        return pl.DataFrame([[row[name] for name in _FINDINGS] for row in rows], _FINDINGS, orient="row")

    def incident(self, name: str) -> Incident:
        """The incident with this id, former id, or rank."""
        for incident in self:
            if name in (incident.id, str(incident.rank), *incident.aliases):
                return incident
        close = get_close_matches(name, [incident.id for incident in self], 1)
        raise VedetteError(f"{self.folder or 'the case'}: no incident {name!r}" + (f"; {close[0]}?" if close else ""))

    def events(self, kind: str) -> pl.LazyFrame:
        """All events of one kind. Only a stored case has them."""
        if self.data is None:
            raise VedetteError("events are kept only in a stored case: hunt with out=FOLDER")
        if kind not in SCHEMAS:
            raise VedetteError(f"no kind of event is called {kind!r}: choose from {', '.join(SCHEMAS)}")
        parts = sorted((self.data / "events" / kind).glob("*.parquet"))
        if not parts:
            return no_events(kind).lazy()
        return pl.scan_parquet(parts, glob=False, schema=SCHEMAS[kind], missing_columns="insert")

    def evidence(self, finding: Finding) -> pl.LazyFrame:
        """The events behind a finding, in no particular order."""
        selection = dict(finding.evidence.get("events", {}))
        if not selection:
            return no_events("flow").lazy()
        events = self.events(selection.pop("kind")).filter(pl.col("time").is_between(finding.start, finding.end))
        return events.filter(True, *(_matching(column, value) for column, value in selection.items()))

    def _repr_html_(self) -> str:
        return self.incidents._repr_html_()


def _matching(column: str, value: object) -> pl.Expr:
    if column == "domain":
        return (pl.col("query") == value) | pl.col("query").str.ends_with(f".{value}")
    return pl.col(column).is_in(value) if isinstance(value, list) else pl.col(column) == value
