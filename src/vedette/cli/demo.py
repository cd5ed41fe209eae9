"""``vedette demo``."""

from pathlib import Path
from typing import Annotated

import typer

import vedette
from vedette.cli.incidents import print_case
from vedette.cli.output import Format, FormatOption, command_app, remark

app = command_app()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="CASE", help="Where the case and its logs go.")] = Path("vedette-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other hosts and times.")] = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Simulate an office day with an intrusion, hunt it, and write the case."""
    print_case(vedette.demo(out, seed), form)
    remark(f"Next: vedette show {out} 1")
