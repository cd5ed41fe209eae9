"""The Bayesian Interchange Format, which pyAgrum, pgmpy, bnlearn and GeNIe read."""

import re
from itertools import product

from vedette.model.errors import VedetteError
from vedette.risk.document import MAX_TABLE_CHILDREN
from vedette.risk.inference.network import conditional_table, narrowed
from vedette.risk.priors import stated_prior
from vedette.risk.tree import Tree

_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "default", "table")


def write(tree: Tree) -> str:
    """Each node has the states ``no`` and ``yes``. Names keep their letters and digits; the rest become ``_``."""
    nodes = narrowed(tree)
    for name, node in nodes.items():
        if len(node.children) > MAX_TABLE_CHILDREN:
            raise VedetteError(f"node '{name}': a table takes at most {MAX_TABLE_CHILDREN} children")
    names = _identifiers(list(nodes))
    lines = ["network attack_tree {", "}"]
    for name in nodes:
        lines += [f"variable {names[name]} {{", "  type discrete [ 2 ] { no, yes };", "}"]
    for name, node in nodes.items():
        if not node.gate:
            prior = stated_prior(tree, name)
            lines += [f"probability ( {names[name]} ) {{", f"  table {1 - prior!r}, {prior!r};", "}"]
            continue
        lines.append(f"probability ( {names[name]} | {', '.join(names[child] for child in node.children)} ) {{")
        states = product(("no", "yes"), repeat=len(node.children))
        for state, chance in zip(states, conditional_table(node), strict=True):
            lines.append(f"  ({', '.join(state)}) {1 - chance!r}, {chance!r};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _identifiers(names: list[str]) -> dict[str, str]:
    taken: dict[str, str] = {}
    for name in names:
        identifier = re.sub("[^A-Za-z0-9]+", "_", name).strip("_")
        if not identifier[:1].isalpha() or identifier in _KEYWORDS:
            identifier = f"n_{identifier}"
        taken[identifier if identifier not in taken else f"{identifier}__{len(taken)}"] = name
    return {name: identifier for identifier, name in taken.items()}
