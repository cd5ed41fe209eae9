"""Errors that a user can act on. The command line prints each as one line and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class VedetteError(Exception):
    """Bad usage or input. The message names the file, the place and the cause."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VedetteError(
            f"this needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in a checkout of Vedette'
        ) from error
