"""``vedette evaluate``."""

from pathlib import Path
from typing import Annotated

import typer

from vedette.cli.output import Format, FormatOption, command_app, emit
from vedette.train import evaluate

app = command_app()


@app.command("evaluate")
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from vedette train.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Labelled rows that training did not see.")],
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The label column, if it is not that of training.")
    ] = None,
    normal: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The label of normal rows, if it is not that of training.")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Measure a trained model on labelled rows.

    Each line sets one subset of the threats against all normal rows.
    """
    emit(evaluate(model, table, label=label, normal=normal), form)
