"""Reading, mining, classifying and ranking vulnerability reports."""

from vedette.lazy import on_first_use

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
__getattr__ = on_first_use(__name__, _HOMES)
