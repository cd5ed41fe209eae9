"""The first sight of something rare, in a host or user whose habits had settled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from vedette.detect.detector import SPAN, Row, events, strongest
from vedette.detect.novelty import DAY, FAIR, STRONG, Novelty, code, lack_of_history, odd_rows, recent
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.habits import ENTRIES, HOUR_OF_START, PROGRAMS, STARTS, TRAFFIC, history, peer_groups
from vedette.summarise.network import Network
from vedette.summarise.tables import CHANNELS, HELLOS, REQUESTS

col = pl.col

#: Ports from here on are mostly negotiated for one call.
_DYNAMIC_PORTS = 32768
#: A peer is steady once it was called in this many different minutes.
_STEADY_MINUTES = 30
_NAMED = 3


def _active_hours(network: Network) -> pl.DataFrame:
    tables = (TRAFFIC,) if "flow" in network.kinds else (HELLOS, REQUESTS)
    return pl.concat(history(network, table).select("src_ip", HOUR_OF_START) for table in tables).unique()


def _of_hosts(network: Network, uses: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
    """Each host's first use of each value, and a row without a value for each hour in which it was active."""
    firsts = uses.lazy().group_by("src_ip", value=value).agg(*SPAN).drop_nulls().with_columns(HOUR_OF_START).collect()
    rows = pl.concat([firsts, network.view(_active_hours)], how="diagonal") if firsts.height else firsts
    return rows.join(network.view(peer_groups), on="src_ip").with_columns(entity="src_ip", subject="src_ip")


def _answered(network: Network) -> pl.DataFrame:
    channels = history(network, CHANNELS).select(
        "src_ip", "dst_ip", "dst_port", "count", "start", "end", "accepted", "minutes", "hours"
    )
    return channels.filter(network.is_home("src_ip"), col("accepted") > 0)


def _ports(network: Network) -> pl.DataFrame:
    return _of_hosts(network, network.view(_answered), pl.when(col("dst_port") < _DYNAMIC_PORTS).then("dst_port"))


def _inside_peers(network: Network) -> pl.DataFrame:
    return _of_hosts(network, network.view(_answered).filter(network.is_home("dst_ip")), col("dst_ip"))


def _rare_channels(network: Network) -> pl.DataFrame:
    """Those to outside peers that at most two hosts use."""
    outside = network.view(_answered).filter(network.is_outside("dst_ip"), ~col("dst_port").is_in([53, 123]))
    return outside.filter(col("src_ip").n_unique().over("dst_ip") <= 2)


def _outside_peers(network: Network) -> pl.DataFrame:
    return _of_hosts(network, network.view(_rare_channels), col("dst_ip"))


def _steady_peers(network: Network) -> pl.DataFrame:
    """A browser finds new peers all day, but seldom keeps to one."""
    steady = network.view(_rare_channels).filter(col("minutes") >= _STEADY_MINUTES, col("minutes") >= 3 * col("hours"))
    return _of_hosts(network, steady, col("dst_ip"))


def _fingerprints(network: Network) -> pl.DataFrame:
    return _of_hosts(network, history(network, HELLOS), col("fingerprint"))


def _agents(network: Network) -> pl.DataFrame:
    """Version numbers are left out, so that an update is no new client."""
    return _of_hosts(network, history(network, REQUESTS), col("user_agent").str.replace_all(r"\d[\d._]*", "*"))


def _programs(network: Network) -> pl.DataFrame:
    return history(network, PROGRAMS).with_columns(entity="machine", subject="machine", group=0, value="program")


def _parents(network: Network) -> pl.DataFrame:
    pair = pl.format("{} → {}", "caller", "program").cast(pl.Categorical)
    starts = history(network, STARTS).group_by("hour", "host", entity="machine", value=pair).agg(*SPAN)
    return starts.with_columns(subject="entity", group=0)


def _logon_hours(network: Network) -> pl.DataFrame:
    begin = col("hour") % 24 // 3 * 3
    entries = history(network, ENTRIES).group_by("hour", entity="user")
    return entries.agg(*SPAN, subject=pl.coalesce("src_ip", "user").min()).with_columns(
        group=0, value=pl.format("{}:00 to {}:00 UTC", begin, begin + 3)
    )


