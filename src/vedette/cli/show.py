"""``vedette show``."""

from typing import Annotated

import polars as pl
import typer

import vedette
from vedette.cli.incidents import print_case, print_json, width
from vedette.cli.options import CaseArgument, IncidentArgument
from vedette.cli.output import Format, FormatOption, command_app, emit
from vedette.report import terminal

app = command_app()


@app.command()
def show(
    folder: CaseArgument,
    name: IncidentArgument = None,
    suppressed: Annotated[bool, typer.Option("--suppressed", help="List what allow rules hide, and why.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the incidents of a case, or print one with its evidence and the first events behind it."""
    case = vedette.open_case(folder)
    if suppressed:
        rows = vedette.suppressed(case)
        rows = rows.filter(pl.col("incident") == name) if name else rows
        emit(rows.select("incident", "score", "summary", "rule") if form == Format.TABLE else rows, form)
        return
    if name is None:
        print_case(case, form)
        return
    incident = case.incident(name)
    if form == Format.TABLE:
        print(*terminal.details(case, incident, width()), sep="\n")
    elif form == Format.CSV:
        emit(case.findings.filter(pl.col("incident") == incident.id), form)
    else:
        print_json(incident)
