"""The events that match rules, as summaries that merge."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from vedette.detect.rules.conditions import leaves, select
from vedette.detect.rules.fields import Fields
from vedette.detect.rules.rule import Rule
from vedette.model.events import ADDRESS, SCHEMAS, TEXT, TIME
from vedette.summarise.network import Network
from vedette.summarise.summary import Summary

col = pl.col

#: For each kind, the column that best tells one matching event from another.
DETAILS = {"host": "target", "dns": "query", "http": "uri", "tls": "server_name", "file": "name", "call": "target"}
DETAILS |= {"alert": "signature", "auth": "target"}
_COLUMNS = dict.fromkeys(["host", "user", "event_id", "action", "process", "parent", "command_line"], TEXT)
_COLUMNS |= {"server_name": TEXT, "detail": TEXT, "src_ip": ADDRESS, "dst_ip": ADDRESS}  # type: ignore[dict-item]
#: Only a rule that a correlation or signature reads has ``moment``, the exact time, and ``kept``, its fields as JSON.
_KEYS = ("rule", *_COLUMNS, "hour", "moment", "kept")
#: The largest of these texts is that of the earliest event, so its process can be kept as a peak.
_EARLIEST = pl.concat_str(
    (10**17 - col("time").dt.epoch("us")).cast(TEXT).str.zfill(18),
    col("process_id", "parent_id").fill_null(""),
    separator=" ",
)


def match_summaries(name: str, rules: Iterable[Rule]) -> list[Summary]:
    """One summary for each kind of event that the rules read."""
    by_kind = defaultdict(list)
    for rule in rules:
        by_kind[rule.kind].append(rule)
    return [
        Summary(f"{name}-{kind}", kind, _KEYS, peaks={"earliest": _EARLIEST}, prepare=partial(_matching, kind, own))
        for kind, own in by_kind.items()
    ]


def matches_by_rule(network: Network, summaries: Iterable[Summary]) -> dict[str, pl.DataFrame]:
    """The merged matches of each rule that has any, by its key."""
    tables = (network[summary] for summary in summaries if summary.kind in network.kinds)
    return {str(key): rows for table in tables for (key,), rows in table.partition_by("rule", as_dict=True).items()}


def kept(name: str) -> pl.Expr:
    """The value of one of the fields that a rule ``keeps``."""
    return col("kept").str.json_decode(pl.Struct({name: TEXT})).struct[name]


def _matching(kind: str, rules: Sequence[Rule], events: pl.LazyFrame) -> pl.LazyFrame:
    table = events.collect()
    nothing = table.clear().with_columns(rule=pl.lit(None, TEXT), moment=pl.lit(None, TIME), kept=pl.lit(None, TEXT))
    matched = pl.concat([nothing, *_each_rule(table, rules)], how="diagonal").lazy()
    if kind in DETAILS:
        matched = matched.with_columns(detail=DETAILS[kind])
    columns = _COLUMNS | {"process_id": TEXT, "parent_id": TEXT}
    present = {*SCHEMAS[kind], *(["detail"] if kind in DETAILS else [])}
    described = [
        (col(name) if name in present else pl.lit(None)).cast(dtype).alias(name) for name, dtype in columns.items()
    ]
    return matched.select("rule", "time", "moment", "kept", *described)


def _each_rule(events: pl.DataFrame, rules: Sequence[Rule]) -> Iterator[pl.DataFrame]:
    """Rules of one log source share its rows, and the fields made for them."""
    by_scope = defaultdict(list)
    for rule in rules:
        by_scope[json.dumps(rule.scope)].append(rule)
    everything = Fields(events)
    for own in by_scope.values():
        in_scope = select(own[0].scope, everything, everything.rows)
        if in_scope.is_empty():
            continue
        fields = Fields(events[in_scope], (leaf[1] for rule in own for leaf in leaves(rule.condition)))
        for rule in own:
            if (rows := select(rule.condition, fields, fields.rows)).len():
                yield _described(rule, fields, rows)


def _described(rule: Rule, fields: Fields, rows: pl.Series) -> pl.DataFrame:
    matched = fields.events[rows].with_columns(rule=pl.lit(rule.key))
    if rule.keeps is None:
        return matched
    values = {name: fields.text(field, rows) for name, field in rule.keeps.items()}
    as_json = pl.DataFrame(values).to_struct().struct.json_encode() if values else pl.lit("{}")
    return matched.with_columns(moment="time", kept=as_json)
