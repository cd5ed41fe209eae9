"""The pictures that prove a finding, as plain numbers. ``templates/pictures.html`` draws them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl

from vedette.case.atomic import write_text
from vedette.case.case import Case, behind, finding_id
from vedette.model.events import ESTABLISHED
from vedette.model.findings import Finding
from vedette.model.text import duration, plural, size
from vedette.report.masking import mask

col = pl.col
Picture = dict[str, Any]

_CACHE = "pictures-1.json"
_TIME_BINS, _GAP_BINS, _SPREAD_CELLS = 96, 40, (80, 24)
_BARS, _LABEL_LENGTH, _LEAST_GAPS = 5, 120, 8
_SCANS = ("discovery", "reconnaissance")
#: For each kind of event, what tells most about it.
_TELLING = {
    "dns": ("Names looked up", ["query"]),
    "http": ("Requests", ["method", "uri"]),
    "tls": ("Server names", ["server_name"]),
    "auth": ("Accounts", ["user"]),
    "alert": ("Alerts", ["signature"]),
    "file": ("Files", ["action", "name"]),
    "call": ("Calls", ["target", "operation"]),
    "host": ("What ran", ["process", "command_line", "target"]),
}


def pictures(case: Case, findings: Sequence[Finding]) -> dict[str, list[Picture]]:
    """The pictures of each finding, by its id. They are kept beside the events that they were drawn from."""
    if case.data is None:
        return {finding_id(finding): list(_comparisons(finding)) for finding in findings}
    drawn: dict[str, list[Picture]] = {}
    with suppress(OSError, ValueError):
        drawn = json.loads((case.data / _CACHE).read_bytes())
    if missing := [finding for finding in findings if finding_id(finding) not in drawn]:
        drawn |= {finding_id(finding): list(_comparisons(finding)) for finding in missing}
        for finding, events in _with_events(case, missing):
            own = drawn[finding_id(finding)]
            if not own:
                own += _shapes(finding, events)
            if not own and finding.start < finding.end:
                own.append(_activity("While it lasted", events["time"], finding.start, finding.end))
            period = min(case.survey.start, finding.start), max(case.survey.end, finding.end)
            own.append(_activity(f"{plural(events.height, 'event')} in the logs' period", events["time"], *period))
        with suppress(OSError):  # A case that cannot be written is still shown.
            if case.data.is_dir():
                write_text(case.data / _CACHE, json.dumps(drawn))
    return drawn


def _with_events(case: Case, findings: Sequence[Finding]) -> Iterator[tuple[Finding, pl.DataFrame]]:
    """Each kind of event is read once, for all the findings that rest on it."""
    by_kind = defaultdict(list)
    for finding in findings:
        if "events" in finding.evidence:
            by_kind[finding.evidence["events"]["kind"]].append(finding)
    for kind, own in by_kind.items():
        sources = [finding.evidence["events"].get("src_ip") for finding in own]
        tests = [behind(finding) for finding, source in zip(own, sources, strict=True) if not isinstance(source, str)]
        if named := [source for source in sources if isinstance(source, str)]:
            tests.append(col("src_ip").is_in(named))
        needed = {name for finding in own for name in behind(finding).meta.root_names()}
        needed |= {"dst_ip", "dst_port", "state", "duration"} if kind == "flow" else {*_TELLING.get(kind, ("", []))[1]}
        events = case.events(kind).filter(pl.any_horizontal(tests)).select(sorted(needed)).collect()
        yield from ((one, rows) for one in own if (rows := events.filter(behind(one))).height)


def _comparisons(finding: Finding) -> Iterator[Picture]:
    """The pictures that need only the finding's own numbers."""
    evidence = finding.evidence
    if "sent_bytes" in evidence:
        amounts = [("Sent", evidence["sent_bytes"]), ("Received", evidence.get("received_bytes") or 0)]
        yield _bars("Bytes in each direction", [(name, count, size(count)) for name, count in amounts])
    if all(isinstance(evidence.get(key), int | float) for key in ("amount", "usual")):
        is_bytes = evidence.get("measure") in ("sent", "served") or "sent" in evidence.get("trait", "")
        unit = size if is_bytes else "{:,.0f}".format
        amounts = [("Now", evidence["amount"]), ("Usual", evidence["usual"])]
        yield _bars("Against the baseline", [(name, count, unit(count)) for name, count in amounts])


