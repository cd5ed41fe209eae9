"""The test for a timer behind a series of connections.

Null hypothesis: connections come at random (a Poisson process), so that a gap falls within a fraction ``w`` of
the median with probability 2^-(1-w) - 2^-(1+w). Counting such gaps shrugs off missed beats and sleep, which only
add a few long ones. Bursts are first merged into one beat each.
"""

import math
from typing import Any

import polars as pl

from vedette.detect.detector import Row
from vedette.learn.tails import binomial_surprise
from vedette.model.text import duration, plural
from vedette.summarise.network import Network

col = pl.col

_LEAST_BEATS = 12
#: Too few active minutes cannot show a timer, and more than a connection a second is a strobe.
COULD_BE_TIMED = (col("minutes") >= _LEAST_BEATS) & (col("count") <= 60 * col("minutes"))
#: The most events that one detector tests, which bounds its memory.
MOST_EVENTS = 2_000_000
_STEADY, _JITTERED = 0.05, 0.5
_WIDTHS = (_STEADY, 0.2, _JITTERED)
#: Connections closer than this many seconds are one beat; each scale is tried, for periods several times as long.
_BURSTS = (0.25, 5.0, 30.0)
_LEAST_PERIOD_IN_BURSTS = 5
#: The chance that any of the series examined passes by luck.
_SIGNIFICANCE = 0.001


def timed(contacts: pl.DataFrame, network: Network) -> pl.DataFrame:
    """The contacts that keep time, with ``beats``, the ``period`` in seconds, and ``jittered``."""
    contacts = contacts.with_row_index("series")
    times = pl.concat([_times(part, kind, network) for (kind,), part in contacts.group_by("kind")] or [_NO_TIMES])
    needed = -math.log10(_SIGNIFICANCE / (max(contacts.height, 1) * len(_WIDTHS) * len(_BURSTS)))
    gaps = times.sort("series", "time").select(
        "series", gap=_within_series(col("time").diff().dt.total_microseconds() / 1e6)
    )
    rhythms = pl.concat(pl.collect_all(_rhythms(gaps.lazy(), burst) for burst in _BURSTS))
    passed = rhythms.filter(col("surprise") >= needed, col("in_step") >= 0.5, col("beats") >= _LEAST_BEATS)
    # Where several scales pass, the coarsest is the timer and a finer one only the inside of a burst.
    return contacts.join(passed.sort("period").unique("series", keep="last"), on="series")


def describe(row: Row) -> tuple[str, dict[str, Any]]:
    """A timed contact's rhythm as a phrase, and as evidence."""
    manner = "with jitter" if row["jittered"] else "steadily"
    phrase = (
        f"{plural(row['beats'], 'time')}, about every {duration(row['period'])} {manner} "
        f"({row['in_step']:.0%} of the gaps within half of that)"
    )
    return phrase, {
        "period_seconds": round(row["period"], 1),
        "beats": row["beats"],
        "in_step": round(row["in_step"], 3),
        "jittered": row["jittered"],
        "minus_log10_p": round(row["surprise"], 1),
    }


_NO_TIMES = pl.DataFrame(schema={"series": pl.UInt32, "time": pl.Datetime("us", "UTC")})


def _times(contacts: pl.DataFrame, kind: str, network: Network) -> pl.DataFrame:
    if kind == "proxy":
        keys = contacts.select("series", src_ip="subject", server_name="peer")
    else:
        keys = contacts.select("series", "dst_port", src_ip="subject", dst_ip="addresses").explode("dst_ip").unique()
        keys = keys.join(contacts.select("series", "protocol"), on="series") if kind == "flow" else keys
    on = keys.drop("series").columns
    return (
        network.events("http" if kind == "proxy" else kind, keys.select(on)).join(keys, on=on).select("series", "time")
    )


def _within_series(value: pl.Expr) -> pl.Expr:
    return pl.when(col("series") == col("series").shift()).then(value)


def _rhythms(gaps: pl.LazyFrame, burst: float) -> pl.LazyFrame:
    beats = gaps.with_columns(clock=col("gap").fill_null(0).cum_sum()).filter(col("gap").fill_null(burst) >= burst)
    between = beats.select("series", gap=_within_series(col("clock").diff()).round(4)).drop_nulls()
    periods = (
        between.group_by("series")
        .agg(period=col("gap").median())
        .filter(col("period") >= _LEAST_PERIOD_IN_BURSTS * burst)
    )
    near = {str(width): ((col("gap") / col("period") - 1).abs() <= width).sum() for width in _WIDTHS}
    # Merging bursts leaves no gap below the threshold, which alone bunches gaps of about that length.
    room = 1 - burst / col("period")
    tests = [binomial_surprise(col(str(width)), col("gaps"), _chance(width / room)) for width in _WIDTHS]
    return (
        between.join(periods, on="series")
        .group_by("series", "period")
        .agg(gaps=pl.len(), **near)
        .select(
            "series",
            "period",
            beats=col("gaps") + 1,
            surprise=pl.max_horizontal(tests),
            in_step=col(str(_JITTERED)) / col("gaps"),
            # A timer is steady; an implant adds noise on purpose, yet stays within bounds.
            jittered=(col(str(_STEADY)) < 0.6 * col(str(_JITTERED))) & (col(str(_JITTERED)) >= 0.75 * col("gaps")),
        )
    )


def _chance(width: pl.Expr) -> pl.Expr:
    return 0.5 ** (1 - width).clip(lower_bound=0) - 0.5 ** (1 + width)
