"""The probability of nodes given priors and evidence, by the cheapest method that can do it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vedette.model.errors import VedetteError
from vedette.risk.inference.circuit import ORDERS, Circuit, Variable, compile_tree
from vedette.risk.inference.diagram import INTERPRETED, Diagram, OutOfReach
from vedette.risk.inference.junction import JunctionTree
from vedette.risk.inference.sampling import SAMPLES, sample
from vedette.risk.tree import Tree

#: The chance of what was seen if a node is true, and if it is false.
Likelihood = tuple[float, float]
NO_EVIDENCE: Likelihood = (1.0, 1.0)


class Method(StrEnum):
    AUTO = "auto"
    DIAGRAM = "diagram"
    JUNCTION_TREE = "junction-tree"
    SAMPLING = "sampling"


class Question(NamedTuple):
    """The prior of every leaf, and the evidence on any nodes."""

    priors: Mapping[str, float]
    likelihoods: Mapping[str, Likelihood]


class Answer(NamedTuple):
    """Arrays with a row for each target and a column for each question. Only samples have an interval."""

    method: Method
    probability: NDArray[np.float64]
    low: NDArray[np.float64] | None = None
    high: NDArray[np.float64] | None = None

    @property
    def exact(self) -> bool:
        return self.method != Method.SAMPLING


def infer(tree: Tree, targets: Sequence[str], questions: Sequence[Question], method: str = "auto") -> Answer:
    """Answer several questions about one tree at once. Impossible evidence raises an error that names the node."""
    answer = _answer(tree, targets, questions, Method(method))
    for question, column in zip(questions, answer.probability.T, strict=True):
        if np.isnan(column[0]):
            name = _culprit(tree, question, answer.method)
            if answer.exact:
                raise VedetteError(f"node '{name}': the evidence is impossible, given the priors and other evidence")
            raise VedetteError(f"node '{name}': the evidence is impossible, or rarer than 1 in {SAMPLES:,} samples")
    return answer


def _answer(tree: Tree, targets: Sequence[str], questions: Sequence[Question], method: Method) -> Answer:
    evidenced = {name for question in questions for name in question.likelihoods}
    gates = tuple(sorted(name for name in evidenced if tree.nodes[name].gate))
    circuit, engine = _prepare(tree, tuple(targets), gates, method)
    chances = np.array([_chances(circuit.variables, question) for question in questions]).T
    if isinstance(engine, Diagram):
        joint = engine.probabilities(chances)
        return Answer(Method.DIAGRAM, np.minimum(joint[:-1] / np.where(joint[-1] > 0, joint[-1], np.nan), 1))
    if isinstance(engine, JunctionTree):
        return Answer(Method.JUNCTION_TREE, engine.posteriors(chances))
    return Answer(Method.SAMPLING, *sample(circuit, [circuit.wires[name] for name in targets], chances).clip(0, 1))


def _chances(variables: list[Variable], question: Question) -> list[float]:
    """Leaves are independent, so Bayes' rule takes their evidence straight into their chances."""
    leaves = dict(question.priors)
    for name, (if_true, if_false) in question.likelihoods.items():
        total = leaves[name] * if_true + (1 - leaves[name]) * if_false if name in leaves else if_true + if_false
        if not total:
            raise VedetteError(f"node '{name}': the evidence is impossible, given the priors and other evidence")
        if name in leaves:
            leaves[name] *= if_true / total
    chances = []
    for kind, name, chance in variables:
        if kind == "leaf":
            chance = leaves[name]
        elif kind != "noise":
            likelihood = question.likelihoods.get(name, NO_EVIDENCE)
            chance = likelihood[kind == "if_false"] / max(likelihood)
        chances.append(chance)
    return chances


def _attempts(method: Method) -> Iterator[tuple[type[Diagram | JunctionTree], str, int]]:
    """Each engine, order of children and budget, from the cheapest to fail to the dearest."""
    diagrams, junctions = method in (Method.AUTO, Method.DIAGRAM), method in (Method.AUTO, Method.JUNCTION_TREE)
    if diagrams:
        yield Diagram, ORDERS[0], INTERPRETED
    if junctions:
        yield JunctionTree, "written", 1 << 21 if diagrams else 1 << 27
    if diagrams:
        yield from ((Diagram, order, 1 << 21) for order in ORDERS)
        yield from ((Diagram, order, 1 << 24) for order in ORDERS[:2])


@lru_cache(maxsize=4)
def _prepare(
    tree: Tree, targets: tuple[str, ...], gates: tuple[str, ...], method: Method
) -> tuple[Circuit, Diagram | JunctionTree | None]:
    """What depends on the shape of the question alone, and is kept for the next with other numbers."""
    for engine, order, budget in _attempts(method):
        circuit = compile_tree(tree, targets, gates, order)
        wires = [circuit.wires[name] for name in targets]
        if engine is Diagram:
            wires = [*(circuit.both(wire, circuit.evidence) for wire in wires), circuit.evidence]
        with suppress(OutOfReach):
            return circuit, engine(circuit, wires, budget)
    if method not in (Method.AUTO, Method.SAMPLING):
        raise VedetteError(f"'{tree.name}' is beyond the reach of the method '{method}'")
    return compile_tree(tree, targets, gates), None


def _culprit(tree: Tree, question: Question, method: Method) -> str:
    """The first node whose evidence cannot be added to that before it."""
    seen = dict.fromkeys(question.likelihoods, NO_EVIDENCE)
    for name in sorted(seen, key=lambda name: bool(tree.nodes[name].gate)):
        seen[name] = question.likelihoods[name]
        if np.isnan(_answer(tree, [tree.goal], [Question(question.priors, seen)], method).probability[0, 0]):
            break
    return name
