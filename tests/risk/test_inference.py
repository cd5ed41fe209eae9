import csv
import math
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vedette import risk
from vedette.model.errors import VedetteError
from vedette.risk import inference
from vedette.risk.inference import Question, infer

CHANCES = st.sampled_from([0, 0.01, 0.2, 0.5, 0.77, 1])
SHARED = "nodes: {goal: {and: [x, y]}, x: {or: [a, b]}, y: {or: [a, c]}, a: 0.1, b: 0.2, c: 0.3}"


@st.composite
def trees(draw):
    nodes = {f"leaf{n}": {"prior": draw(CHANCES)} for n in range(draw(st.integers(2, 5)))}
    for n in range(draw(st.integers(1, 5))):
        gate = draw(st.sampled_from(["and", "or", "xor", "not", "of", "given"]))
        most = 1 if gate == "not" else 4
        children = draw(st.lists(st.sampled_from(list(nodes)), min_size=1, max_size=most, unique=True))
        node = nodes[f"gate{n}"] = {gate: children}
        if gate == "of":
            node["at_least"] = draw(st.integers(0, len(children)))
        if gate == "given":
            node["table"] = [draw(CHANCES) for _ in range(2 ** len(children))]
        if draw(st.booleans()):
            node |= {"leak": draw(CHANCES), "weights": draw(st.dictionaries(st.sampled_from(children), CHANCES))}
    likelihoods = st.sampled_from([(1, 0), (0, 1), (0.9, 0.05), (0.2, 0.6)])
    evidence = draw(st.dictionaries(st.sampled_from(list(nodes)), likelihoods, max_size=3))
    return risk.parse({"goal": list(nodes)[-1], "nodes": nodes}), evidence


def chance_of(node, state):
    """The textbook meaning of each gate, written without the product's circuits."""
    if not node.gate:
        return node.prior
    counting = [state[child] * node.weights.get(child, 1) for child in node.children]
    total = 0
    for inputs in product((0, 1), repeat=len(counting)):
        if node.gate == "given":
            value = node.table[int("".join(map(str, inputs)), 2)]
        else:
            count = sum(inputs)
            truths = {"and": all(inputs), "or": count > 0, "xor": count == 1, "not": not count}
            value = truths.get(node.gate, count >= (node.at_least or 0))
        total += value * math.prod(p if on else 1 - p for p, on in zip(counting, inputs, strict=True))
    return min(total + (1 - total) * node.leak, 1)


def enumerate_all(tree, evidence):
    worlds = [({}, 1.0)]
    for name in tree.bottom_up:
        if_true, if_false = evidence.get(name, (1, 1))
        worlds = [
            (state | {name: value}, weight * factor)
            for state, weight in worlds
            for chance in [round(chance_of(tree.nodes[name], state), 14)]
            for value, factor in ((1, chance * if_true), (0, (1 - chance) * if_false))
            if factor
        ]
    total = sum(weight for _, weight in worlds)
    return total and [sum(weight for state, weight in worlds if state[name]) / total for name in tree.nodes]


@pytest.mark.parametrize("method", ["diagram", "junction-tree"])
@settings(max_examples=200)
@given(trees())
def test_random_trees_with_shared_leaves_and_evidence_agree_with_enumeration(method, drawn):
    tree, evidence = drawn
    question = Question({name: tree.nodes[name].prior for name in tree.leaves}, evidence)
    if expected := enumerate_all(tree, evidence):
        assert infer(tree, list(tree.nodes), [question], method).probability[:, 0] == pytest.approx(expected, abs=1e-7)
    else:
        with pytest.raises(VedetteError, match=r"node '(leaf|gate)\d': the evidence is impossible"):
            infer(tree, list(tree.nodes), [question], method)


def test_a_shared_leaf_is_one_variable():
    assert risk.assess(risk.loads(SHARED)).probability == pytest.approx(0.1 + 0.9 * 0.2 * 0.3)


def test_impossible_evidence_names_the_node_that_contradicts():
    with pytest.raises(VedetteError, match="node 'x': the evidence is impossible"):
        risk.assess(risk.loads(SHARED), observed={"y": True, "x": False, "a": True})


def test_the_compiled_kernel_solves_what_plain_python_gives_up_on():
    leaves = {f"leaf{n}": 0.5 for n in range(401)}
    tree = risk.parse({"nodes": {"majority": {"of": list(leaves), "at_least": 201}, **leaves}})
    assert risk.assess(tree, method="diagram").probability == pytest.approx(0.5)


def test_a_tree_beyond_exact_reach_is_sampled_with_an_interval(monkeypatch):
    for budget, small in {"_PLAIN": [("written", 8)], "_COMPILED": [], "_FEW_CELLS": 8}.items():
        monkeypatch.setattr(inference, budget, small)
    goal = risk.assess(risk.loads(SHARED), observed=["x"]).nodes.row(0, named=True)
    assert not goal["exact"]
    assert goal["low"] < 0.154 / 0.28 < goal["high"] < goal["low"] + 0.01


def test_published_fault_trees(shared):
    folder = shared / "risk" / "fault-trees"
    with (folder / "answers.csv").open() as answers:
        rows = [row for row in csv.DictReader(answers) if "aralia/" not in row["file"] or "das9" in row["file"]]
    for row in rows:
        result = risk.assess(risk.load(*(folder / name for name in row["file"].split("+"))))
        assert result.probability == pytest.approx(float(row["top_probability"]), rel=2e-4, abs=0), row["file"]
