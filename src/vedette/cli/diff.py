"""``vedette diff``."""

from pathlib import Path
from typing import Annotated

import typer

import vedette
from vedette.cli.output import Format, FormatOption, command_app, emit, remark

app = command_app()


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier case.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later case.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """List the incidents that are new, worse and gone."""
    changes = vedette.diff(vedette.open_case(old), vedette.open_case(new))
    remark(", ".join(f"{(changes['change'] == change).sum():,} {change}" for change in ("new", "worse", "gone")) + ".")
    emit(changes, form)
