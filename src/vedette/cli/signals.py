"""``vedette signals``"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from vedette.cli.output import Format, FormatOption, command_app, emit, remark
from vedette.forecast.signals import SOURCES, Interests, fetch_signals, make_signals

app = command_app()


@app.command("signals")
def run(
    source: Annotated[str, typer.Argument(help=f"One of {', '.join(SOURCES)}; or fetch.")],
    files: Annotated[
        list[str] | None, typer.Argument(help="The exports. After fetch: any of kev, gdelt and cve.")
    ] = None,
    organisation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name of your organisation. Repeatable.")
    ] = None,
    sector: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="Such as defence, or banking=bank,banks. Repeatable.")
    ] = None,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="The FIPS code of the country whose instability counts.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="With fetch: where the files go.")] = Path("signals"),
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="With fetch: GDELT's first day (a week ago).")
    ] = None,
    url: Annotated[str | None, typer.Option(help="With fetch: a mirror to use instead.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Make daily signals for the forecast from raw exports, or fetch the exports that are open."""
    if source == "fetch":
        first = since.date() if since else None
        emit(fetch_signals(files or ["kev", "gdelt"], out, since=first, url=url, notify=remark), form)
    else:
        emit(make_signals(source, files or [], Interests(organisation or (), sector or (), country)), form)
