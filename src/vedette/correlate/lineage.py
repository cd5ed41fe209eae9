"""Taint within a machine: the processes and files through which a flagged process came to run."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from vedette.correlate.machines import Machines, label
from vedette.correlate.policy import TaintPolicy
from vedette.correlate.scoring import EVERYDAY
from vedette.model.findings import Finding
from vedette.model.story import Hop
from vedette.summarise.network import Network

col = pl.col

_MOST_TRACED, _MOST_ANCESTORS = 12, 8
#: Two records of one process start differ by less than this.
_AT_ONCE = timedelta(seconds=1)


def lineage(findings: Sequence[Finding], machines: Machines, network: Network, policy: TaintPolicy) -> list[Hop]:
    """The hops that lead to the processes of the strongest ``findings``, each process and file entered once."""
    traced = [
        (place, finding, host)
        for place, finding in enumerate(findings)
        if finding.score > EVERYDAY and isinstance(finding.evidence.get("process_id"), str | int)
        for host in [finding.evidence.get("events", {}).get("host", finding.subject)]
        if isinstance(host, str)
    ][:_MOST_TRACED]
    if not traced or "process" not in policy.follow:
        return []
    actions = ["process_creation", *(["file_event"] if "file" in policy.follow else [])]
    keys = [(host, action) for host in {host for _, _, host in traced} for action in actions]
    events = network.events("host", pl.DataFrame(keys, ["host", "action"], orient="row").cast(pl.Categorical))
    events = events.select("time", "host", "action", "process", "process_id", "parent", "parent_id", "target")
    events = events.drop_nulls("process").sort(pl.all())
    found: dict[tuple[str, str], Hop] = {}
    for place, finding, host in traced:
        history = _History(
            events.filter(col("host") == host), label(machines.key(finding.subject, finding.start)), policy
        )
        for hop in history.leading_to(str(finding.evidence["process_id"]), finding.start, place):
            if (hop.host, hop.target) not in found or found[hop.host, hop.target].finding is None:
                found[hop.host, hop.target] = hop
    return list(reversed(found.values()))


class _History:
    """The processes that started on one machine, and the files that they wrote."""

    def __init__(self, events: pl.DataFrame, host: str, policy: TaintPolicy) -> None:
        self.starts = events.filter(col("action") == "process_creation")
        self.writes = events.filter(col("action") == "file_event")
        self.host, self.policy = host, policy

    def leading_to(self, process_id: str, time: datetime, finding: int | None) -> Iterator[Hop]:
        """The hops that end in a process, the last one first."""
        process, seen = self._start(process_id, time), set()
        while process and (name := _name(process)) not in seen:
            seen.add(name)
            time, deep = process["time"], len(seen) >= _MOST_ANCESTORS
            parent = None if deep else self._telling(self._start(process["parent_id"], time), seen)
            write = None if deep else self._write(process["process"], time)
            writer = write and self._telling(self._start(write["process_id"], write["time"]), seen)
            if write and (writer or not parent):
                source, kind = (_name(writer), "process") if writer else (self.host, "host")
                yield Hop(time, write["target"], name, "file", "process", "ran as", self.host, finding)
                yield Hop(write["time"], source, write["target"], kind, "file", "wrote", self.host)
                process = writer
            else:
                source, kind = (_name(parent), "process") if parent else (self.host, "host")
                yield Hop(time, source, name, kind, "process", "started", self.host, finding)
                process = parent
            finding = None

    def _start(self, process_id: str | None, time: datetime) -> dict[str, Any] | None:
        """Process ids are reused, so it is the last start of that id by then."""
        return _last(self.starts.filter(col("process_id") == process_id), time) if process_id else None

    def _write(self, path: str, time: datetime) -> dict[str, Any] | None:
        return _last(self.writes.filter(col("target").str.to_lowercase() == path.lower()), time - _AT_ONCE)

    def _telling(self, process: dict[str, Any] | None, seen: set[str]) -> dict[str, Any] | None:
        stops = not process or _name(process) in seen or _program(process).lower() in self.policy.stop_processes
        return None if stops else process


def _last(events: pl.DataFrame, time: datetime) -> dict[str, Any] | None:
    return next(events.filter(col("time") <= time + _AT_ONCE).tail(1).iter_rows(named=True), None)


def _program(process: dict[str, Any]) -> str:
    return PureWindowsPath(process["process"]).name


def _name(process: dict[str, Any]) -> str:
    return f"{_program(process)} ({process['process_id']})"
