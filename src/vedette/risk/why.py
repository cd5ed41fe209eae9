"""What the goal's probability rests on, and what would change it. Each function explains an `Assessment`."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vedette.model.events import TIME
from vedette.risk.assessment import Assessment, ask
from vedette.risk.inference import Method, Question, infer
from vedette.risk.tree import Defence

_FEW_LEAVES = 1000

# For each ratio, the goal with each leaf's odds scaled by it; and whether that is exact.
_Scaled = tuple[list[NDArray[np.float64]], bool]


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
    """The goal with the odds of each leaf's prior divided (``low``) and multiplied (``high``) by ``factor``."""
    tree = assessment.tree
    leaves = assessment.nodes.filter(pl.col("node").is_in(tree.leaves))
    one_by_one = assessment.method == Method.DIAGRAM and leaves.height <= _FEW_LEAVES
    (low, high), exact = (_scaled_in_turn if one_by_one else _scaled_at_once)(assessment, leaves, (1 / factor, factor))
    sources = [tree.nodes[name].source for name in leaves["node"]]
    return (
        leaves.select("node", "prior")
        .with_columns(low=low, high=high, swing=np.abs(high - low), exact=exact, source=pl.Series(sources))
        .sort(pl.col("swing").round_sig_figs(9), descending=True, maintain_order=True)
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


def _scaled_in_turn(assessment: Assessment, leaves: pl.DataFrame, ratios: Sequence[float]) -> _Scaled:
    """Weigh the goal's diagram again for each leaf, which is exact wherever the assessment was."""
    priors, evidence = assessment.question
    questions = [
        Question({**priors, name: ratio * prior / (1 + (ratio - 1) * prior)}, evidence)
        for ratio in ratios
        for name, prior in leaves.select("node", "prior").iter_rows()
    ]
    answer = infer(assessment.tree, [assessment.tree.goal], questions)
    return list(answer.probability.reshape(len(ratios), -1)), answer.exact


def _scaled_at_once(assessment: Assessment, leaves: pl.DataFrame, ratios: Sequence[float]) -> _Scaled:
    """Scaling a leaf's odds is the same as evidence with that likelihood ratio.

    So Bayes' rule needs only each leaf's probability today and given the goal: one inference for all of them.
    """
    tree, goal = assessment.tree, assessment.probability
    today = given_goal = leaves["probability"].to_numpy()
    exact = leaves["exact"][0]
    if goal > 0:
        reached = ask(assessment.priors, assessment.observations, assessment.observed | {tree.goal: True})
        answer = infer(tree, leaves["node"].to_list(), [reached], _method(assessment))
        given_goal, exact = answer.probability[:, 0], exact and answer.exact
    return [goal * (1 + (ratio - 1) * given_goal) / (1 + (ratio - 1) * today) for ratio in ratios], exact


def _defended(assessment: Assessment, defence: Defence, past: set[str]) -> dict[str, float]:
    priors = assessment.priors
    changed = {name: priors[name] * (1 - share) for name, share in defence.blocks.items()}
    changed |= dict.fromkeys(defence.enables, 1.0)
    return priors | {name: prior for name, prior in changed.items() if name not in past}


def _method(assessment: Assessment) -> Method:
    return Method.SAMPLING if assessment.method == Method.SAMPLING else Method.AUTO


def _goal(assessment: Assessment, questions: list[Question]) -> list[float]:
    return infer(assessment.tree, [assessment.tree.goal], questions, _method(assessment)).probability[0].tolist()
