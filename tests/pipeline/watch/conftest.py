import pytest

import vedette


@pytest.fixture
def live(tmp_path):
    (tmp_path / "live").mkdir()
    return tmp_path / "live"


@pytest.fixture
def notices():
    return []


@pytest.fixture
def once(live, notices):
    """Starts a watch, lets it read what is new, and returns the case."""

    def run(**options):
        with vedette.Watch(live, live.parent / "case", tell=notices.append, **options) as watch:
            watch.round(last=True)
            return watch.case

    return run
