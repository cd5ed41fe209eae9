"""``vedette query``."""

from typing import Annotated

import typer

import vedette
from vedette.cli.options import CaseArgument
from vedette.cli.output import Format, FormatOption, command_app, emit

app = command_app()


@app.command()
def query(
    folder: CaseArgument,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT. SHOW TABLES and DESCRIBE flow work too.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """Run SQL over the events, findings and incidents of a case. It can read nothing else."""
    emit(vedette.query(vedette.open_case(folder), sql), form)
