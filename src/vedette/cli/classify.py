"""``vedette classify``."""

from pathlib import Path
from typing import Annotated

import typer

from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.model.text import plural
from vedette.train import classify

app = command_app()


@app.command("classify")
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from vedette train.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Rows with the model's columns, in any order.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """Score each row of a table with a trained model."""
    verdicts = classify(model, table)
    emit(verdicts, form)
    remark(f"{plural(verdicts.filter('threat').height, 'threat')} in {plural(verdicts.height, 'row')}")
