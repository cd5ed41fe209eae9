"""Reading, mining, classifying and ranking vulnerability reports."""

from importlib import import_module
from typing import Any

_HOMES = {
    "read_cves": "records",
    "fetch_cves": "mirror",
    "select_cves": "concepts",
    "map_concepts": "concepts",
    "Thesaurus": "thesaurus",
    "classify_cves": "weakness",
    "similar_cves": "similar",
    "read_inventory": "inventory",
    "rank_cves": "ranking",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, since SciPy and NetworkX are slow to load."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
