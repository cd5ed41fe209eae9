"""Running the simulation."""

import json
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from vedette.model.documents import to_json
from vedette.model.errors import VedetteError
from vedette.simulate.intrusion import Truth, intrusion
from vedette.simulate.office import Office
from vedette.simulate.routine import Hour
from vedette.simulate.zeek import write_logs

FIRST_DAY = datetime(2027, 1, 4, tzinfo=UTC)
_LEAST_HOSTS = 6


def simulate(
    folder: str | Path,
    hosts: int = 40,
    days: int = 1,
    *,
    clean: bool = False,
    seed: int = 0,
    start: datetime = FIRST_DAY,
) -> Truth:
    """Write hourly Zeek logs of an office to ``folder/logs``, and what happened to ``folder/truth.json``.

    A workstation leaves about 3,500 records a day. Unless ``clean``, there is an intrusion on the last day.
    """
    if hosts < _LEAST_HOSTS or days < 1:
        raise VedetteError(f"a simulation needs at least {_LEAST_HOSTS} hosts and one day")
    folder, office, first = Path(folder), Office.of(hosts, seed), int(start.timestamp())
    hostile, truth = intrusion(office, first + 86400 * (days - 1))
    if clean:
        hostile, truth = hostile.clear(), Truth([], [], [])
    for hour in range(first, first + 86400 * days, 3600):
        held = pl.concat(
            [Hour(office, hour).sessions(), hostile.filter(pl.col("time").is_between(hour, hour + 3600, "left"))]
        )
        moment = datetime.fromtimestamp(hour, UTC)
        write_logs(held, folder / "logs" / f"{moment:%Y-%m-%d}", f"{moment:%H}", hash((seed, hour)) % 2**63)
    (folder / "truth.json").write_text(json.dumps(truth, default=to_json, indent=2))
    return truth
