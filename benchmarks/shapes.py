"""Zeek logs of the usual and the awkward shapes that the hunt is timed on. Each is written once and kept."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from vedette.simulate import simulate
from vedette.simulate.office import Office, sessions
from vedette.simulate.routine import Hour
from vedette.simulate.run import FIRST_DAY
from vedette.simulate.zeek import write_logs

FOLDER = Path(tempfile.gettempdir()) / "vedette-benchmarks"
START = int(FIRST_DAY.timestamp())
#: This many workstations leave five million records a day.
HOSTS = 1250
_PART = 1_000_000


def logs(shape: Callable[[Path], None]) -> Path:
    """The folder of this shape's logs."""
    folder = FOLDER / shape.__name__
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shape(draft)
        draft.rename(folder)
    return folder / "logs"


def _addresses(prefix: str, numbers: np.ndarray) -> pl.Series:
    number = pl.lit(pl.Series(numbers))
    return pl.select(
        pl.format(f"{prefix}.{{}}.{{}}.{{}}", number // 62500 + 1, number // 250 % 250, number % 250 + 1)
    ).to_series()


def _write_parts(folder: Path, parts: int, seconds: int, make: Callable[..., pl.DataFrame]) -> None:
    random = np.random.default_rng(0)
    for part in range(parts):
        times = START + seconds * (part + np.sort(random.random(_PART))) / parts
        write_logs(make(times, random), folder / "logs", f"part{part:02}", part)


def office_day(folder: Path) -> None:
    simulate(folder, HOSTS, seed=7)


def office_ten_days(folder: Path) -> None:
    simulate(folder, HOSTS, days=10, seed=7)


def small(folder: Path) -> None:
    """About 5,000 records."""
    write_logs(Hour(Office.of(14, 7), START + 10 * 3600).sessions(), folder / "logs", "10", 0)


def one_host_owns_half(folder: Path) -> None:
    """Five office days, and as many records again from one host."""
    simulate(folder, HOSTS, days=5, seed=7)
    _write_parts(
        folder,
        25,
        5 * 86400,
        lambda times, random: sessions(
            times, "10.9.9.9", _addresses("45", random.zipf(1.2, _PART) % 200_000), service=None
        ),
    )


def small_files(folder: Path) -> None:
    """The office day in 10,000 files."""
    (folder / "logs").mkdir(parents=True)
    originals = sorted(logs(office_day).rglob("*.log"))
    size = sum(path.stat().st_size for path in originals) // 10_000
    for number, path in enumerate(originals):
        with path.open("rb") as file:
            header = b"".join(file.readline() for _ in range(7))
            for part, lines in enumerate(iter(lambda: file.readlines(size), [])):
                (folder / "logs" / f"{number}-{part}.log").write_bytes(header + b"".join(lines))


def million_hosts(folder: Path) -> None:
    def make(times: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
        peers = _addresses("45", random.zipf(1.5, _PART) % 50_000)
        return sessions(times, _addresses("10", random.integers(1_000_000, size=_PART)), peers, service=None)

    _write_parts(folder, 5, 86400, make)


def one_pair(folder: Path) -> None:
    _write_parts(folder, 5, 86400, lambda times, _: sessions(times, "10.1.0.10", "203.0.113.9", service=None))


def million_domains(folder: Path) -> None:
    def make(times: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
        names = "www.d" + pl.Series(random.permutation(_PART)).cast(pl.String) + ".com"
        hosts, peers = (
            _addresses(net, random.integers(count, size=_PART)) for net, count in (("10", 1000), ("45", 200))
        )
        return sessions(times, hosts, peers, name=names, looked_up=True)

    _write_parts(folder, 1, 86400, make)


def sparse_year(folder: Path) -> None:
    def make(times: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
        peers = _addresses("45", random.zipf(1.5, _PART) % 50_000)
        return sessions(times, _addresses("10", random.integers(200, size=_PART)), peers, service=None)

    _write_parts(folder, 5, 365 * 86400, make)
