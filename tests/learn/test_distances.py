import numpy as np
import pytest

from vedette.learn.distances import kl_divergence, reachability_distances, sequence_space, set_distance
from vedette.report.sequence_space import plot_sequence_space


def test_reachability_is_at_least_the_k_distance():
    objects = [[0], [1], [3]]
    assert reachability_distances([[0.5], [10]], objects, k=1).tolist() == [[1, 1, 2.5], [10, 9, 7]]


def test_kl_divergence_of_counts():
    assert kl_divergence([5, 5], [9, 1]) == pytest.approx(0.5 * np.log(25 / 9))
    assert kl_divergence([1, 0], [2, 0]) == 0
    assert kl_divergence([1, 1], [1, 0]) == np.inf


def test_set_distance_is_in_standard_deviations():
    points = np.array([[-1, 5], [1, 5]])
    assert set_distance(points, points + np.array([3, 0])).tolist() == [3, 0]


def test_rare_symbols_lie_high_in_the_sequence_space():
    space = sequence_space(["a b a b"] * 5 + ["x y z y", "a", ""])
    assert np.isfinite(space).all()
    assert space[:, 1].argmax() == 5


def test_the_plot_marks_odd_sequences_and_keeps_symbols_as_text(tmp_path):
    plot_sequence_space(["a b", "a b b", "<script> c"], tmp_path / "space.html", odd=[False, False, True])
    page = (tmp_path / "space.html").read_text()
    assert (page.count("<circle"), page.count("<rect"), page.count("<script>")) == (2, 1, 0)
