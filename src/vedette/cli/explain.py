"""``vedette explain``."""

import shutil
from dataclasses import asdict
from typing import Annotated

import polars as pl
import typer

from vedette.cli.output import Format, FormatOption, command_app, emit
from vedette.knowledge.explaining import explain
from vedette.report.advice import explanation_lines

app = command_app()


@app.command("explain")
def show_explanation(
    name: Annotated[str, typer.Argument(metavar="ID", help="A detector, or an id of ATT&CK, CAPEC, CWE or CVE.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """Say what something is, why it works, and how to contain, remove and prevent it."""
    explanation = explain(name)
    if form == Format.TABLE:
        print(*explanation_lines(explanation, min(shutil.get_terminal_size().columns, 120)), sep="\n")
    else:
        emit(pl.DataFrame([asdict(explanation)]), form)
