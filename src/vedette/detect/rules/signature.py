"""The detector for signatures of several steps."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import polars as pl

from vedette.detect.detector import MOST_FINDINGS, Detector, events
from vedette.detect.rules.conditions import select
from vedette.detect.rules.fields import Fields
from vedette.detect.rules.matches import kept, match_summaries, matches_by_rule
from vedette.detect.rules.rule import LEVELS, Rule
from vedette.detect.rules.steps import FINDING, Matcher, Occurrence, Partial, Signature
from vedette.model.events import SCHEMAS, TEXT, UNNAMED_HOST
from vedette.model.findings import Finding
from vedette.model.text import duration, plural
from vedette.summarise.network import Network

col = pl.col

MOST_OCCURRENCES = 200_000
_COLUMNS = ["detector", "stage", "technique", "subject", "peer", "score", "count", "summary"]


class Event(NamedTuple):
    """Enough of an event to tell it from others, and to find it again."""

    kind: str
    host: str | None
    src_ip: str | None
    dst_ip: str | None
    identity: str

    @property
    def subject(self) -> str:
        return (self.host if self.kind == "host" else self.src_ip or self.host) or UNNAMED_HOST


class Signatures(Detector):
    """Findings and events follow one another as a signature given with ``--rules`` describes.

    Look-alikes: a penetration test, or unrelated events that a loose signature strings together.
    """

    name = "signature"
    needs = tuple(SCHEMAS)
    reviews = True
    techniques = {}

    def __init__(self, signatures: Sequence[Signature] = ()) -> None:
        self.signatures = signatures
        patterns = [pattern for signature in signatures for pattern in signature.patterns]
        self.summaries = match_summaries(self.name, (pattern for pattern in patterns if pattern.kind != FINDING))
        self._remarks: list[str] = []

    def detect(self, network: Network) -> Iterator[Finding]:
        self._remarks = []
        matches = matches_by_rule(network, self.summaries)
        findings = sorted(network.findings, key=lambda one: (one.start, one.detector, one.subject, one.summary))
        fields, machine = Fields(_table(findings)), _machine(network)
        for signature in self.signatures:
            occurrences = {
                pattern.key: _findings(pattern, findings, fields, machine)
                if pattern.kind == FINDING
                else _events(pattern, matches.get(pattern.key), machine)
                for pattern in signature.patterns
            }
            matcher = Matcher(signature, occurrences)
            yield from self._report(signature, matcher.matches())
            if matcher.cut_short or any(len(found) >= MOST_OCCURRENCES for found in occurrences.values()):
                self._remarks.append(
                    f'The signature "{signature.label.title}" had too many partial matches and followed only the '
                    "earliest; narrow its steps, or tie them together with variables and time limits."
                )
            if lacking := sorted({pattern.kind for pattern in signature.patterns} - {FINDING, *network.kinds}):
                self._remarks.append(
                    f'The signature "{signature.label.title}" has steps for {" and ".join(lacking)} events, '
                    "and there are none."
                )

    def blind_spots(self, network: Network) -> Iterator[str]:
        return iter(self._remarks)

    def _report(self, signature: Signature, matches: list[Partial]) -> Iterator[Finding]:
        """For each suspect, the fullest match that ended first."""
        best: dict[str, Partial] = {}
        for match in sorted(matches, key=lambda match: (match.missed, match.last, sorted(match.bound))):
            first = match.trail[0][1].source.subject
            named = dict(match.bound).get(signature.suspect or "", first)
            # A variable is in lower case, and a subject as its log spells it.
            spelt = (one.source.subject for _, one in match.trail if one.source.subject.lower() == named)
            best.setdefault(next(spelt, named), match)
        for subject, match in list(best.items())[:MOST_FINDINGS]:
            yield self._finding(signature, subject, match)

    def _finding(self, signature: Signature, subject: str, match: Partial) -> Finding:
        trail = sorted(match.trail, key=lambda taken: taken[1].time)
        found = [one.source for _, one in trail if isinstance(one.source, Finding)]
        about = signature.label if signature.tagged or not found else found[0]
        times = [datetime.fromtimestamp(one.time, UTC) for _, one in trail]
        steps = [f"{one.source.subject} {step.name or _deed(one.source)}" for step, one in trail]
        unseen = f", {match.missed} unseen" if match.missed else ""
        evidence: dict[str, Any] = {
            "signatures": [signature.label.title],
            "steps": [f"{time:%Y-%m-%d %H:%M:%S} {step}" for time, step in zip(times, steps, strict=True)],
            "variables": [f"{name} = {value}" for name, value in sorted(match.bound)],
            "events": _selection(trail[0][1].source),
        }
        return Finding(
            self.name,
            about.stage,
            about.technique,
            subject,
            None,
            times[0],
            times[-1],
            len(trail),
            LEVELS[signature.label.level],
            f"{signature.label.title}: {plural(len(trail), 'step')} in "
            f"{duration((times[-1] - times[0]).total_seconds())}{unseen}: {'; '.join(steps)}.",
            {name: value for name, value in evidence.items() if value},
            f'follows the signature "{signature.label.title}"',
        )


def _deed(source: Finding | Event) -> str:
    return source.deed or source.detector if isinstance(source, Finding) else f"has a matching {source.kind} event"


def _selection(source: Finding | Event) -> dict[str, Any] | None:
    if isinstance(source, Finding):
        return source.evidence.get("events")
    return events(source.kind, host=source.host, src_ip=source.src_ip, dst_ip=source.dst_ip)


def _machine(network: Network) -> Callable[[pl.Expr], pl.Expr]:
    """Makes the names and addresses of one machine equal, and any two values that differ only in case."""
    return lambda value: value.str.to_lowercase().replace(network.aliases)


def _table(findings: Sequence[Finding]) -> pl.DataFrame:
    """A finding's evidence stands where an event has its original fields."""

    def flat(evidence: dict[str, Any]) -> str:
        values = {name: ", ".join(map(str, one)) if isinstance(one, list) else one for name, one in evidence.items()}
        return json.dumps({name: str(value) for name, value in values.items() if value is not None})

    rows = [[*(getattr(finding, name) for name in _COLUMNS), flat(finding.evidence)] for finding in findings]
    types = dict.fromkeys([*_COLUMNS, "fields"], TEXT) | {"score": pl.Float64(), "count": pl.Int64()}
    return pl.DataFrame(rows, types, orient="row")


