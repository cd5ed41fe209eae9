"""Why the goal has its probability, and what would change it. Each function explains an `Assessment`."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from vedette.model.events import TIME
from vedette.risk.assessment import Assessment, ask
from vedette.risk.inference import Method, Question, infer
from vedette.risk.inference.circuit import AND, NOT, VARIABLE, Circuit, compile_tree
from vedette.risk.tree import Defence

#: How many ways to make it true, and to make it false, are kept for each part of a tree.
BEAM = 16

# A way is a set of variables with the state that each must have.
_Way = frozenset[tuple[int, bool]]


def likeliest_path(assessment: Assessment) -> pl.DataFrame:
    """The steps of the most probable way to the goal, leaves before the gates that they open.

    A way is a smallest set of leaves that reaches the goal, and weighs the product of their probabilities today.
    The search keeps the best `BEAM` ways at each gate, which can miss the best only where branches share leaves.
    """
    tree = assessment.tree
    probabilities = dict(assessment.nodes.select("node", "probability").iter_rows())
    circuit = compile_tree(tree, [tree.goal])
    chances = [probabilities[node] if kind == "leaf" else chance for kind, node, chance in circuit.variables]
    ways = _ways(circuit, chances)[circuit.wires[tree.goal]][True]
    steps = []
    if ways:
        states = circuit.run(lambda variable: np.bool_((variable, True) in ways[0]), np.False_)
        on_path = {tree.goal}
        for name in reversed(circuit.wires):
            if name in on_path and states[circuit.wires[name]]:
                steps.append((name, tree.nodes[name].label, probabilities[name]))
                on_path.update(tree.nodes[name].children)
    return pl.DataFrame(steps[::-1], {"node": pl.String, "label": pl.String, "probability": pl.Float64}, orient="row")


def evidence_weights(assessment: Assessment) -> pl.DataFrame:
    """Each observation, its likelihood ``ratio``, the goal ``without`` it, and the ``weight`` that it adds."""
    seen, certain, priors = assessment.observations, assessment.observed, assessment.priors
    rows: list[tuple[object, ...]] = []
    questions = []
    for one in seen:
        ratio = one.sign.hit / one.sign.false_alarm if one.sign.false_alarm else None
        rows.append((one.node, one.finding.detector, one.finding.start, one.lapses, ratio, one.finding.summary))
        questions.append(ask(priors, [other for other in seen if other is not one], certain))
    for name, state in certain.items():
        rows.append((name, None, None, None, None, f"stated to be {str(state).lower()}"))
        questions.append(ask(priors, seen, {other: certain[other] for other in certain if other != name}))
    now, *without = _goal(assessment, [assessment.question, *questions])
    schema = {"node": pl.String, "detector": pl.String, "start": TIME, "lapses": TIME, "ratio": pl.Float64}
    return (
        pl.DataFrame(rows, pl.Schema({**schema, "summary": pl.String}), orient="row")  # type: ignore[arg-type]
        .with_columns(without=pl.Series(without, dtype=pl.Float64))
        .select(*schema, "without", (now - pl.col("without")).alias("weight"), "summary")
        .sort(pl.col("weight").abs(), descending=True, maintain_order=True)
    )


def sensitivity(assessment: Assessment, factor: float = 2.0) -> pl.DataFrame:
    """The goal with the odds of each leaf's prior divided (``low``) and multiplied (``high``) by ``factor``.

    Scaling a leaf's odds is the same as evidence with that likelihood ratio, so Bayes' rule gives every row from
    the leaves' probabilities today and their probabilities given the goal: one inference, however many leaves.
    """
    tree, goal = assessment.tree, assessment.probability
    leaves = assessment.nodes.filter(pl.col("node").is_in(tree.leaves))
    today = given_goal = leaves["probability"].to_numpy()
    exact = leaves["exact"][0]
    if goal > 0:
        reached = ask(assessment.priors, assessment.observations, assessment.observed | {tree.goal: True})
        answer = infer(tree, leaves["node"].to_list(), [reached], _method(assessment))
        given_goal, exact = answer.probability[:, 0], exact and answer.exact
    low, high = (goal * (1 + (ratio - 1) * given_goal) / (1 + (ratio - 1) * today) for ratio in (1 / factor, factor))
    sources = [tree.nodes[name].source for name in leaves["node"]]
    return (
        leaves.select("node", "prior")
        .with_columns(low=low, high=high, swing=np.abs(high - low).round(15), exact=exact, source=pl.Series(sources))
        .sort("swing", descending=True, maintain_order=True)
    )


def rank_defences(assessment: Assessment) -> pl.DataFrame:
    """Defences by the probability of the goal that each removes for its cost.

    ``removed`` is for the attack in hand: it is too late to stop the steps that the evidence rests on.
    ``removed_next`` is for the next attack, from the priors alone, and breaks ties.
    """
    tree, evidence = assessment.tree, assessment.question.likelihoods
    past = set(tree.below(*evidence))
    choices = [Defence(), *tree.defences.values()]
    now = _goal(assessment, [Question(_defended(assessment, choice, past), evidence) for choice in choices])
    later = _goal(assessment, [Question(_defended(assessment, choice, set()), {}) for choice in choices])
    rows = [
        (name, defence.cost, now[0] - now[index], (now[0] - now[index]) / defence.cost, later[0] - later[index])
        for index, (name, defence) in enumerate(tree.defences.items(), 1)
    ]
    schema = {"defence": pl.String} | dict.fromkeys(["cost", "removed", "per_cost", "removed_next"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row").sort(
        "per_cost", pl.col("removed_next") / pl.col("cost"), descending=True, maintain_order=True
    )


def _defended(assessment: Assessment, defence: Defence, past: set[str]) -> dict[str, float]:
    priors = assessment.priors
    changed = {name: priors[name] * (1 - share) for name, share in defence.blocks.items()}
    changed |= dict.fromkeys(defence.enables, 1.0)
    return priors | {name: prior for name, prior in changed.items() if name not in past}


def _method(assessment: Assessment) -> Method:
    return Method.SAMPLING if assessment.method == Method.SAMPLING else Method.AUTO


def _goal(assessment: Assessment, questions: list[Question]) -> list[float]:
    return infer(assessment.tree, [assessment.tree.goal], questions, _method(assessment)).probability[0].tolist()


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
