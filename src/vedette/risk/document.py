"""A tree as plain JSON values: what the YAML holds, and what every other format is read into."""

import re
from collections import Counter
from dataclasses import MISSING, fields, is_dataclass
from datetime import timedelta
from typing import Any

from vedette.model.errors import VedetteError
from vedette.model.stages import STAGES
from vedette.risk import fields as kinds
from vedette.risk.fields import amount, by_name, one_of, probability, record, several, text
from vedette.risk.tree import GATES, Defence, Node, Sign, Tree

Document = dict[str, Any]

#: What a case can count for a leaf with a rate.
EXPOSURES = ("mails", "web-requests", "lookups", "logons", "flows")
DEFAULT_SOURCE = "assumption: the default prior"
MAX_NODES = 50_000
MAX_TABLE_CHILDREN = 12


def parse(document: Document) -> Tree:
    """Check a document and make a tree of it. An error names the node and the key."""
    try:
        return _tree(document)
    except ValueError as error:
        raise VedetteError(str(error)) from None


def dump(tree: Tree) -> Document:
    """The document that `parse` turns back into this tree."""
    document = _plain(tree)
    for name, node in tree.nodes.items():
        if node.gate:
            written = document["nodes"][name]
            document["nodes"][name] = {written.pop("gate"): written.pop("children"), **written}
    return document


def node_fields(written: Any) -> Document:
    """A node as a mapping: a bare number is short for its prior."""
    if isinstance(written, dict):
        return written
    return {} if written in (None, "") else {"prior": written}


def _plain(value: Any) -> Any:
    """Dataclasses as mappings, without the fields that have their default."""
    if is_dataclass(value):
        usual: Document = {f.name: f.default if f.default_factory is MISSING else {} for f in fields(value)}
        return {key: _plain(getattr(value, key)) for key in usual if getattr(value, key) != usual[key]}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return kinds.window_text(value) if isinstance(value, timedelta) else value


def _technique(value: Any) -> str:
    if not re.fullmatch(r"T\d{4}(\.\d{3})?", text(value).upper()):
        raise ValueError(f"'{value}' is not an ATT&CK id such as T1566 or T1071.004")
    return text(value).upper()


_SIGN = {
    "technique": several(_technique),
    "stage": several(one_of(*STAGES)),
    "detector": several(text),
    "asset": several(text),
    "role": one_of("subject", "victim"),
    "min_score": probability,
    "hit": probability,
    "false_alarm": probability,
    "window": kinds.window,
}


def _sign(written: Any) -> Sign:
    values = record(written, _SIGN)
    if not any(values.get(key) for key in ("technique", "stage", "detector", "asset")):
        raise ValueError("needs a technique, stage, detector or asset")
    if "hit" not in values or "false_alarm" not in values:
        raise ValueError("needs the detector's hit and false_alarm rates")
    if not values["hit"] and not values["false_alarm"]:
        raise ValueError("hit and false_alarm are both 0, so this evidence is impossible")
    return Sign(**values)


_EVERY_NODE = {
    "label": text,
    "source": text,
    "evidence": several(_sign),
    "warning": probability,
    "alarm": probability,
    "countermeasure": text,
}
_LEAF = {
    "prior": probability,
    "rate": probability,
    "exposure": amount,
    "counts": one_of(*EXPOSURES),
    "forecast": text,
}
_GATE = dict.fromkeys(GATES, several(text)) | {
    "at_least": kinds.whole,
    "table": several(probability),
    "weights": by_name(probability),
    "leak": probability,
}


