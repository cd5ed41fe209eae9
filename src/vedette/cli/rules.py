"""``vedette rules``."""

from pathlib import Path
from typing import Annotated

import typer

import vedette
from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.model.text import plural

app = command_app()


@app.command()
def rules(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Rules, or folders of them.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Check Sigma rules and signatures, and say why any cannot run. Without a path, list the shipped rules."""
    rows = vedette.list_rules(*paths or ())
    emit(rows if paths else rows.drop("problem", "place"), form)
    remark(f"{plural(rows.height, 'rule')}, of which {rows['problem'].count():,} cannot run.")
