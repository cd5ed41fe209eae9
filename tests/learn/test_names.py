import subprocess
import sys
from itertools import product

import numpy as np

from vedette.learn.names import kinship, randomness

REAL = """weather bankofireland gardenworld cityplumbing autotrader booking marinesupply kitchenaid lemonde
recipes photobucket schoolnet travelzoo newsdaily fitnessfirst openstreetmap hardware jobsearch musicbox
wikipedia""".split()  # noqa: SIM905


def test_random_letters_are_told_from_real_names():
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (50, 12))
    assert (randomness(["".join(row) for row in letters]) > 0).all()
    assert (randomness(REAL) < 0).mean() >= 0.9


def test_names_from_one_word_list_are_kin():
    words = ["river", "might", "against", "between", "doctor", "window", "simple"]
    assert kinship(["".join(pair) for pair in product(words, repeat=2)]) > 0.25 > 0 > kinship(REAL)


def test_any_text_has_a_finite_score():
    assert np.isfinite(randomness(["", "ü\x00", "A_b", "\udc80"])).all()
    assert randomness([]).size == kinship([]) == kinship(["one"]) == 0


def test_the_cores_of_the_hunt_load_no_heavy_library():
    program = (
        "import sys; from vedette.learn import baseline, names, ngrams, rules;"
        "print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
