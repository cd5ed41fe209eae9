"""The probability of nodes given priors and evidence, by the cheapest method that can do it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache, partial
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

# The attempts at a diagram, each an order of children and a budget of steps.
_PLAIN = [(ORDERS[0], INTERPRETED)]
_COMPILED = [(order, 1 << 21) for order in ORDERS] + [(order, 1 << 24) for order in ORDERS[:2]]
# A junction tree with few cells is solved before Numba has loaded.
_FEW_CELLS, _MOST_CELLS = 1 << 21, 1 << 27
_MANY_NODES = 100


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


def joint_with_evidence(
    circuit: Circuit, question: Question, cases: Sequence[Iterable[tuple[int, bool]]]
) -> NDArray[np.float64]:
    """For each case, which fixes some variables, a number proportional to its probability given the evidence.

    All are equal where that is beyond exact reach.
    """
    chances = np.array(_chances(circuit.variables, _leaves(question), dict(question.likelihoods)))
    columns, before = np.tile(chances[:, None], len(cases)), np.ones(len(cases))
    for column, case in enumerate(cases):
        for variable, state in case:
            columns[variable, column] = state
            before[column] *= chances[variable] if state else 1 - chances[variable]
    for budget in (INTERPRETED, _COMPILED[-1][1]):
        with suppress(OutOfReach):
            return before * Diagram(circuit, [circuit.evidence], budget).probabilities(columns)[0]
    return np.ones(len(cases))


def _answer(tree: Tree, targets: Sequence[str], questions: Sequence[Question], method: Method) -> Answer:
    on_gates = [{name: pair for name, pair in q.likelihoods.items() if tree.nodes[name].gate} for q in questions]
    leaves = [_leaves(question) for question in questions]
    engine = _engine(tree, tuple(targets), tuple(sorted(set().union(*on_gates))), method)
    if isinstance(engine, JunctionTree):
        columns = [engine.posteriors(targets, *asked) for asked in zip(leaves, on_gates, strict=True)]
        return Answer(Method.JUNCTION_TREE, np.array(columns).T)
    circuit, diagram = engine
    chances = np.array([_chances(circuit.variables, *asked) for asked in zip(leaves, on_gates, strict=True)]).T
    if diagram is None:
        return Answer(Method.SAMPLING, *sample(circuit, [circuit.wires[name] for name in targets], chances).clip(0, 1))
    joint = diagram.probabilities(chances)
    return Answer(Method.DIAGRAM, np.minimum(joint[:-1] / np.where(joint[-1] > 0, joint[-1], np.nan), 1))


def _leaves(question: Question) -> dict[str, float]:
    """Leaves are independent, so Bayes' rule takes their evidence straight into their chances."""
    leaves = dict(question.priors)
    for name, (if_true, if_false) in question.likelihoods.items():
        prior = leaves.get(name, 0.5)
        total = prior * if_true + (1 - prior) * if_false
        if not total:
            raise VedetteError(f"node '{name}': the evidence is impossible, given the priors and other evidence")
        if name in leaves:
            leaves[name] = prior * if_true / total
    return leaves


def _chances(variables: list[Variable], leaves: dict[str, float], gates: dict[str, Likelihood]) -> list[float]:
    chances = []
    for kind, name, chance in variables:
        if kind == "leaf":
            chance = leaves[name]
        elif kind != "noise":
            likelihood = gates.get(name, NO_EVIDENCE)
            chance = likelihood[kind == "if_false"] / max(likelihood)
        chances.append(chance)
    return chances


@lru_cache(maxsize=4)
def _engine(
    tree: Tree, targets: tuple[str, ...], gates: tuple[str, ...], method: Method
) -> JunctionTree | tuple[Circuit, Diagram | None]:
    """What depends on the shape of the question alone, and is kept for the next with other numbers.

    The methods are tried from the cheapest to fail to the dearest. Evidence on a gate costs a diagram for each
    target, and a junction tree nothing more, so that comes first for a large tree.
    """
    diagrams = partial(_diagram, tree, targets, gates)
    engine: JunctionTree | tuple[Circuit, Diagram] | None
    match method:
        case Method.SAMPLING:
            engine = None
        case Method.DIAGRAM:
            engine = diagrams(_PLAIN + _COMPILED)
        case Method.JUNCTION_TREE:
            engine = _junction_tree(tree, _MOST_CELLS)
        case Method.AUTO:
            plain = [] if gates and len(targets) > 1 and len(tree.nodes) > _MANY_NODES else _PLAIN
            engine = diagrams(plain) or _junction_tree(tree, _FEW_CELLS) or diagrams(_COMPILED)
    if engine is None and method not in (Method.AUTO, Method.SAMPLING):
        raise VedetteError(f"'{tree.name}' is beyond the reach of the method '{method}'")
    return engine or (compile_tree(tree, targets, gates), None)


def _diagram(
    tree: Tree, targets: tuple[str, ...], gates: tuple[str, ...], attempts: Sequence[tuple[str, int]]
) -> tuple[Circuit, Diagram] | None:
    """The diagrams of each target together with the evidence, and of the evidence alone."""
    for order, budget in attempts:
        circuit = compile_tree(tree, targets, gates, order)
        joint = [circuit.both(circuit.wires[name], circuit.evidence) for name in targets]
        with suppress(OutOfReach):
            return circuit, Diagram(circuit, [*joint, circuit.evidence], budget)
    return None


@lru_cache(maxsize=4)
def _junction_tree(tree: Tree, budget: int) -> JunctionTree | None:
    with suppress(OutOfReach):
        return JunctionTree(tree, budget)
    return None


def _culprit(tree: Tree, question: Question, method: Method) -> str:
    """The first node whose evidence cannot be added to that before it."""
    seen = dict.fromkeys(question.likelihoods, NO_EVIDENCE)
    for name in sorted(seen, key=lambda name: bool(tree.nodes[name].gate)):
        seen[name] = question.likelihoods[name]
        if np.isnan(_answer(tree, [tree.goal], [Question(question.priors, seen)], method).probability[0, 0]):
            break
    return name
