"""The hunt in one process."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from vedette.case.case import Case
from vedette.case.folder import drafting
from vedette.case.spool import Spool
from vedette.model.ahead import ahead
from vedette.model.errors import needs_extra
from vedette.model.settings import load_settings
from vedette.pipeline.analysis import Analysis
from vedette.pipeline.intake import Paths, Progress, accounts, distinct_events, silent, take_in


def hunt(
    paths: Paths,
    *,
    out: str | Path | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Case:
    """Find the incidents in the logs and captures under ``paths``.

    ``out`` is a folder in which to store the case with its events. ``options`` are those of the command:
    ``home``, ``allow``, ``intel``, ``assets``, ``rules``, ``baseline``, ``model``, ``since``, ``until`` and
    ``timezone``. ``cluster`` is the address of a Dask scheduler whose workers do the reading, or ``local``.
    Bad input raises :class:`vedette.VedetteError`.
    """
    settings = load_settings(**options)
    if cluster:
        with needs_extra("cluster"):
            from vedette.pipeline.cluster import hunt_on

        return hunt_on(cluster, paths, Path(out) if out else None, settings, progress)
    analysis = Analysis(settings, Path(out) if out else None)
    summaries = analysis.summaries()
    with drafting(Path(out)) if out else nullcontext() as draft, Spool() as spool:
        sources = take_in(paths, settings, spool, progress)
        for kind, events in ahead(distinct_events(spool, sources, progress)):
            summaries.add(summaries.reduce(kind, events))
            if draft:
                draft.add_events(kind, events)
        progress("Detecting", 0)
        case = analysis.conclude(summaries, spool.select, accounts(sources))
        if draft:
            from vedette.pipeline.publishing import publish  # A hunt that stores nothing does without NumPy and Jinja.

            case = publish(draft, case, summaries.filled())
        return case
