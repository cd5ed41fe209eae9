"""``vedette signature``."""

from typing import Annotated

import typer

import vedette
from vedette.cli.completion import incident_ids
from vedette.cli.options import CaseArgument
from vedette.cli.output import command_app

app = command_app()


@app.command()
def signature(
    folder: CaseArgument,
    name: Annotated[str, typer.Argument(metavar="ID", help="An incident's id or rank.", autocompletion=incident_ids)],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="What to call it.")] = None,
) -> None:
    """Print a signature, in YAML, that finds intrusions like this incident. Save it, and give it to hunt --rules."""
    print(vedette.derive_signature(vedette.open_case(folder), name, title), end="")
