"""``vedette show``."""

from typing import Annotated

import polars as pl
import typer

import vedette
from vedette.cli.incidents import print_case, print_json, width
from vedette.cli.options import CaseArgument
from vedette.cli.output import Format, FormatOption, command_app, emit
from vedette.report import terminal

app = command_app()


@app.command()
def show(
    folder: CaseArgument,
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="An incident's id or rank.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the incidents of a case, or print one with its evidence and the first events behind it."""
    case = vedette.open_case(folder)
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