def _findings(
    pattern: Rule, findings: Sequence[Finding], fields: Fields, machine: Callable[[pl.Expr], pl.Expr]
) -> list[Occurrence]:
    rows = select(pattern.condition, fields, fields.rows)
    values = {name: fields.text(field, rows) for name, field in (pattern.keeps or {}).items()}
    table = pl.DataFrame({"row": rows, **values}).with_columns(machine(col(list(values)))).drop_nulls()
    return [Occurrence(findings[row].start.timestamp(), tuple(rest), findings[row]) for row, *rest in table.iter_rows()]


def _events(pattern: Rule, matches: pl.DataFrame | None, machine: Callable[[pl.Expr], pl.Expr]) -> list[Occurrence]:
    if matches is None:
        return []
    variables = list(pattern.keeps or ())
    identity = pl.concat_str("earliest", "user", "event_id", "command_line", "detail", separator=" ", ignore_nulls=True)
    table = matches.select(
        col("moment").dt.epoch("us") / 1e6,
        col("host", "src_ip", "dst_ip").cast(TEXT),
        identity,
        *(machine(kept(name)).alias(name) for name in variables),
    )
    table = (table.drop_nulls(variables) if variables else table).sort(pl.all()).head(MOST_OCCURRENCES)
    return [Occurrence(row[0], row[5:], Event(pattern.kind, *row[1:5])) for row in table.iter_rows()]
