"""``vedette read``."""

from typing import Annotated

import typer

from vedette.cli.options import Inputs, Since, Timezone, Until
from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.model.events import SCHEMAS
from vedette.pipeline.reading import read_in_parts
from vedette.report.reading import reading_remarks

app = command_app()


@app.command()
def read(
    paths: Inputs,
    kind: Annotated[str | None, typer.Option(help=f"Print these events: {', '.join(SCHEMAS)}.")] = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show each file's format and what became of its records or, with --kind, the events."""
    parts = read_in_parts(paths, kind, since=since, until=until, timezone=timezone)
    part, header = next(parts), True
    for following in parts:
        emit(part, form, header)
        part, header = following, False
    if not kind:
        emit(part.drop("notes"), form)
    for line in reading_remarks(part):
        remark(line)
