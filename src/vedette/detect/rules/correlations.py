"""Sigma correlations (specification 2.1), by sorting and running totals: no window is ever listed.

A window slides where more events can only help: "at least", "more than", and the temporal types. "Fewer than",
"exactly", averages and percentiles make sense only of a whole window, so they use fixed ones, set by the clock.
"""

from collections.abc import Mapping
from datetime import timedelta
from functools import reduce
from operator import and_, or_

import polars as pl

from vedette.detect.rules.conditions import OPERATORS, as_numbers
from vedette.detect.rules.matches import kept
from vedette.detect.rules.rule import Condition, Correlation

col = pl.col


def correlate(correlation: Correlation, matches: Mapping[str, pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The matches that complete the correlation, and all that took part, each with the ``measure`` of its window.

    The first are matches in their turn, of which one in each timespan counts, for correlations of correlations.
    """
    rows, span = _grouped(correlation, matches), timedelta(seconds=correlation.seconds)
    rows = rows.with_columns(window=col("moment").dt.epoch("s") // correlation.seconds)
    slides = correlation.operator in ("gt", "gte") and correlation.type in ("event_count", "value_count", "value_sum")
    if correlation.type.startswith("temporal"):
        slides, rows = True, _temporal(correlation, rows, span)
    else:
        measure = _sliding(correlation, rows, span) if slides else _fixed(correlation).over("group", "window")
        rows = rows.with_columns(measure=measure)
        rows = rows.with_columns(met=OPERATORS[correlation.operator](col("measure"), correlation.threshold))
    if not slides:
        rows = rows.with_columns(took_part="met", met=col("met") & pl.struct("group", "window").is_last_distinct())
    else:
        rows = rows.with_columns(took_part=_next(pl.when("met").then("moment")) - col("moment") <= span)
    once = pl.struct("group", "window").is_first_distinct().cast(rows.schema["count"])
    return rows.filter("met").with_columns(count=once), rows.filter("took_part")


def _grouped(correlation: Correlation, matches: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The matches in order of ``group`` and time, each with the ``position`` of its rule and its ``value``."""
    value = pl.concat_str([kept(name) for name in correlation.fields] or [pl.lit("")], separator="\n")
    parts = []
    for position, (key, names) in enumerate(correlation.rules):
        if key in matches:
            # A log that names no machine is still one machine's. Any other field must have a value.
            keys = [kept(name).fill_null("") if name == "Computer" else kept(name) for name in names]
            group = pl.concat_str(keys or [pl.lit("")], separator="\n")
            parts.append(matches[key].with_columns(group=group, value=value, position=position))
    rows = pl.concat(parts, how="diagonal_relaxed").drop_nulls(["group", "value"])
    if correlation.type in ("value_sum", "value_avg", "value_median", "value_percentile"):
        rows = rows.with_columns(value=as_numbers(rows["value"])).drop_nulls("value")
    return rows.sort("group", "moment", "position", "kept", "earliest")


def _last(value: pl.Expr) -> pl.Expr:
    return value.forward_fill().over("group")


def _next(value: pl.Expr) -> pl.Expr:
    return value.backward_fill().over("group")


def _sliding(correlation: Correlation, rows: pl.DataFrame, span: timedelta) -> pl.Series:
    """The measure of the timespan that ends at each row: what has entered the window, less what has left it."""
    leaves = col("moment") + span + timedelta(microseconds=1)
    amount = col("count") * (col("value") if correlation.type == "value_sum" else 1)
    if correlation.type == "value_count":  # a value also leaves when it comes again
        leaves, amount = pl.min_horizontal(leaves, col("moment").shift(-1).over("group", "value")), pl.lit(1)
    spans = rows.select("group", "moment", leaves=leaves, amount=amount.cast(pl.Float64))
    changes = (
        pl.concat(
            [spans.drop("leaves"), spans.select("group", moment="leaves", amount=-col("amount"))],
        )
        .group_by("group", "moment")
        .agg(pl.sum("amount"))
    )
    totals = changes.sort("group", "moment").with_columns(col("amount").cum_sum().over("group").round(6))
    return spans.drop("amount").join(totals, on=["group", "moment"], how="left", maintain_order="left")["amount"]


def _fixed(correlation: Correlation) -> pl.Expr:
    value, count = col("value"), col("count")
    match correlation.type:
        case "event_count":
            return count.sum()
        case "value_count":
            return value.n_unique()
        case "value_sum":
            return (value * count).sum()
        case "value_avg":
            return (value * count).sum() / count.sum()
    share = 50 if correlation.percentile is None else correlation.percentile
    return value.repeat_by(count).explode().quantile(share / 100, "linear")


def _temporal(correlation: Correlation, rows: pl.DataFrame, span: timedelta) -> pl.DataFrame:
    """Whether the rules were seen in the timespan that ends at each row and, if asked, in the order given."""
    absent = set(_negated(correlation.expression))
    seen, began = [], None
    for position in range(len(correlation.rules)):
        own = pl.when(col("position") == position)
        since = _last(own.then("moment"))
        if position in absent:  # what must not happen may not happen just afterwards either
            near = (col("moment") - since <= span) | (_next(own.then("moment")) - col("moment") <= span)
        elif correlation.type == "temporal_ordered":
            rows = rows.with_columns(_last(own.then(began or "moment")).alias(began := f"began {position}"))
            near = col("moment") - col(began) <= span
        else:
            near = col("moment") - since <= span
        seen.append(near.fill_null(False))
    rows = rows.with_columns(measure=pl.sum_horizontal(seen))
    if correlation.expression is None:
        return rows.with_columns(met=OPERATORS[correlation.operator](col("measure"), correlation.threshold))
    return rows.with_columns(met=_truth(correlation.expression, seen))


def _truth(expression: Condition | int, seen: list[pl.Expr]) -> pl.Expr:
    if isinstance(expression, int):
        return seen[expression]
    name, *parts = expression
    values = [_truth(part, seen) for part in parts]
    return ~values[0] if name == "not" else reduce(and_ if name == "and" else or_, values)


def _negated(expression: Condition | int | None, under_not: bool = False) -> list[int]:
    if not isinstance(expression, list):
        return [expression] if under_not and expression is not None else []
    return [found for part in expression[1:] for found in _negated(part, under_not != (expression[0] == "not"))]
