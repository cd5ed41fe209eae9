import numpy as np
import pytest

from vedette import learn
from vedette.learn.ngrams import Corpus, MarkovChain
from vedette.learn.sequences.questions import odd_stretches, pattern_frequency
from vedette.train.methods import SEQUENCE_METHODS

DETECTORS = [name for method, name in SEQUENCE_METHODS.items() if method != "masquerade"]
STEPS = ["open read close", "open write close", "stat open read read close"]


def session(seed, steps=STEPS, length=20):
    return " ".join(np.random.default_rng(seed).choice(steps, length))


@pytest.mark.parametrize("name", DETECTORS)
def test_a_foreign_sequence_is_odd_and_an_empty_one_is_not(name):
    model = getattr(learn, name)().fit([session(seed) for seed in range(40)])
    foreign = session(1, ["open socket connect", "dup exec"])
    assert model.predict([session(3), foreign, "", None]).tolist() == [1, -1, 1, 1]


@pytest.mark.parametrize("name", ["WindowSequences", "MarkovSequences", "SequenceLERAD", "KernelMarkovSequences"])
def test_known_symbols_in_a_new_order_are_odd(name):
    model = getattr(learn, name)().fit([session(seed) for seed in range(40)])
    assert model.predict([session(50).split()[::-1]]) == [-1]


@pytest.mark.parametrize("name", DETECTORS)
def test_one_symbol_gives_finite_scores_whatever_else_is_asked(name):
    model = getattr(learn, name)().fit(["a", "a", ""])
    scores = model.score_samples(["b c", "a", "d a"])
    assert np.isfinite(scores).all()
    assert scores[2] == model.score_samples(["d a"])[0]


def test_the_chances_of_all_next_symbols_sum_to_one():
    chain = MarkovChain.of(Corpus.of(["abcabd", "bca"], "abcd"), order=2)
    surprise = chain.surprise(Corpus.of([f"ab{symbol}" for symbol in "abcd?"], "abcd"))
    assert np.exp(-surprise[2::3]).sum() == pytest.approx(1)


def test_the_oddest_stretch_is_where_the_intruder_was():
    symbols = session(0, length=300).split()
    symbols[600:600] = ["socket", "connect", "dup", "exec"] * 4
    first = odd_stretches(symbols).row(0, named=True)
    assert first["start"] <= 608 < first["end"]
    assert odd_stretches("a b c").is_empty()


def test_a_pattern_can_be_too_frequent_or_too_rare():
    normal = [session(seed, length=100) for seed in range(30)]
    assert pattern_frequency("write close", session(99, length=100), normal).p_value > 0.01
    assert pattern_frequency("write close", session(0, STEPS[1:2], 100), normal).p_value < 1e-6
    assert pattern_frequency("write close", session(0, STEPS[::2], 100), normal).p_value < 1e-6
    assert pattern_frequency("write", "", normal) == (0, 0, 1)


def habits(user, seed):
    return session(seed, ["ls", "cd", "cat", f"tool{user}", f"editor{user}"], 60)


def test_a_stranger_is_found_and_never_learned():
    owners = [str(user) for user in range(5) for _ in range(20)]
    model = learn.MasqueradeFilter().fit([habits(owner, row) for row, owner in enumerate(owners)], owners)
    sequences = [habits(0, 200), *(habits(1, seed) for seed in range(30))]
    scores = model.score_samples(sequences, ["0"] * 31)
    assert scores[0] > 0 > scores[1:].max()
    assert (scores == model.score_samples(sequences, ["0"] * 31)).all()
    assert model.predict([habits(1, 0), ""], ["newcomer", "0"]).tolist() == [1, 1]
