"""``vedette noise``."""

import vedette
from vedette.cli.options import CaseArgument
from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.model.text import plural

app = command_app()


@app.command()
def noise(folder: CaseArgument, form: FormatOption = Format.TABLE) -> None:
    """Propose allow rules for the bulk of harmless alerts. None hides any part of a raised incident.

    As a table, the output is a file for --allow, with what each rule would hide in its comment.
    """
    patterns = vedette.noise(vedette.open_case(folder))
    if form != Format.TABLE:
        emit(patterns, form)
    elif patterns.height:
        print(*patterns["rule"], sep="\n")
    if patterns.is_empty():
        remark("No pattern of harmless alerts is large enough for a rule.")
    else:
        alerts, share = patterns.select("alerts", "share").sum().row(0)
        remark(f"{plural(patterns.height, 'rule')} would hide {plural(alerts, 'alert')}, {share:.0%} of all.")
