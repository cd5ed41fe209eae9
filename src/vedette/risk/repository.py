"""The scenarios that ship with Vedette: the YAML files in ``scenarios``."""

from functools import cache
from pathlib import Path

from vedette.risk.formats import load
from vedette.risk.tree import Tree


@cache
def scenarios() -> dict[str, Tree]:
    """Every shipped scenario, by name."""
    return {path.stem: load(path) for path in sorted(Path(__file__).with_name("scenarios").glob("*.yaml"))}
