"""A tree as an ordinary Bayesian network: a table for each gate, over its children."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from vedette.risk.inference.circuit import Circuit, Variable
from vedette.risk.inference.diagram import INTERPRETED, Diagram, OutOfReach
from vedette.risk.tree import Node, Tree

_WIDEST = 5


def narrowed(tree: Tree) -> dict[str, Node]:
    """The nodes, children first, with each wide AND or OR as a chain: a table doubles with each child."""
    nodes = {}
    for name in tree.bottom_up:
        node = tree.nodes[name]
        while node.gate in ("and", "or") and len(node.children) > _WIDEST:
            part = f"{name}\0{len(node.children)}"
            nodes[part] = Node(gate=node.gate, children=node.children[:_WIDEST], weights=node.weights)
            node = replace(node, children=(part, *node.children[_WIDEST:]))
        nodes[name] = node
    return nodes


def conditional_table(node: Node) -> list[float]:
    """A gate's probability for each state of its children: all false first, the last child changing fastest."""
    circuit = Circuit()
    wire = circuit.gate(node, [circuit.variable(Variable("leaf", child)) for child in node.children])
    states = np.array(list(product((0.0, 1.0), repeat=len(node.children)))).T
    noise = [np.full(states.shape[1], variable.chance) for variable in circuit.variables[len(states) :]]
    chances = np.vstack([states, *noise])
    for budget in (1 << 8, INTERPRETED):
        with suppress(OutOfReach):
            return Diagram(circuit, [wire], budget).probabilities(chances)[0].tolist()
    return Diagram(circuit, [wire], 1 << 24).probabilities(chances)[0].tolist()
