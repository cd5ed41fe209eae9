import pytest

from vedette.simulate import simulate


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """The logs of a small office with an intrusion, and its truth."""
    folder = tmp_path_factory.mktemp("office")
    return folder / "logs", simulate(folder, hosts=10, seed=3)