@dataclass(frozen=True)
class Habit:
    """``rows`` gives each ``value`` that an ``entity`` used in an ``hour``, once; ``column`` holds it in the events.

    A habit that is too personal to borrow from others needs ``least_hours`` of the entity's own.
    """

    name: str
    kind: str
    rows: Callable[[Network], pl.DataFrame]
    technique: str
    deed: str
    column: str | None = None
    least_hours: int = 0


_HABITS = (
    Habit("port", "flow", _ports, "T1571", "used port {values}", "dst_port"),
    Habit("inside-peer", "flow", _inside_peers, "T1021", "connected to {values}", "dst_ip"),
    Habit("steady-peer", "flow", _steady_peers, "T1071", "kept calling {values}", "dst_ip"),
    Habit("outside-peer", "flow", _outside_peers, "T1071", "called {values}", "dst_ip"),
    Habit("fingerprint", "tls", _fingerprints, "T1573", "used the TLS client {values}", "fingerprint"),
    Habit("user-agent", "http", _agents, "T1071.001", "used the web client {values}"),
    Habit("program", "host", _programs, "T1204", "ran {values}"),
    Habit("parent", "host", _parents, "T1059", "ran {values}"),
    Habit("logon-hour", "auth", _logon_hours, "T1078", "logged on as {entity} in the hours {values}", least_hours=24),
)


class FirstSight(Novelty):
    """A host or user that seldom does anything new uses a peer, port, client, program or hour that few others do.

    Look-alikes: newly installed software, a change of job, an administrator's visit.
    """

    name = "first-sight"
    needs = ("flow", "tls", "http", "host", "auth")
    techniques = {
        "T1071": "command-and-control",
        "T1071.001": "command-and-control",
        "T1571": "command-and-control",
        "T1573": "command-and-control",
        "T1021": "lateral-movement",
        "T1204": "execution",
        "T1059": "execution",
        "T1078": "initial-access",
    }

    def departures(self, network: Network) -> Iterator[Finding]:
        told: set[tuple[str, str]] = set()
        for habit in (habit for habit in _HABITS if habit.kind in network.kinds):
            firsts = _firsts(habit.rows(network), network).filter(col("hours") >= habit.least_hours)
            for row in strongest(firsts, -col("chance")):
                values = [str(value) for value in row["values"]]
                if not told.issuperset(news := {(row["subject"], value) for value in values}):
                    told |= news
                    yield self._finding(habit, row, values)

    def blind_spots(self, network: Network) -> Iterator[str]:
        return lack_of_history(network)  # for all the detectors of habits, as this one runs whenever any does

    def _finding(self, habit: Habit, row: Row, values: list[str]) -> Finding:
        named = ", ".join(values[:_NAMED]) + (f" and {len(values) - _NAMED:,} more" if len(values) > _NAMED else "")
        what = habit.deed.format(values=named, entity=row["entity"])
        others = f"{plural(row['others'], 'other')} like it had" if row["others"] else "no other like it had"
        peers = values[:10] if habit.column == "dst_ip" else [None]
        return self.departure(
            {**row, "peer": peers[0]},
            STRONG if row["hours"] >= 24 and row["chance"] < 0.01 else FAIR,
            f"{what} for the first time",
            f"{what[0].upper()}{what[1:]} for the first time in {plural(row['hours'], 'active hour')} or more; "
            f"{others}, and the chance of anything so new was 1 in {1 / row['chance']:,.0f}.",
            habit.technique,
            habit=habit.name,
            values=values[:10],
            chance=round(row["chance"], 6),
            peers=peers[1:] or None,
            victim=True if habit.name == "inside-peer" else None,
            events=_selection(habit, row),
        )


def _firsts(rows: pl.DataFrame, network: Network) -> pl.DataFrame:
    """The odd ``values`` of each subject, by the day on which they first appeared."""
    from vedette.learn.baseline import judge_habits

    odd = odd_rows(rows, judge_habits, code("value")).drop_nulls("value").sort("start", "value")
    first = pl.exclude("count", "start", "end").first()
    values = odd.group_by("entity", "value", maintain_order=True).agg(*SPAN, first)
    return recent(values.group_by("entity", "subject", DAY).agg(*SPAN, first, values="value"), network)


def _selection(habit: Habit, row: Row) -> dict[str, Any]:
    if habit.kind == "auth":
        return events("auth", user=row["entity"])
    if habit.kind == "host":
        return events("host", host=row["host"])
    return events(habit.kind, src_ip=row["subject"], **({habit.column: row["values"][:100]} if habit.column else {}))


DETECTORS = [FirstSight()]
