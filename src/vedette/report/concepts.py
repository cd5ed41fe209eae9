"""The page and the network files of ``cve concepts``."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vedette.case.atomic import write_text
from vedette.knowledge.cve.concepts import ConceptMap
from vedette.knowledge.cve.network import ConceptNetwork
from vedette.report.pages import render

_RADIUS, _LEAF, _TREE_WIDTH = 340, 15, 420
_LINKS_DRAWN, _CVES_LISTED = 250, 8


def write_concepts(found: ConceptMap, folder: Path) -> Path:
    """Write the page, GraphML and Pajek files into ``folder``, and return the page's path.

    The grown thesaurus is written too, unless one is there already: the user may have edited it.
    """
    network, partition = found.network.pajek()
    write_text(folder / "concepts.graphml", found.network.graphml())
    write_text(folder / "concepts.net", network)
    write_text(folder / "concepts.clu", partition)
    if not (folder / "thesaurus.toml").exists():
        write_text(folder / "thesaurus.toml", found.thesaurus.as_toml())
    write_text(folder / "concepts.html", concepts_page(found))
    return folder / "concepts.html"


def concepts_page(found: ConceptMap) -> str:
    """One page that works offline: the network, each concept's ego network, and every table."""
    network = found.network
    concepts = found.concepts().with_columns(pl.col("cves").list.tail(_CVES_LISTED)).to_dicts()
    _place_on_circle(concepts)
    place = {concept["concept"]: number for number, concept in enumerate(concepts)}
    links = [(place[a], place[b], reports, round(lift, 1)) for a, b, reports, lift in network.links().rows()]
    shrunk = {(a, b): weight for a, b, _, weight in network.shrunk().rows()}
    return render(
        "concepts.html",
        found=found,
        summary=network.summary().row(0, named=True),
        concepts=concepts,
        links=links,
        links_drawn=_LINKS_DRAWN,
        groups=sorted(set(network.measures["group"])),
        shrunk=shrunk | {(b, a): weight for (a, b), weight in shrunk.items()},
        heaviest=max(shrunk.values(), default=1),
        tree=_dendrogram(network),
    )


def _place_on_circle(concepts: list[dict[str, Any]]) -> None:
    """Give each concept an ``angle``, ``x`` and ``y``, with a gap between communities."""
    ordered = sorted(concepts, key=lambda concept: concept["community"])
    gaps = np.cumsum([0, *(a["community"] != b["community"] for a, b in pairwise(ordered))])
    slots = np.arange(len(ordered)) + gaps
    for concept, angle in zip(ordered, 2 * np.pi * slots / (slots[-1] + 2) - np.pi / 2, strict=True):
        concept.update(
            angle=round(np.degrees(angle), 1), x=round(_RADIUS * np.cos(angle)), y=round(_RADIUS * np.sin(angle))
        )


def _dendrogram(network: ConceptNetwork) -> dict[str, Any]:
    """The leaves from top to bottom, and one SVG path through all the merges."""
    names, merges = list(network.graph), network.linkage.tolist()
    members = [[leaf] for leaf in range(len(names))]
    for left, right, *_ in merges:
        members.append(members[int(left)] + members[int(right)])
    points = {leaf: (0.0, _LEAF * (row + 0.5)) for row, leaf in enumerate(members[-1])}
    path = []
    for merge, (left, right, height, _) in enumerate(merges, len(names)):
        (x1, y1), (x2, y2), x = points[int(left)], points[int(right)], height * _TREE_WIDTH
        points[merge] = x, (y1 + y2) / 2
        path.append(f"M{x1:.0f} {y1:.0f}H{x:.0f}V{y2:.0f}H{x2:.0f}")
    leaves = [(names[leaf], points[leaf][1]) for leaf in members[-1]]
    return {"leaves": leaves, "path": "".join(path), "height": _LEAF * len(names)}
