from datetime import UTC, datetime, timedelta

import pytest

from vedette.model.findings import Finding


@pytest.fixture
def hour():
    """The time so many hours into a fixed day."""
    return lambda hours: datetime(2027, 1, 4, tzinfo=UTC) + timedelta(hours=hours)


@pytest.fixture
def finding(hour):
    def make(stage="command-and-control", at=1, lasts=0, **changes):
        usual = {"detector": stage, "technique": "T1071.001", "subject": "10.0.0.5", "peer": "203.0.113.9"}
        usual |= {"count": 1, "score": 0.6, "summary": f"{stage} seen"}
        return Finding(stage=stage, start=hour(at), end=hour(at + lasts), **usual | changes)

    return make