def _shapes(finding: Finding, events: pl.DataFrame) -> Iterator[Picture]:
    kind = finding.evidence["events"]["kind"]
    is_timed = "period_seconds" in finding.evidence
    if is_timed or (kind == "flow" and finding.stage == "command-and-control"):
        gaps = (events["time"].sort().diff().dt.total_microseconds() / 1e6).drop_nulls()
        if (gaps := gaps.filter(gaps >= 0.5)).len() >= _LEAST_GAPS:
            yield _intervals(gaps, finding.evidence.get("period_seconds"))
        elif kind == "flow" and events["duration"].count():
            longest = events.select("duration", "time").drop_nulls().sort(pl.all(), descending=True).head(_BARS).rows()
            yield _bars("Longest connections", [(f"from {at:%H:%M}", held, duration(held)) for held, at in longest])
    elif kind == "flow" and finding.stage in _SCANS and events.height > _BARS:
        yield _spread(events)
    elif kind == "flow":
        yield from _commonest("Destinations", events.select("dst_ip", "dst_port"), " port ")
    elif kind in _TELLING:
        yield from _commonest(_TELLING[kind][0], events.select(_TELLING[kind][1]))


def _intervals(gaps: pl.Series, period: float | None) -> Picture:
    usual = period or gaps.sort()[gaps.len() // 2]
    # The usual gap falls in the middle of a bar, so that a steady timer is one bar and not two.
    longest = usual * _GAP_BINS / (_GAP_BINS // 3 + 0.5)
    return {
        "type": "columns",
        "title": f"Time between connections: usually {duration(usual)}",
        "counts": _counts(gaps / longest, _GAP_BINS),
        "axis": ["0", duration(longest / 2), f"{duration(longest)} or more"],
    }


def _activity(title: str, times: pl.Series, start: datetime, end: datetime) -> Picture:
    return {
        "type": "columns",
        "title": title,
        "counts": _counts(_shares(times, start, end), _TIME_BINS),
        "axis": time_axis(start, end),
    }


def _spread(flows: pl.DataFrame) -> Picture:
    column = max(("dst_ip", "dst_port"), key=lambda name: flows[name].n_unique())
    targets = flows[column].drop_nulls().unique()
    if column == "dst_ip":  # Shorter first puts addresses of one network in the order of their numbers.
        targets = targets.to_frame().sort(col(column).cat.len_bytes(), col(column).cast(pl.String))[column]
    else:
        targets = targets.sort()
    start, end = flows.select(pl.min("time"), end=pl.max("time")).row(0)
    (across, down), places = _SPREAD_CELLS, targets.to_frame().with_row_index("place")
    flows = flows.join(places, on=column)
    cells = flows.select(
        x=(_shares(flows["time"], start, end) * across).round() / across,
        y=(col("place") / max(targets.len() - 1, 1) * down).round() / down,
        answered=col("state").is_in(ESTABLISHED).fill_null(False),
    )
    noun = plural(targets.len(), "address" if column == "dst_ip" else "port")
    return {
        "type": "spread",
        "title": f"{noun} from {targets[0]} up to {targets[-1]}; large dots answered",
        "points": cells.unique().sort(pl.all()).rows(),
        "axis": time_axis(start, end),
    }


def _commonest(title: str, columns: pl.DataFrame, separator: str = " ") -> Iterator[Picture]:
    text = pl.concat_str(pl.exclude("len").cast(pl.String), separator=separator, ignore_nulls=True)
    counts = columns.group_by(pl.all()).len().select(text=text, count="len").filter(col("text") != "")
    rows = counts.sort("count", "text", descending=[True, False]).head(_BARS).rows()
    if rows:
        title += f": {len(rows)} of {counts.height:,}" if counts.height > len(rows) else ""
        yield _bars(title, [(clipped(mask(text)), count, f"{count:,}") for text, count in rows])


def _bars(title: str, rows: Sequence[tuple[str, float, str]]) -> Picture:
    most = max(amount for _, amount, _ in rows) or 1
    return {"type": "bars", "title": title, "rows": [(name, amount / most, text) for name, amount, text in rows]}


def _shares(times: pl.Series, start: datetime, end: datetime) -> pl.Series:
    return (times - start).dt.total_microseconds() / 1e6 / ((end - start).total_seconds() or 1)


def _counts(shares: pl.Series, bins: int) -> list[int]:
    counts = dict((shares * bins).clip(0, bins - 1).cast(pl.Int32).value_counts().rows())
    return [counts.get(index, 0) for index in range(bins)]


def time_axis(start: datetime, end: datetime) -> list[str]:
    """Labels for the two ends and the middle of a period."""
    seconds = (end - start).total_seconds()
    form = "%H:%M:%S" if seconds < 600 else "%H:%M" if start.date() == end.date() else "%d %b %H:%M"
    return [moment.strftime(form) for moment in (start, start + (end - start) / 2, end)]


def clipped(text: str, length: int = _LABEL_LENGTH) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
