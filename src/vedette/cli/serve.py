"""``vedette serve``."""

from contextlib import suppress
from typing import Annotated

import typer

from vedette.cli.options import CaseArgument
from vedette.cli.output import command_app, remark
from vedette.model.errors import needs_extra

app = command_app()


@app.command()
def serve(
    folder: CaseArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 is any free one.")] = 0,
) -> None:
    """Open a case in the browser. Only this machine can connect, and only with the link that is printed."""
    with needs_extra("web"):
        from vedette.web import server
    with suppress(KeyboardInterrupt):
        server.serve(folder, port, _announce)


def _announce(link: str) -> None:
    remark("Open this link, and keep it to yourself. Ctrl+C stops the console.")
    print(link, flush=True)
