import subprocess
import sys
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from vedette import learn
from vedette.learn.hmm import HMM
from vedette.learn.hmm_vote import tally

RANDOM = np.random.RandomState(0)
MODEL = HMM(RANDOM.dirichlet([1] * 3), RANDOM.dirichlet([1] * 3, 3), RANDOM.dirichlet([1] * 4, 3))
SYMBOLS = np.array([0, 3, 3, 1, 2, 0])


def joint(path):
    moves = np.prod([MODEL.transitions[move] for move in pairwise(path)])
    return MODEL.start[path[0]] * moves * MODEL.emissions[path, SYMBOLS].prod()


@pytest.mark.parametrize("compiled", [False, True])
def test_agrees_with_trying_every_path(compiled):
    model = replace(MODEL, compiled=compiled)
    paths = {path: joint(path) for path in product(range(3), repeat=len(SYMBOLS))}
    total = sum(paths.values())
    assert tuple(model.viterbi(SYMBOLS)) == max(paths, key=paths.get)
    assert model.log_likelihood(SYMBOLS) == pytest.approx(np.log(total))
    assert model.posteriors(SYMBOLS)[2, 1] == pytest.approx(sum(p for path, p in paths.items() if path[2] == 1) / total)


def test_sequences_laid_end_to_end_stay_apart():
    firsts, parts = np.isin(range(6), [0, 2]), np.split(SYMBOLS, [2])
    assert MODEL.viterbi(SYMBOLS, firsts).tolist() == [state for part in parts for state in MODEL.viterbi(part)]
    assert MODEL.posteriors(SYMBOLS, firsts) == pytest.approx(np.vstack([MODEL.posteriors(part) for part in parts]))


def test_baum_welch_raises_the_likelihood():
    symbols, models = np.tile([0, 0, 0, 1, 2, 2, 3], 30), [MODEL]
    for _ in range(5):
        models.append(models[-1].reestimated(symbols))
    assert all(one.log_likelihood(symbols) < other.log_likelihood(symbols) for one, other in pairwise(models))


def test_counting_ignores_the_step_between_two_sequences():
    states = np.repeat([0, 1], 500)
    model = HMM.counted(states, states, np.isin(range(1000), [0, 500]), 2, 2)
    assert model.transitions[0, 1] == pytest.approx(model.transitions[1, 0])
    assert model.emissions == pytest.approx(np.eye(2), abs=0.01)


def test_the_core_imports_nothing_heavy():
    code = "import sys, vedette.learn.hmm; sys.exit(bool({'numba', 'scipy', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_votes():
    margins = np.array([[1, 2, 3, 4], [-1, 2, 3, 4], [-1, -2, 3, 4]])
    assert (tally(margins, "unanimous") > 0).tolist() == [True, False, False]
    assert (tally(margins, "majority") > 0).tolist() == [True, True, False]


def test_a_hosts_sequence_removes_the_elms_false_alarms():
    random = np.random.RandomState(0)
    hosts = random.randint(2, size=4000)
    y = (hosts == 1) & (np.arange(4000) // 250 % 2 == 1)
    X = (random.normal(size=4000) + 2 * y)[:, None]
    model = learn.ELMHMMClassifier(keep=None).fit(X[:2000], y[:2000], hosts[:2000])
    elm, _, vote = (model.level_scores(X[2000:], hosts[2000:]) > 0.5).T
    assert vote[~y[2000:]].sum() < elm[~y[2000:]].sum() / 4
    assert vote[y[2000:]].sum() > 0.9 * elm[y[2000:]].sum()