def _node(written: Any, default_prior: float | None) -> Node:
    values = record(node_fields(written), _EVERY_NODE | _LEAF | _GATE)
    gates = [gate for gate in GATES if gate in values]
    if len(gates) > 1:
        raise ValueError(f"has both '{gates[0]}' and '{gates[1]}'; give each its own node")
    if misplaced := [key for key in values if key in (_LEAF if gates else _GATE)]:
        raise ValueError(f"'{misplaced[0]}' belongs to a node {'without' if gates else 'with'} children")
    if values.get("warning", 0) > values.get("alarm", 1):
        raise ValueError("its warning is above its alarm")
    if gates:
        return _checked_gate(Node(gate=gates[0], children=values.pop(gates[0]), **values))
    if default_prior is not None and not values.keys() & _LEAF.keys():
        values |= {"prior": default_prior, "source": DEFAULT_SOURCE}
    return _checked_leaf(Node(**values))


def _checked_leaf(node: Node) -> Node:
    exposed = node.exposure is not None or node.counts is not None
    if node.rate is not None and node.prior is not None:
        raise ValueError("has both a prior and a rate")
    if exposed != (node.rate is not None):
        raise ValueError("a rate goes with an exposure or with what the case counts")
    if node.prior is None and node.rate is None and node.forecast is None:
        raise ValueError("needs children, a prior, a rate or a forecast")
    return node


def _checked_gate(node: Node) -> Node:
    count = len(node.children)
    if not count or (node.gate == "not" and count > 1):
        raise ValueError(f"'{node.gate}' cannot have {count} children")
    if twice := [child for child, times in Counter(node.children).items() if times > 1]:
        raise ValueError(f"lists '{twice[0]}' twice")
    if strangers := sorted(node.weights.keys() - set(node.children)):
        raise ValueError(f"has a weight for '{strangers[0]}', which is not its child")
    if (node.gate == "of") != (node.at_least is not None) or (node.at_least or 0) > count:
        raise ValueError(f"'of' goes with 'at_least', a number up to {count}")
    if node.gate == "given" and count > MAX_TABLE_CHILDREN:
        raise ValueError(f"a table takes at most {MAX_TABLE_CHILDREN} children")
    if len(node.table) != (2**count if node.gate == "given" else 0):
        raise ValueError("'given' goes with a 'table' of one probability for each state of the children")
    return node


def _defence(written: Any) -> Defence:
    defence = Defence(**record(written, {"cost": amount, "blocks": by_name(probability), "enables": several(text)}))
    if not defence.cost:
        raise ValueError("its cost must be above 0")
    return defence


_TREE = {
    "name": text,
    "description": text,
    "goal": text,
    "window": kinds.window,
    "default_prior": probability,
    "nodes": kinds.mapping,
    "defences": kinds.mapping,
}


def _tree(document: Document) -> Tree:
    values = record(document, _TREE)
    if not 0 < len(values.get("nodes", ())) <= MAX_NODES:
        raise ValueError(f"a tree needs 'nodes', from 1 to {MAX_NODES:,} of them")
    default_prior = values.pop("default_prior", None)
    nodes = values["nodes"] = by_name(lambda node: _node(node, default_prior), "node")(values["nodes"])
    values["defences"] = by_name(_defence, "defence")(values.get("defences", {}))
    tree = Tree(**{"name": "tree", "goal": _first_root(nodes), **values})
    _check_names(tree)
    tree.bottom_up  # noqa: B018 (refuses a cycle)
    return tree


def _first_root(nodes: dict[str, Node]) -> str:
    children = {child for node in nodes.values() for child in node.children}
    return min(nodes, key=lambda name: (name in children, not nodes[name].gate))


def _check_names(tree: Tree) -> None:
    if tree.goal not in tree.nodes:
        raise ValueError(f"the goal '{tree.goal}' is not a node")
    for name, node in tree.nodes.items():
        if unknown := [child for child in node.children if child not in tree.nodes]:
            raise ValueError(f"node '{name}': unknown child '{unknown[0]}'")
    for name, defence in tree.defences.items():
        if unknown := sorted({*defence.blocks, *defence.enables}.difference(tree.leaves)):
            raise ValueError(f"defence '{name}': '{unknown[0]}' is not a leaf")
