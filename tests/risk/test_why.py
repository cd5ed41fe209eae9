import pytest

from vedette import risk

DOCUMENT = {
    "nodes": {
        "goal": {"or": ["both", "alone"]},
        "both": {"and": ["x", "y"]},
        "x": {"or": ["a", "shared"], "evidence": {"stage": "discovery", "hit": 0.8, "false_alarm": 0.1}},
        "y": {"or": ["b", "shared"]},
        "a": 0.4,
        "b": 0.4,
        "shared": 0.3,
        "alone": 0.2,
    },
    "defences": {
        "dear": {"cost": 100, "blocks": {"shared": 1}},
        "cheap": {"cost": 1, "blocks": {"alone": 0.5}},
    },
}
TREE = risk.parse(DOCUMENT)


def test_the_likeliest_path_counts_a_shared_leaf_once():
    assert set(risk.likeliest_path(risk.assess(TREE))["node"]) == {"shared", "x", "y", "both", "goal"}
    assert risk.likeliest_path(risk.assess(TREE, observed=["alone"]))["node"].to_list() == ["alone", "goal"]
    assert risk.likeliest_path(risk.assess(TREE, observed=dict.fromkeys(["a", "shared", "alone"], False))).is_empty()


def test_the_likeliest_path_is_the_likeliest_explanation_of_a_gate_that_was_seen():
    tree = risk.loads("nodes: {in: {or: [mail, flaw], weights: {mail: 0.02}}, mail: 0.1, flaw: 0.001}")
    assert risk.likeliest_path(risk.assess(tree, observed=["in"]))["node"].to_list() == ["mail", "in"]


@pytest.mark.parametrize("method", ["diagram", "junction-tree"])
def test_sensitivity_is_what_changing_each_prior_gives(finding, method):
    situation = risk.Situation([finding("discovery")])
    rows = risk.sensitivity(risk.assess(TREE, situation, method=method))
    assert rows.height == 4
    assert rows["swing"].round(9).is_sorted(descending=True)
    for name, prior, high in rows.select("node", "prior", "high").iter_rows():
        doubled = risk.parse({"nodes": DOCUMENT["nodes"] | {name: 2 * prior / (1 + prior)}})
        assert risk.assess(doubled, situation).probability == pytest.approx(high)


def test_an_observation_weighs_what_the_goal_would_lose_without_it(finding):
    situation = risk.Situation([finding("discovery")])
    now = risk.assess(TREE, situation, observed=["b"])
    weights = dict(risk.evidence_weights(now).select("node", "weight").iter_rows())
    assert weights["x"] == pytest.approx(now.probability - risk.assess(TREE, observed=["b"]).probability)
    assert weights["b"] == pytest.approx(now.probability - risk.assess(TREE, situation).probability)


def test_defences_rank_by_risk_removed_for_their_cost():
    rows = risk.rank_defences(risk.assess(TREE))
    assert rows["defence"].to_list() == ["cheap", "dear"]
    assert rows["removed"].to_list() == pytest.approx([0.1 * 0.7 * 0.84, 0.8 * 0.3 * 0.84])


def test_a_defence_comes_too_late_for_a_step_that_was_seen():
    dear = risk.rank_defences(risk.assess(TREE, observed=["x"])).row(1, named=True)
    assert dear["removed"] == 0 < dear["removed_next"]
