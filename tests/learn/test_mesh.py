import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from vedette.learn import MeshClassifier, MeshRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [MeshClassifier(), MeshRegressor()])
def test_is_a_scikit_learn_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_a_repeated_value_strengthens_a_link_instead_of_adding_a_neuron():
    mesh = MeshRegressor().fit([[10], [10], [10], [12]], [29, 29, 31, 35])
    assert mesh.values_.tolist() == [10, 12, 29, 31, 35]
    assert mesh.links_[0, 2:].tolist() == [2, 1, 0]
    assert mesh.predict([[10.4], [99]]) == pytest.approx([(2 * 29 + 31) / 3, 35])


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_learning_in_parts_equals_learning_at_once(voting):
    X, y = load_iris(return_X_y=True)
    whole = MeshClassifier(max_neurons=None, voting=voting).fit(X, y)
    parts = MeshClassifier(max_neurons=None, voting=voting)
    for start in (100, 0, 50):  # each part brings a new class
        parts.partial_fit(X[start : start + 50], y[start : start + 50])
    assert parts.predict_proba(X) == pytest.approx(whole.predict_proba(X))
    assert whole.score(X, y) > 0.85


def test_the_central_bias_decides_between_subnets():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 2, [0, 1, 2, 3] * 2
    assert MeshRegressor(bias=[1, 0]).fit(X, y).predict([[1, 0]]) == pytest.approx([2.5])
    assert MeshRegressor(bias=[0, 1]).fit(X, y).predict([[1, 0]]) == pytest.approx([1])


def test_subnets_stay_within_their_size():
    X = np.random.default_rng(0).normal(size=(500, 3))
    mesh = MeshClassifier(max_neurons=8).fit(X, X[:, 0] > 0).partial_fit(X + 0.01, X[:, 0] > 0)
    assert np.bincount(mesh.subnets_).tolist() == [8, 8, 8, 2]


def test_trains_and_classifies_from_the_command_line(cli, tmp_path):
    rows = [f"{at % 7},{at % 2 * 50 + at % 5},{'attack' if at % 2 else 'normal'}" for at in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,label", *rows]))
    trained = cli("train", tmp_path / "t.csv", "--label", "label", "--method", "mesh", "--out", tmp_path / "m")
    assert trained.code == 0, trained.err
    assert cli("classify", tmp_path / "m", tmp_path / "t.csv", "--format", "csv").out.count("attack") >= 100
