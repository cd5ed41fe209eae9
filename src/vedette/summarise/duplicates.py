"""Events that were recorded more than once: by a copied log, a second sensor, or a capture beside its log."""

from datetime import timedelta

import polars as pl

#: How far apart two sensors may put the start of one connection.
SKEW = timedelta(milliseconds=250)

_ENDS = ("src_ip", "src_port", "dst_ip", "dst_port")
#: What two records of one event share. The endpoints and protocol are what a Community ID hashes.
_SAME = {
    "flow": (*_ENDS, "protocol", "icmp_type"),
    "dns": (*_ENDS, "query", "qtype"),
    "http": (*_ENDS, "method", "uri"),
    "tls": _ENDS,
}
_ORIGIN = ("file", "record")
_CLOSE = ((pl.col("key") == pl.col("key").shift()) & (pl.col("time").diff() <= SKEW)).fill_null(False)
_END = pl.col("time").dt.epoch("us") + pl.col("duration").cast(pl.Float64) * 1e6
#: A flow that begins and ends during the one before. Partitions are cut between hours, so it must share its hour.
_WITHIN = (
    (pl.col("key") == pl.col("key").shift())
    & (pl.col("time").dt.truncate("1h").diff() == timedelta(0))
    & (pl.col("time").dt.epoch("us") < _END.shift())
    & (_END.diff() <= SKEW.total_seconds() * 1e6)
).fill_null(False)
_HAS_PORT = pl.col("src_port").is_not_null()


def shared_columns(kind: str) -> tuple[str, ...]:
    """Columns in which an event and its duplicate always agree."""
    return _SAME.get(kind, ("time", "id"))


def mark_duplicates(kind: str, events: pl.DataFrame) -> pl.Series:
    """True for each event that repeats another. The earliest record stays; of equals, the fullest.

    Records without a sensor's id never repeat each other, since identical rows are then real repeats.
    """
    marks = pl.repeat(False, events.height, eager=True)
    if events["id"].null_count() == events.height:
        return marks
    same = _SAME.get(kind) or [name for name in events.columns if name not in _ORIGIN]
    keys = events.select(same).hash_rows()
    suspects = _close_pairs(keys, events.select("time", *["duration"] * (kind == "flow")))
    if suspects.is_empty():
        return marks
    rows = events[suspects].with_columns(key=keys[suspects], row=suspects)
    return marks.scatter(_repeats(kind, rows), True)


def _close_pairs(keys: pl.Series, times: pl.DataFrame) -> pl.Series:
    """The rows that share their key with another row nearby in time: few, and found without sorting the events."""
    ordered = keys.sort()
    repeated = ordered.filter(ordered == ordered.shift())
    shared = times.with_columns(key=keys).with_row_index("row").filter(keys.is_in(repeated.implode()))
    if "duration" not in times.columns:
        return shared.sort("key", "time").filter(_CLOSE | _CLOSE.shift(-1))["row"]
    shared = shared.sort("key", "time", "duration").with_columns(near=_CLOSE | _WITHIN)
    return shared.filter(pl.col("near") | pl.col("near").shift(-1))["row"]


def _repeats(kind: str, rows: pl.DataFrame) -> pl.Series:
    content = [name for name, dtype in rows.schema.items() if not dtype.is_nested() and name != "row"]
    # A connection that is still open is logged again and again; its last record is its longest.
    fullness = [pl.col("duration")] if kind == "flow" else []
    fullness += [pl.sum_horizontal(pl.col(content).is_not_null())]
    ties = [name for name in content if name not in ("key", "time", *_ORIGIN)]
    rows = rows.sort(
        ["key", "time", *(-value.cast(pl.Float64) for value in fullness), *ties, *_ORIGIN], nulls_last=True
    )
    sensor_id = pl.col("id")
    copied = sensor_id.is_not_null() & ~pl.struct("key", "time", "id").is_first_distinct()
    copies, rest = rows.filter(copied)["row"], rows.filter(~copied)
    if kind not in _SAME:
        return copies
    return pl.concat([copies, rest.filter(_second_flow() if kind == "flow" else _second_message())["row"]])


def _second_flow() -> pl.Expr:
    """Another sensor's record of the connection just before it."""
    gap, sensor_id = pl.col("time").diff(), pl.col("id")
    # One sensor too can log the same ports twice in a moment: after a refusal, or for ICMP, which has none.
    overlaps = gap.dt.total_microseconds() / 1e6 <= pl.col("duration").shift().fill_null(0)
    quick = pl.col("state").shift().is_in(["REJ", "RSTOS0", "RSTRH", "OTH"])
    same_ping = pl.col("icmp_type").is_not_null() & (gap == timedelta(0))
    # A capture that began later has only the end of a connection that was open.
    joined_late = _WITHIN & (pl.col("protocol") == "tcp") & sensor_id.is_not_null()
    is_same = _CLOSE & (same_ping | _HAS_PORT & (overlaps | ~quick)) | _HAS_PORT & joined_late
    return is_same & sensor_id.ne_missing(sensor_id.shift())


def _second_message() -> pl.Expr:
    """A message can really repeat within a moment, so of each such run only the first sensor's records stay."""
    return _HAS_PORT & pl.col("id").ne_missing(pl.col("id").first().over((~_CLOSE).cum_sum()))
