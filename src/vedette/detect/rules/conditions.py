"""Evaluating a compiled condition on a table. Each test sees only the rows that the tests before it left undecided.

``["and" | "or", condition, ...]``, ``["not", condition]``
``["re", field, pattern]``
    Polars' regular expressions never backtrack, so none can take more than linear time.
``["null", field]``, ``["cidr", field, network, ...]``, ``["number", field, operator, number]``
``["clock", field, part, operator, number]``
    The hour, day, ... of a time.
``["field", field, other, open_at_start, open_at_end]``
    One field equals, or holds, another.
"""

import operator
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address, ip_network

import polars as pl

from vedette.detect.rules.fields import Fields
from vedette.detect.rules.rule import Condition
from vedette.summarise.addresses import numbers, within

EVERYTHING: Condition = ["and"]
OPERATORS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
OPERATORS |= {"eq": operator.eq, "neq": operator.ne}
_IPV4 = r"^(?:[0-9]{1,3}\.){3}[0-9]{1,3}$"


def select(condition: Condition, fields: Fields, rows: pl.Series) -> pl.Series:
    """Those of ``rows``, which are positions in the table, that meet the condition."""
    if rows.is_empty():
        return rows
    name, *arguments = condition
    if name == "and":
        for part in arguments:
            rows = select(part, fields, rows)
        return rows
    if name == "or":
        rest = rows
        for part in arguments:
            rest = _without(rest, select(part, fields, rest))
        return _without(rows, rest)
    if name == "not":
        return _without(rows, select(arguments[0], fields, rows))
    return rows.filter(_test(condition, fields, rows))


def leaves(condition: Condition) -> Iterator[Condition]:
    """The tests of single fields in a condition."""
    if condition[0] in ("and", "or", "not"):
        for part in condition[1:]:
            yield from leaves(part)
    else:
        yield condition


def _without(rows: pl.Series, some: pl.Series) -> pl.Series:
    if some.len() in (0, rows.len()):
        return rows.clear() if some.len() else rows
    return rows.filter(pl.repeat(True, rows.len(), eager=True).scatter(rows.search_sorted(some), False))


def _test(leaf: Condition, fields: Fields, rows: pl.Series) -> pl.Series:
    name, field, *arguments = leaf
    if name == "null":
        return fields.text(field, rows).is_null()
    if name == "field":
        return pl.select(_holds(fields.text(field, rows), fields.text(arguments[0], rows), *arguments[1:])).to_series()
    values, positions = fields.distinct(field, rows)
    if name == "re":
        passed = values.str.contains(("(?m)" if fields.has_several(field) else "") + arguments[0])
    elif name == "cidr":
        passed = _in_networks(values, arguments)
    else:
        *part, comparison, number = arguments
        passed = OPERATORS[comparison](_clock(values, *part) if part else as_numbers(values), number)
    return passed if positions is None else passed.gather(positions)


def as_numbers(text: pl.Series) -> pl.Series:
    """Decimal numbers, and the hexadecimal ones that Windows writes."""
    values = text.cast(pl.Float64, strict=False)
    if not values.has_nulls():
        return values
    return values.fill_null(text.str.extract("^0[xX](.+)").str.to_integer(base=16, strict=False).cast(pl.Float64))


def _clock(text: pl.Series, part: str) -> pl.Series:
    times = text.str.head(16).str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M", strict=False)
    return getattr(times.dt, part)()


def _holds(one: pl.Series, other: pl.Series, open_at_start: bool, open_at_end: bool) -> pl.Expr:
    whole, part = pl.lit(one).str.to_lowercase(), pl.lit(other).str.to_lowercase()
    if open_at_start:
        return whole.str.contains(part, literal=True) if open_at_end else whole.str.ends_with(part)
    return whole.str.starts_with(part) if open_at_end else whole == part


def _in_networks(text: pl.Series, networks: list[str]) -> pl.Series:
    text = text.str.replace_all(r"^::ffff:|%.*", "")
    distinct = text.unique().drop_nulls()
    ipv6 = []
    for candidate in distinct.filter(distinct.str.contains(":", literal=True)):
        with suppress(ValueError):
            ipv6 += [candidate] if ip_address(candidate) else []
    addresses = distinct.filter(distinct.str.contains(_IPV4) | distinct.is_in(ipv6))
    inside = numbers(addresses).to_frame().select(within(map(ip_network, networks))).to_series()
    return text.is_in(addresses.filter(inside).implode())
