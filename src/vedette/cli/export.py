"""``vedette export``."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

import vedette
from vedette.cli.completion import incident_ids
from vedette.cli.options import CaseArgument
from vedette.cli.output import command_app
from vedette.report.exports import FORMATS

app = command_app()
Target = StrEnum("Target", {name: name for name in FORMATS})  # type: ignore[misc]


@app.command()
def export(
    folder: CaseArgument,
    to: Annotated[Target, typer.Option(help="The format.", case_sensitive=False)],
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Default: those raised or confirmed.", autocompletion=incident_ids),
    ] = None,
    low: Annotated[bool, typer.Option("--low", help="Include the low incidents.")] = False,
) -> None:
    """Print the incidents of a case for another tool, with passwords and tokens masked."""
    sys.stdout.write(vedette.export(vedette.open_case(folder), to.value, names or (), low=low))
