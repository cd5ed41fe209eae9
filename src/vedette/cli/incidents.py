"""Printing incidents and progress, for the commands that hunt or show."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from vedette.case.case import Case
from vedette.cli.output import Format, emit, remark
from vedette.model.documents import to_json
from vedette.model.findings import Incident
from vedette.pipeline.intake import Progress
from vedette.report import terminal

_PATIENCE_SECONDS = 1


def width() -> int:
    return max(60, min(shutil.get_terminal_size().columns, 120))


def print_json(incident: Incident) -> None:
    print(json.dumps(incident, default=to_json))


def print_case(case: Case, form: Format) -> None:
    """The incidents to stdout; what was read, and what could not be looked for, to stderr."""
    for line in terminal.context(case):
        print(*terminal.wrap(line, width() if sys.stderr.isatty() else 10_000), sep="\n", file=sys.stderr)
    if case.folder:
        remark(f"Report: {case.folder / 'report.html'}")
    if form == Format.TABLE:
        print(file=sys.stderr, flush=True)
        print(*terminal.overview(case, width()), sep="\n")
    elif form == Format.CSV:
        emit(case.incidents, form)
    else:
        for incident in case:
            print_json(incident)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr that appears only on a terminal, and only once a run has taken a while."""
    started, bars = time.monotonic(), list[Any]()
    with ExitStack() as stack:

        def update(activity: str, done: float) -> None:
            if not bars and sys.stderr.isatty() and time.monotonic() - started > _PATIENCE_SECONDS:
                import rich.console
                import rich.progress

                bars.append(
                    stack.enter_context(
                        rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True)
                    )
                )
                bars[0].add_task(activity, total=1)
            for bar in bars:
                bar.update(bar.task_ids[0], description=activity, completed=done)

        yield update
