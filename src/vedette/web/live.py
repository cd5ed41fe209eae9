"""The case that the console shows, read again whenever a hunt, a watch or a verdict has changed it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from vedette import risk
from vedette.case.folder import open_case, revision
from vedette.model.errors import VedetteError


class Snapshot:
    """One revision of a case, with what is slow to work out from it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.revision = revision(folder)
        self.case = open_case(folder)

    @cached_property
    def trees(self) -> dict[str, risk.Tree]:
        return risk.trees_of(self.folder)

    @cached_property
    def situation(self) -> risk.Situation:
        return risk.situation_of(self.case)

    @cached_property
    def assessments(self) -> list[risk.Assessment]:
        return risk.assess_all(list(self.trees.values()), self.situation)


def current(request: Request) -> Snapshot:
    state = request.app.state
    if state.snapshot.revision != revision(state.snapshot.folder):
        state.snapshot = Snapshot(state.snapshot.folder)
    return state.snapshot


Live = Annotated[Snapshot, Depends(current)]


@contextmanager
def looking_up() -> Iterator[None]:
    """Inside this, a name that the case does not know is a 404."""
    try:
        yield
    except VedetteError as error:
        raise HTTPException(404, str(error)) from error
