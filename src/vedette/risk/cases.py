"""What a case says about attack trees."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from vedette.case.case import Case
from vedette.case.folder import open_case, read_summary
from vedette.case.trees import tree_files
from vedette.case.verdicts import is_confirmed
from vedette.model.events import ESTABLISHED
from vedette.risk.formats import load
from vedette.risk.log import record
from vedette.risk.repository import scenarios
from vedette.risk.situation import Situation
from vedette.risk.tree import Tree

_KINDS = {"web-requests": ("http", "tls"), "lookups": ("dns",), "logons": ("auth",), "flows": ("flow",)}
_SMTP_PORT = 25


def situation_of(case: Case | str | Path, confirmed: Iterable[str] = ()) -> Situation:
    """The findings and exposures of a case, or of its folder.

    ``confirmed`` are the ids of incidents to count as confirmed, beside those that have that verdict.
    """
    case = case if isinstance(case, Case) else open_case(case)
    incidents = {incident.id: incident for incident in [*map(case.incident, confirmed), *filter(is_confirmed, case)]}
    return Situation(
        findings=[finding for incident in case for finding in incident.findings],
        confirmed=[incident.findings for incident in incidents.values()],
        exposures=_exposures(case),
        start=case.survey.start,
        end=case.survey.end,
        machine=case.survey.machine,
    )


def trees_of(folder: Path) -> dict[str, Tree]:
    """The shipped scenarios, with the trees that were drawn or edited for the case in ``folder``, by name."""
    return scenarios() | {path.stem: replace(load(path), name=path.stem) for path in tree_files(folder)}


def record_scenarios(case: Case) -> None:
    """Log the crossings of the shipped scenarios, and of its own trees, in a stored case."""
    assert case.folder
    record(case.folder, trees_of(case.folder).values(), situation_of(case))


def _exposures(case: Case) -> dict[str, list[tuple[datetime, int]]]:
    """Counts by hour, each at the time of its last event. What the logs never show is unknown, not zero."""
    if case.data is None:
        return {}
    exposures = {"mails": _mails(case)}
    for name, kinds in _KINDS.items():
        tables = [table for kind in kinds if (table := read_summary(case, f"{kind}-hours")) is not None]
        exposures[name] = sorted(row for table in tables for row in table.select("end", "count").iter_rows())
    return {name: counts for name, counts in exposures.items() if counts}


def _mails(case: Case) -> list[tuple[datetime, int]]:
    """Flows do not show messages, so each SMTP session stands for one."""
    time = pl.col("time")
    sessions = case.events("flow").filter(pl.col("dst_port") == _SMTP_PORT, pl.col("state").is_in(ESTABLISHED))
    hours = sessions.group_by(hour=time.dt.truncate("1h")).agg(time.max(), pl.len())
    return hours.select("time", "len").sort("time").collect().rows()
