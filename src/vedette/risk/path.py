"""The most probable way to the goal."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from vedette.risk.assessment import Assessment
from vedette.risk.inference import joint_with_evidence
from vedette.risk.inference.circuit import AND, NOT, VARIABLE, Circuit, compile_tree

#: How many ways to make it true, and to make it false, are kept for each part of a tree.
BEAM = 16

# A way is a set of variables with the state that each must have.
_Way = frozenset[tuple[int, bool]]


def likeliest_path(assessment: Assessment) -> pl.DataFrame:
    """The steps of the most probable way to the goal, leaves before the gates that they open.

    A way is a smallest set of leaves that reaches the goal. The search keeps the best `BEAM` ways at each gate, which
    can miss the best only where branches share leaves or a gate has evidence.
    """
    tree, question = assessment.tree, assessment.question
    probabilities = dict(assessment.nodes.select("node", "probability").iter_rows())
    gates = [name for name in question.likelihoods if tree.nodes[name].gate]
    circuit = compile_tree(tree, [tree.goal], gates)
    chances = [probabilities[node] if kind == "leaf" else chance for kind, node, chance in circuit.variables]
    ways = _ways(circuit, chances)[circuit.wires[tree.goal]][True]
    steps = []
    if ways:
        # Evidence on a gate ties its leaves together, so that a way is no longer the product of its parts.
        best = ways[joint_with_evidence(circuit, question, ways).argmax() if gates else 0]
        states = circuit.run(lambda variable: np.bool_((variable, True) in best), np.False_)
        on_path = {tree.goal}
        for name in reversed(circuit.wires):
            if name in on_path and states[circuit.wires[name]]:
                steps.append((name, tree.nodes[name].label, probabilities[name]))
                on_path.update(tree.nodes[name].children)
    return pl.DataFrame(steps[::-1], {"node": pl.String, "label": pl.String, "probability": pl.Float64}, orient="row")


def _ways(circuit: Circuit, chances: list[float]) -> list[tuple[list[_Way], list[_Way]]]:
    """For each wire, the likeliest ways to make it false and to make it true."""
    costs = {
        (variable, state): -math.log(chance) if chance else math.inf
        for variable, true in enumerate(chances)
        for state, chance in ((True, true), (False, 1 - true))
    }

    def best(ways: Iterable[_Way]) -> list[_Way]:
        ranked = sorted((sum(map(costs.__getitem__, way)), len(way), sorted(way), way) for way in set(ways))
        return [way for cost, _, _, way in ranked[:BEAM] if cost < math.inf]

    def together(first: list[_Way], second: list[_Way]) -> list[_Way]:
        opposites = [{(variable, not state) for variable, state in way} for way in second]
        return best(a | b for a in first for b, barred in zip(second, opposites, strict=True) if a.isdisjoint(barred))

    negated = any(operation == NOT for operation, _, _ in circuit.steps)
    ways: list[tuple[list[_Way], list[_Way]]] = [([frozenset()], []), ([], [frozenset()])]
    for operation, a, b in circuit.steps[2:]:
        if operation == VARIABLE:
            ways.append((best([frozenset({(a, False)})] if negated else []), best([frozenset({(a, True)})])))
        elif operation == NOT:
            ways.append((ways[a][True], ways[a][False]))
        elif operation == AND:
            ways.append((best(ways[a][False] + ways[b][False]), together(ways[a][True], ways[b][True])))
        else:
            ways.append((together(ways[a][False], ways[b][False]), best(ways[a][True] + ways[b][True])))
    return ways
