"""A day's intrusion: a download, a control channel that keeps no time, a scan, guessing, a second host, a theft."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from vedette.simulate.office import Office, sessions, unanswered


@dataclass(frozen=True)
class Step:
    stage: str
    technique: str
    host: str
    start: datetime


@dataclass(frozen=True)
class Truth:
    """What really happened. All of it is empty for a clean run."""

    compromised: list[str]
    peers: list[str]
    steps: list[Step]


def intrusion(office: Office, midnight: int) -> tuple[pl.DataFrame, Truth]:
    """The intruder's sessions on the day that begins at ``midnight``. The seed picks the hosts and the times."""
    random = np.random.default_rng([office.seed, 1])
    first, second = office.workstations[4 + random.choice(len(office.workstations) - 4, 2, replace=False)]
    server = office.servers[int(random.integers(len(office.servers)))]
    stager, controller, drop = (f"203.0.113.{number}" for number in random.choice(250, 3, replace=False) + 2)
    fetched, scanned, guessed, moved, stolen = midnight + 3600 * (np.array([9, 10.5, 12, 13.5, 16]) + random.random(5))

    def control(host: str, since: float) -> pl.DataFrame:
        times = since + 30 + np.concatenate([[0], np.cumsum(random.lognormal(4.6, 1.1, 600))])
        times = times[times < midnight + 20 * 3600]
        return sessions(
            times, host, controller, port=8443, self_signed=True, received=random.integers(1500, 9000, len(times))
        )

    swept = pl.Series([f"10.0.2.{number}" for number in range(1, 181)])
    download = {
        "port": 80,
        "service": "http",
        "uri": "/invoice.exe",
        "mime": "application/x-dosexec",
        "received": 412_000,
    }
    deeds = [
        ("command-and-control", "T1105", sessions(fetched, first, stager, **download)),
        ("command-and-control", "T1071", control(first, fetched)),
        ("discovery", "T1046", unanswered(scanned + np.sort(random.random(180)) * 420, first, swept, 445)),
        (
            "credential-access",
            "T1110.001",
            sessions(guessed + 4.0 * np.arange(70), first, server, port=22, service="ssh", success=False),
        ),
        (
            "lateral-movement",
            "T1021.002",
            sessions(moved, first, second, port=445, service="smb", uri="updater.exe", sent=430_000),
        ),
        ("command-and-control", "T1071", control(second, moved)),
        (
            "exfiltration",
            "T1048",
            sessions(stolen, second, drop, sent=1_400_000_000, received=2_000_000, duration=1500.0),
        ),
    ]
    steps = [
        Step(stage, technique, rows["src"][0], datetime.fromtimestamp(rows["time"][0], UTC))
        for stage, technique, rows in deeds
    ]
    return pl.concat(rows for *_, rows in deeds), Truth([first, second], [controller, stager, drop], steps)
