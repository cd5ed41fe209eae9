"""The Bayesian-network XML of Pappaterra and Flammini (2021), section 3.8.

A ``relation`` runs from a cause (``parent``) to its effect (``child``), as arcs do in the network; files
that use the words as the attack tree does are told by their node types. A node that is not a plain AND, OR
or XOR gets a table: its ``conditional`` elements in order, then one ``state`` for each of their states.
What the chapter has no place for (evidence, thresholds, defences) is JSON in a ``vedette`` attribute.
"""

import json
from itertools import product
from xml.etree.ElementTree import SubElement, indent, tostring

from vedette.model.text import printable
from vedette.risk.document import MAX_TABLE_CHILDREN, Document, dump
from vedette.risk.fields import mapping, probability
from vedette.risk.formats.markup import Element, attribute, words
from vedette.risk.inference.network import conditional_table
from vedette.risk.priors import stated_prior
from vedette.risk.tree import GATES, Node, Tree

_PLAIN = ("and", "or", "xor")
_STATES = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


def write(tree: Tree) -> str:
    document = dump(tree)
    written = document.pop("nodes")
    root = Element("bayes_network", vedette=json.dumps(document))
    for name in tree.top_down:
        node = tree.nodes[name]
        kind = "root" if name == tree.goal else "middle" if node.gate else "leaf"
        element = SubElement(root, "node", type=kind, id=printable(name))
        element.text = printable(node.label)
        shown = {"label", "prior", *(_PLAIN if _is_plain(node) else ())}
        if extras := {key: value for key, value in written[name].items() if key not in shown}:
            element.set("vedette", json.dumps(extras))
    for name in tree.top_down:
        gate = tree.nodes[name].gate or ""
        for child in tree.nodes[name].children:
            configuration = {"of": "ATLEAST", "given": "TABLE"}.get(gate, gate.upper())
            arc = {"parent": printable(child), "child": printable(name), "configuration": configuration}
            SubElement(root, "relation", arc)
    for name in tree.top_down:
        _write_table(root, tree, name)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=False) + "\n"


def _is_plain(node: Node) -> bool:
    return node.gate in _PLAIN and not node.weights and not node.leak


def _write_table(root: Element, tree: Tree, name: str) -> None:
    node = tree.nodes[name]
    if _is_plain(node) or len(node.children) > MAX_TABLE_CHILDREN:
        return
    element = SubElement(root, "probability", node=printable(name))
    if not node.gate:
        prior = stated_prior(tree, name)
        SubElement(element, "state", label="true").text = repr(prior)
        SubElement(element, "state", label="false").text = repr(1 - prior)
        return
    for child in node.children:
        SubElement(element, "conditional", node=printable(child))
    labels = product(("false", "true"), repeat=len(node.children))
    for label, chance in zip(labels, conditional_table(node), strict=True):
        SubElement(element, "state", label=" ".join(label)).text = repr(chance)


def read(root: Element) -> Document:
    elements = list(root.iter("node"))
    kinds = {attribute(element, "id"): element.get("type", "").lower() for element in elements}
    nodes: Document = {}
    for element in elements:
        if element.attrib["id"] in nodes:
            raise ValueError(f"node '{element.attrib['id']}' is defined twice")
        nodes[element.attrib["id"]] = {"label": words(element.text)} if words(element.text) else {}
    for cause, effect, gate in _relations(root, kinds):
        if effect not in nodes:
            raise ValueError(f"a relation names the unknown node '{effect}'")
        nodes[effect].setdefault(gate, []).append(cause)
    for table in root.iter("probability"):
        name = attribute(table, "node")
        if name not in nodes:
            raise ValueError(f"a table names the unknown node '{name}'")
        try:
            nodes[name] = {key: nodes[name][key] for key in nodes[name] if key not in GATES} | _table(
                table, nodes[name]
            )
        except ValueError as error:
            raise ValueError(f"node '{name}': {error}") from None
    for element in elements:
        extras, node = _extras(element), nodes[element.attrib["id"]]
        if extras.keys() & {"rate", *GATES}:  # Its table was only worked out from these.
            node = {"label": node.get("label", "")}
        nodes[element.attrib["id"]] = node | extras
    goal = [{"goal": name} for name, kind in kinds.items() if kind == "root"]
    return (goal[0] if goal else {}) | _extras(root) | {"nodes": nodes}


def _extras(element: Element) -> Document:
    return mapping(json.loads(element.get("vedette", "{}")))


def _relations(root: Element, kinds: dict[str, str]) -> list[tuple[str, str, str]]:
    """Each cause, its effect, and the effect's gate."""
    relations = [
        (attribute(arc, "parent"), attribute(arc, "child"), arc.get("configuration", "OR").lower() or "or")
        for arc in root.iter("relation")
    ]
    downwards = any(kinds.get(child) == "leaf" for _, child, _ in relations)
    gates = {"atleast": "of", "table": "given"}
    return [
        (child, parent, gates.get(gate, gate)) if downwards else (parent, child, gates.get(gate, gate))
        for parent, child, gate in relations
    ]


def _table(table: Element, node: Document) -> Document:
    given = [attribute(conditional, "node") for conditional in table.iter("conditional")]
    related = {child for gate in GATES for child in node.get(gate, [])}
    if related and related != set(given):
        raise ValueError("its table must have one <conditional> for each node that it depends on")
    chances = {}
    for state in table.iter("state"):
        label = attribute(state, "label").lower().replace(",", " ").split()
        if len(label) != (len(given) or 1) or not set(label) <= _STATES.keys():
            raise ValueError(f"the state '{state.get('label')}' must be {len(given) or 1} of true or false")
        chances[tuple(_STATES[word] for word in label)] = probability(words(state.text))
    if given:
        return {"given": given, "table": [chances[state] for state in sorted(chances)]}
    if not chances or (len(chances) == 2 and abs(sum(chances.values()) - 1) > 1e-3):
        raise ValueError("its states must add up to 1")
    return {"prior": chances[True,] if (True,) in chances else 1 - chances[False,]}
