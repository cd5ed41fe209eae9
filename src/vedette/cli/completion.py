"""What the shell offers when Tab is pressed."""

from collections.abc import Iterator

import typer

import vedette
from vedette.model.errors import VedetteError


def incident_ids(ctx: typer.Context, incomplete: str) -> Iterator[tuple[str, str]]:
    """The ids in the case that was named. Titles hold hostile text, so a shell is given only the severity."""
    try:
        case = vedette.open_case(ctx.params["folder"] or ".")
    except (VedetteError, OSError):
        return
    yield from ((one.id, f"{one.rank}, {one.severity}") for one in case if one.id.startswith(incomplete))
