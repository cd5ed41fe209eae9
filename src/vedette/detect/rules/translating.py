"""From pySigma's parse trees to the conditions of :mod:`vedette.detect.rules.conditions`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl
from sigma import conditions, types

from vedette.detect.rules.conditions import leaves
from vedette.detect.rules.fields import ANYWHERE
from vedette.detect.rules.rule import CannotRun, Condition
from vedette.detect.rules.sources import Source
from vedette.model.events import SCHEMAS

MOST_TESTS = 2000
#: Alternatives are joined into patterns of about this length, which stay quick to compile and to run.
_PATTERN_LENGTH = 4000
_WILDCARDS = {types.SpecialChars.WILDCARD_MULTI: ".*", types.SpecialChars.WILDCARD_SINGLE: "."}
_JOINTS = {conditions.ConditionAND: "and", conditions.ConditionOR: "or", conditions.ConditionNOT: "not"}
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
#: What is a plain character in PCRE, but has a meaning in Polars' patterns.
_RESPELT = {r"\<": "<", r"\>": ">", "{": r"\{"}
_TOKEN = re.compile(r"\\.|\{\d+(?:,\d*)?\}|\{")


def translate(tree: Any, source: Source) -> Condition:
    """The condition that a pySigma tree stands for in this log source."""
    condition = _node(tree, source)
    tests = list(leaves(condition))
    if len(tests) > MOST_TESTS:
        raise CannotRun(f"it expands to {len(tests):,} tests, and the limit is {MOST_TESTS:,}")
    return condition


def joined(joint: str, parts: Iterable[Condition]) -> Condition:
    """``and`` or ``or`` of the parts, the cheapest first. Alternatives for one field become one test."""
    flat = [inner for part in parts for inner in (part[1:] if part[0] == joint else [part])]
    flat = sorted(_merged(flat) if joint == "or" else flat, key=_cost)
    return flat[0] if len(flat) == 1 else [joint, *flat]


def _merged(alternatives: list[Condition]) -> list[Condition]:
    others = []
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for part in alternatives:
        if part[0] in ("re", "cidr"):
            alike[part[0], part[1]] += part[2:]
        else:
            others.append(part)
    for (name, field), values in alike.items():
        others += [[name, field, *values]] if name == "cidr" else [[name, field, one] for one in _patterns(values)]
    return others


def _patterns(alternatives: list[str]) -> list[str]:
    patterns = [""]
    for alternative in alternatives:
        if len(patterns[-1]) > _PATTERN_LENGTH:
            patterns.append("")
        patterns[-1] += f"|{alternative}"
    return [pattern[1:] for pattern in patterns]


def _cost(condition: Condition) -> tuple[int, bool]:
    """Short columns are cheaper than command lines, and those than fields that must be parsed out of JSON."""
    columns = {name for schema in SCHEMAS.values() for name in schema}
    costs = [1 if leaf[1] == "command_line" else 0 if leaf[1] in columns else 2 for leaf in leaves(condition)]
    return max(costs, default=0), condition[0] == "not"


def _node(node: Any, source: Source) -> Condition:
    if isinstance(node, conditions.ConditionFieldEqualsValueExpression):
        return _value(source.column(node.field), node.value, source)
    if isinstance(node, conditions.ConditionValueExpression):
        return _value(ANYWHERE, node.value, source)
    if type(node) not in _JOINTS:
        raise CannotRun("its condition selects nothing")
    joint, parts = _JOINTS[type(node)], [_node(part, source) for part in node.args]
    return ["not", *parts] if joint == "not" else joined(joint, parts)


def _value(field: str, value: types.SigmaType, source: Source) -> Condition:
    match value:
        case types.SigmaExpansion():
            return joined("or", (_value(field, one, source) for one in value.values))
        case types.SigmaString():
            return ["re", field, _wildcards(value, whole=field != ANYWHERE)]
        case types.SigmaRegularExpression():
            return ["re", field, _regular_expression(value)]
        case types.SigmaBool():
            return ["re", field, f"(?i:^(?:{value.boolean}|{value.boolean:d})$)"]
        case types.SigmaNumber() if field == ANYWHERE:
            return ["re", field, re.escape(str(value.number))]
        case types.SigmaNumber():
            return _comparison(field, value, "eq")
        case types.SigmaCompareExpression():
            return _comparison(field, value.number, value.op.name.lower())
        case types.SigmaCIDRExpression():
            return ["cidr", field, str(value.network)]
        case types.SigmaNull():
            return ["null", field]
        case types.SigmaExists():
            return ["not", ["null", field]] if value.exists else ["null", field]
        case types.SigmaFieldReference():
            return ["field", field, source.column(value.field), value.ends_with, value.starts_with]
    raise CannotRun(f"values of the type {type(value).__name__} are not supported")


def _comparison(field: str, number: types.SigmaNumber, operator: str) -> Condition:
    if isinstance(number, types.SigmaTimestampPart):
        return ["clock", field, number.timestamp_part.name.lower(), operator, number.number]
    return ["number", field, operator, float(number.number)]


def _wildcards(value: types.SigmaString, whole: bool) -> str:
    parts = []
    for part in value.s:
        if isinstance(part, types.Placeholder):
            raise CannotRun(f"the placeholder %{part.name}% has no values; write them into the rule")
        parts.append(_SPECIAL.sub(r"\\\g<0>", part) if isinstance(part, str) else _WILDCARDS[part])
    if whole:
        parts = parts[1:] if parts[:1] == [".*"] else ["^", *parts]
        parts = parts[:-1] if parts[-1:] == [".*"] else [*parts, "$"]
    pattern = f"(?{'s' if isinstance(value, types.SigmaCasedString) else 'is'}:{''.join(parts)})"
    return _checked(pattern) if len(pattern) > _PATTERN_LENGTH else pattern


def _regular_expression(value: types.SigmaRegularExpression) -> str:
    flags = "".join(sorted(value.sigma_to_re_flag[flag] for flag in value.flags))
    written = _TOKEN.sub(lambda token: _RESPELT.get(token[0], token[0]), value.regexp.original)
    return _checked(f"(?{flags}:{written})")


def _checked(pattern: str) -> str:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        cause = re.search(r"error: (?!regex parse)(.+)", str(error))
        why = "is too large once its repetitions are written out" if "size limit" in str(error) else "is not supported"
        raise CannotRun(f"a pattern {why}" + (f" ({cause[1].rstrip('.')})" if cause else "")) from error
    return pattern
