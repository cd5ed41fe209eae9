"""``vedette coverage``."""

from typing import Annotated

import typer

import vedette
from vedette.cli.options import CaseArgument
from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.knowledge.coverage import coverage, useful_logs
from vedette.model.text import plural

app = command_app()


@app.command("coverage")
def show_coverage(
    folder: CaseArgument,
    logs: Annotated[bool, typer.Option("--logs", help="List the missing logs, and what each would add.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show which techniques the logs of a case could reveal, and which further log would add most."""
    case = vedette.open_case(folder)
    techniques, missing = coverage(case), useful_logs(case)
    emit(missing if logs else techniques, form)
    searched, recorded, blind = ((techniques["coverage"] == level).sum() for level in ("searched", "recorded", "blind"))
    remark(f"Of {techniques.height} techniques: {searched} searched for, {recorded} only recorded, {blind} blind.")
    if missing.height and (best := missing.row(0, named=True))["more_visible"]:
        remark(f"Adding {best['source']} would show the most: {plural(best['more_visible'], 'more technique')}.")
