"""Finding the formats and detectors: one per module of a package, and those of other packages."""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any


def discover(package: str, attribute: str) -> list[Any]:
    """What the modules of ``package`` list as ``attribute``, then the entry points of the group ``package``."""
    modules = sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))
    own = [item for name in modules for item in getattr(import_module(f"{package}.{name}"), attribute, ())]
    return own + [point.load() for point in entry_points(group=package)]
