import shutil

import pytest

import vedette
from tests.investigate.cases import hostile_case
from vedette.simulate import simulate


@pytest.fixture(scope="session")
def hunted(tmp_path_factory):
    """A small office with an intrusion, hunted once. Tests that change the case take ``folder``."""
    place = tmp_path_factory.mktemp("investigate")
    truth = simulate(place, hosts=10, seed=3)
    return vedette.hunt(place / "logs", out=place / "case"), place / "logs", truth


@pytest.fixture
def case(hunted):
    return hunted[0]


@pytest.fixture
def folder(case, tmp_path):
    return shutil.copytree(case.folder, tmp_path / "case")


@pytest.fixture
def hostile(tmp_path):
    return hostile_case(tmp_path / "hostile")
