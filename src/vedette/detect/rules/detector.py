"""Findings from the matches of rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from vedette.detect.detector import MOST_FINDINGS, SPAN, Detector, Row, busiest, events, strongest
from vedette.detect.rules.correlations import correlate
from vedette.detect.rules.matches import DETAILS, match_summaries, matches_by_rule
from vedette.detect.rules.rule import LEVELS, SHIPPED, Correlation, Label, Rule, loads
from vedette.model.events import SCHEMAS, TEXT, UNNAMED_HOST
from vedette.model.findings import Finding
from vedette.model.text import duration, plural
from vedette.summarise.network import Network

col = pl.col

_SELECTORS = ("host", "event_id", "process", "command_line", "detail", "user", "src_ip", "dst_ip")
#: A column helps to select a finding's events only while its values are this few and this short.
_MOST_VALUES, _LONGEST = 20, 300
_MOST_NAMED = 20
_MEASURES = {"event_count": "events", "value_count": "values of {}", "value_sum": "as the sum of {}"}
_MEASURES |= {"value_avg": "as the average {}", "value_median": "as the median {}"}
_MEASURES |= {"value_percentile": "as a percentile of {}", "temporal": "rules", "temporal_ordered": "rules in order"}


class Sigma(Detector):
    """Events match a Sigma rule or correlation given with ``--rules``. The rule's level sets the score.

    Look-alikes: whatever the rule lists as its false positives.
    """

    name = "sigma"
    needs = tuple(SCHEMAS)
    techniques = {}

    def __init__(self, rules: Sequence[Rule | Correlation], unusable: Sequence[str] = ()) -> None:
        """``unusable`` has a sentence for each rule that cannot run."""
        self.rules = rules
        self.unusable = unusable
        self.summaries = match_summaries(self.name, (rule for rule in rules if isinstance(rule, Rule)))

    def detect(self, network: Network) -> Iterator[Finding]:
        findings = sorted(self._findings(network), key=lambda finding: -finding.score)
        return islice(findings, MOST_FINDINGS)

    def blind_spots(self, network: Network) -> Iterator[str]:
        yield from self.unusable[:_MOST_NAMED]
        if (more := len(self.unusable) - _MOST_NAMED) > 0:
            yield f"{plural(more, 'more rule')} cannot run; vedette rules PATH lists each with the reason."
        for kind in sorted(SCHEMAS.keys() - network.kinds):
            if idle := [rule.label.title for rule in self.rules if isinstance(rule, Rule) and rule.kind == kind]:
                others = f" and {plural(len(idle) - 3, 'other')}" if len(idle) > 3 else ""
                yield f"There are no {kind} events, so these rules could not run: {'; '.join(idle[:3])}{others}."

    def deed(self, label: Label) -> str:
        return f'matches the rule "{label.title}"'

    def _findings(self, network: Network) -> Iterator[Finding]:
        matches = matches_by_rule(network, self.summaries)
        for rule in self.rules:
            if isinstance(rule, Correlation):
                if not any(key in matches for key, _ in rule.rules):
                    continue
                matches[rule.key], rows = correlate(rule, matches)
            elif rule.key in matches:
                matches[rule.key] = rows = _with_parties(rule, matches[rule.key], network)
            else:
                continue
            if not rule.silent:
                yield from self._report(rule, rows)

    def _report(self, rule: Rule | Correlation, rows: pl.DataFrame) -> Iterator[Finding]:
        for row in strongest(_per_subject(rows), "count"):
            process_id, parent_id = row["earliest"].split(" ")[1:3]
            evidence = {
                "signatures": [rule.label.title],
                "user": row["first"]["user"],
                "users": row["users"][1:] and row["users"],
                **{name: _short(row["first"][name]) for name in ("process", "parent", "command_line")},
                "process_id": process_id,
                "parent_id": parent_id,
                "target": _short(row["first"]["detail"]),
                "peers": row["peers"][1:],
                "victim": row["victim"],
                "origin": row["origin"],
                "entered": row["victim"] and rule.label.stage == "lateral-movement" and row["peer"],
                # Rules that describe the same event in other words are one piece of evidence.
                "basis": f"event at {row['start']:%Y-%m-%dT%H:%M:%S}",
                "events": _selection(row),
            }
            yield Finding(
                detector=self.name,
                stage=rule.label.stage,
                technique=rule.label.technique,
                score=LEVELS[rule.label.level],
                summary=_summary(rule, row),
                evidence={name: value for name, value in evidence.items() if value},
                deed=self.deed(rule.label),
                **{name: row[name] for name in ("subject", "peer", "start", "end", "count")},
            )


class HostRules(Sigma):
    """A Windows or Linux host does something that marks a known technique, by one of the rules that Vedette ships.

    Look-alikes: administrators, installers, and management or security agents, which use the same system tools.
    """

    name = "host-rule"
    needs = ("host",)
    _shipped = loads(SHIPPED.read_text())
    techniques = {rule.label.technique: rule.label.stage for rule in _shipped}
    #: What this many hosts each do on this many days is the site's own software, unless the rule is a sure one.
    routine_hosts, routine_days = 3, 3

    def __init__(self) -> None:
        super().__init__(self._shipped)

    def deed(self, label: Label) -> str:
        return label.title[0].lower() + label.title[1:]

    def _report(self, rule: Rule | Correlation, rows: pl.DataFrame) -> Iterator[Finding]:
        if rule.label.level == "medium":
            habit = ("process", "parent", "user")
            is_daily = (col("hour") // 24).n_unique().over("subject", *habit) >= self.routine_days
            rows = rows.with_columns(daily=pl.when(is_daily).then("subject"))
            is_routine = col("daily").drop_nulls().n_unique().over(habit) >= self.routine_hosts
            yield from self._report(replace(rule, label=replace(rule.label, level="low")), rows.filter(is_routine))
            rows = rows.filter(~is_routine)
        for finding in super()._report(rule, rows):
            # An administrator trips several of the low rules in a day's work, so they do not add up.
            basis = "administration" if rule.label.level == "low" else finding.evidence["basis"]
            basis = "guessing" if finding.technique.startswith("T1110") else basis
            yield replace(finding, evidence=finding.evidence | {"basis": basis})


def _with_parties(rule: Rule, rows: pl.DataFrame, network: Network) -> pl.DataFrame:
    """Who is to blame for each match, and who was on the other side."""
    host, source, destination = col("host"), col("src_ip").cast(TEXT), col("dst_ip").cast(TEXT)
    client = pl.when(~source.str.contains(r"^(?:127\.|::1?$|0\.0\.0\.0)")).then(source)
    nobody = pl.lit(None, TEXT)
    if rule.kind == "host" and not rule.blames_client:
        subject, victim = host, network.is_home("dst_ip")
        peer = pl.when(col("action") == "dns_query").then("detail").otherwise(destination)
        origin = pl.when(col("action") == "logon").then(client).otherwise(nobody)
    else:
        subject, origin = pl.coalesce(client, host), nobody
        victim = pl.lit(False) if rule.kind == "dns" else network.is_home("dst_ip") | destination.is_null()
        target = pl.coalesce(destination, pl.when(client.is_not_null()).then(host))
        named = col("detail") if rule.kind == "dns" else pl.coalesce("server_name", destination)
        peer = pl.when(victim).then(target).otherwise(named)
    return rows.with_columns(
        kind=pl.lit(rule.kind), subject=subject.fill_null(UNNAMED_HOST), peer=peer, victim=victim, origin=origin
    )


def _per_subject(rows: pl.DataFrame) -> pl.DataFrame:
    described = ("user", "process", "parent", "command_line", "detail")
    rows = rows.sort("earliest", *described, "kind", descending=True, nulls_last=True)
    return (
        rows.group_by("subject")
        .agg(
            *SPAN,
            pl.first("earliest", "kind", "origin"),
            pl.max("measure") if "measure" in rows else pl.lit(None).alias("measure"),
            *(_few(name) for name in _SELECTORS),
            first=pl.struct(described).first(),
            victim=col("victim").all() & col("peer").is_not_null().any(),
            users=busiest("user"),
            peers=busiest("peer"),
        )
        .with_columns(peer=col("peers").list.first())
    )


def _few(name: str) -> pl.Expr:
    return col(name).filter(col("kind") == pl.first("kind")).cast(TEXT).unique().sort().head(_MOST_VALUES + 1)


def _selection(row: Row) -> dict[str, Any]:
    columns = {}
    for name in _SELECTORS:
        values = row[name]
        if len(values) <= _MOST_VALUES and all(value is not None and len(value) <= _LONGEST for value in values):
            columns[DETAILS[row["kind"]] if name == "detail" else name] = values if values[1:] else values[0]
    return events(row["kind"], **columns)


def _summary(rule: Rule | Correlation, row: Row) -> str:
    first = row["first"]
    if isinstance(rule, Correlation):
        measured = _MEASURES[rule.type].format(" and ".join(rule.fields))
        amount = f"{row['measure']:,.2f}".removesuffix(".00")
        what = f"{amount} {measured} within {duration(rule.seconds)}"
    else:
        what = plural(row["count"], "event")
    user = f" as {first['user']}" if first["user"] else ""
    example = first["command_line"] or " on ".join(filter(None, (first["process"], first["detail"]))) or row["peer"]
    return f"{rule.label.title}: {what}{user}" + (f", first: {_short(example, 160)}" if example else ".")


def _short(text: str | None, most: int = _LONGEST) -> str | None:
    return text if text is None or len(text) <= most else f"{text[:most]}..."
