"""Who a host or peer dealt with, from a case's summaries alone."""

from dataclasses import dataclass

import polars as pl

from vedette.case.case import Case
from vedette.case.folder import read_summary
from vedette.case.pivot import Pivot

col = pl.col


@dataclass(frozen=True)
class _Aspect:
    """The rows of a ``summary`` in which one of ``columns`` names the value, grouped by ``keys``."""

    title: str
    summary: str
    columns: tuple[str, ...]
    keys: tuple[str, ...]


_ASPECTS = (
    _Aspect("Who connected to it", "channels", ("dst_ip",), ("src_ip", "protocol", "dst_port")),
    _Aspect("What it connected to", "channels", ("src_ip",), ("dst_ip", "protocol", "dst_port")),
    _Aspect("Names that led to it", "answers", ("answer",), ("query",)),
    _Aspect("Who looked it up", "lookups", ("query",), ("src_ip",)),
    _Aspect("Addresses that it had", "answers", ("query",), ("answer",)),
    _Aspect("Who asked it for pages", "requests", ("server_name",), ("src_ip", "user_agent")),
    _Aspect("Who opened TLS to it", "hellos", ("server_name",), ("src_ip", "dst_ip")),
    _Aspect("Names that it looked up", "lookups", ("src_ip",), ("query",)),
    _Aspect("Logons", "logons", ("src_ip", "target", "user"), ("src_ip", "target", "user", "service", "success")),
)


def profile(found: Pivot) -> dict[str, pl.DataFrame]:
    """Tables by title, busiest rows first, each with ``count``, ``start`` and ``end``. Empty ones are left out."""
    tables = {}
    for aspect in _ASPECTS:
        is_domain = aspect.columns[0] in ("query", "server_name")
        if is_domain and found.type != "name":
            continue
        tests = [found.under(name) if is_domain else col(name).is_in(found.names) for name in aspect.columns]
        rows = read_summary(found.case, aspect.summary, pl.any_horizontal(tests))
        if rows is not None and rows.height:
            sums = [pl.sum(name) for name in ("count", "src_bytes", "dst_bytes") if name in rows]
            grouped = rows.group_by(aspect.keys).agg(*sums, pl.min("start"), pl.max("end"))
            tables[aspect.title] = grouped.sort("count", "start", descending=[True, False])
    return tables


def role_holders(case: Case) -> dict[str, list[str]]:
    """The addresses that have each role."""
    holders: dict[str, list[str]] = {}
    for address, roles in case.survey.roles.items():
        for role in roles:
            holders.setdefault(role, []).append(address)
    return holders


def parties(case: Case) -> pl.DataFrame:
    """Each suspect and peer of an incident: ``party``, ``part``, its worst ``incident``, ``severity``, ``roles``."""
    rows = [
        (name, part, incident.id, incident.severity, ", ".join(case.survey.roles.get(name, ())))
        for incident in case
        for part, names in (("suspect", incident.suspects), ("peer", incident.peers))
        for name in names
    ]
    schema = dict.fromkeys(["party", "part", "incident", "severity", "roles"], pl.String)
    return pl.DataFrame(rows, schema, orient="row").unique(["party", "part"], keep="first", maintain_order=True)
