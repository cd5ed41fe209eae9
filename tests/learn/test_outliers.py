import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KernelDensity
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

from vedette import learn
from vedette.train.methods import TABLE_METHODS

RATIOS = ["KLIEP", "LSIF", "ULSIF"]
METRIC = [name for name in TABLE_METHODS.values() if name != "LERAD"]


def cloud(rows, seed=0, shift=0):
    return np.random.default_rng(seed).normal(shift, size=(rows, 3))


@pytest.mark.parametrize("name", [*TABLE_METHODS.values(), "LogStandardiser"])
def test_scikit_learn_contract(name):
    cannot_apply = {}
    if name in RATIOS:
        cannot_apply = {"check_methods_subset_invariance": "the rows given are the test sample"}
    if name in (*RATIOS, "LERAD", "DensityOutliers", "DistanceOutliers"):
        reason = "its own training rows are never odd"
        cannot_apply |= {"check_outliers_train": reason, "check_outliers_fit_predict": reason}
    small = {"LERAD": {"pairs": 20}} | {ratio: {"n_kernels": 10, "bandwidth": 1.0} for ratio in RATIOS}
    estimator = getattr(learn, name)(**small.get(name, {}))
    check_estimator(estimator, expected_failed_checks=cannot_apply, on_skip=None)


@pytest.mark.parametrize("name", METRIC)
def test_distant_rows_are_odd_and_few_normal_ones(name):
    model = getattr(learn, name)(false_alarms=0.02).fit(cloud(800))
    rows, odd = np.vstack([cloud(950, 1), cloud(50, 2, shift=4)]), np.arange(1000) >= 950
    assert roc_auc_score(odd, -model.score_samples(rows)) > 0.99
    called = model.predict(rows) == -1
    assert called[odd].mean() > 0.9
    assert called[~odd].mean() < 0.06


@pytest.mark.parametrize("name", TABLE_METHODS.values())
def test_constant_columns_give_finite_scores_and_a_change_is_odd(name):
    model = getattr(learn, name)().fit(np.ones((30, 2)))
    same, changed = model.score_samples([[1, 1], [1, 9]])
    assert np.isfinite([same, changed]).all()
    assert changed < same


def test_db_outliers_follow_their_definition():
    normal, rows = cloud(200), cloud(300, 1) * 1.5
    far = np.linalg.norm(rows[:, None] - normal, axis=2) > 1.2
    called = learn.DistanceOutliers(pct=95, dmin=1.2).fit(normal).predict(rows) == -1
    assert (called == (far.mean(axis=1) >= 0.95)).all()


def test_lof_sees_a_local_outlier_that_distance_does_not():
    normal = np.vstack([cloud(300) * 0.05, cloud(300, 1) * 3 + 30])
    assert learn.LocalOutliers().fit(normal).predict([[0.6, 0, 0]]) == [-1]
    assert learn.DistanceOutliers().fit(normal).predict([[0.6, 0, 0]]) == [1]


def test_kernel_sums_equal_scikit_learns():
    normal, rows = cloud(100), cloud(20, 1)
    gap = learn.DensityOutliers(0.5).fit(normal).score_samples(rows)
    gap -= KernelDensity(bandwidth=0.5).fit(normal).score_samples(rows)
    assert np.ptp(gap) < 1e-9
    gap = learn.SupportOutliers(bandwidth=1).fit(normal).score_samples(rows)
    gap -= np.log(OneClassSVM(nu=0.1, gamma=0.5).fit(normal).score_samples(rows))
    assert np.ptp(gap) < 0.01


@pytest.mark.parametrize("name", RATIOS)
def test_importance_approaches_the_true_ratio(name):
    random = np.random.default_rng(0)
    normal, test = random.normal(0, 1, (1500, 1)), random.normal(0, 2, (1500, 1))
    true = 2 * np.exp(-3 * test[:, 0] ** 2 / 8)
    assert np.abs(getattr(learn, name)().fit(normal).importance(test) - true).mean() < 0.15


def test_lerad_explains_a_new_pairing_of_known_values():
    logons = pl.DataFrame({"user": ["ann", "bob"] * 200, "address": ["10.0.0.1", "10.0.0.2"] * 200})
    model = learn.LERAD().fit(logons)
    new = pl.DataFrame({"user": ["ann", "ann", "ann"], "address": ["10.0.0.1", "10.0.0.2", "10.0.0.2"]})
    assert "in 200 events with user ann, address was 10.0.0.1; here it is 10.0.0.2" in model.explain(new)[1]
    usual, first, repeat = -model.score_samples(new)
    assert usual == 0 < repeat < first
