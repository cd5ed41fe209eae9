"""``vedette knowledge``: fetch or import the public catalogues."""

from pathlib import Path
from typing import Annotated

import typer

from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.knowledge.catalogues import fetch_catalogues, import_catalogues

app = command_app(help="Fetch or import the ATT&CK, CAPEC and CWE catalogues.", no_args_is_help=True)


@app.command()
def fetch(form: FormatOption = Format.TABLE) -> None:
    """Download ATT&CK, CAPEC and CWE from MITRE, and the known exploited vulnerabilities from CISA."""
    emit(fetch_catalogues(notify=remark), form)


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Catalogues, vulnerability reports, or folders of them.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """Read local copies of the catalogues, and of the CVE list."""
    emit(import_catalogues(files, notify=remark), form)
