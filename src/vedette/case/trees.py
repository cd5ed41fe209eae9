"""The attack trees that were drawn or edited for a case: one YAML file each, in its ``trees`` folder."""

import re
from pathlib import Path

from vedette.case.atomic import write_text
from vedette.model.errors import VedetteError

_NAME = re.compile("[a-z0-9][a-z0-9-]{0,63}")


def tree_files(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / "trees").glob("*.yaml") if _NAME.fullmatch(path.stem))


def write_tree(folder: Path, name: str, text: str | None) -> None:
    """Store a tree's YAML, or with None delete it."""
    if not _NAME.fullmatch(name):
        raise VedetteError(f"{name!r} cannot name a tree: use up to 64 small letters, digits and hyphens")
    path = folder / "trees" / f"{name}.yaml"
    if text is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, text)
