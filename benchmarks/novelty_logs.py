"""DNS logs made from the lists of names in the research data."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import vedette
from benchmarks.measure import DATA

_START, _DAY = 1_800_000_000, 86_400
_HOSTS = 50


@cache
def _real_names() -> pl.Series:
    """Those that the shipped model of names has not seen."""
    names = pl.read_csv(DATA / "domains/benign.csv.gz")
    return names.filter(~pl.col("list").str.starts_with("opendns"))["domain"]


def generated_log(path: Path, tried: pl.Series, seed: int) -> str:
    """Write a day of 50 hosts, of which one also tries these names in vain, and return its address.

    Each host looks up 600 real names, half of them popular, and 3% fail. To tempt the detector, one host fails on
    150 more real names within minutes, and five send a browser's random probes under a search suffix.
    """
    random, real = np.random.default_rng(seed), _real_names()

    def lookups(host: int, names: pl.Series | list[str], failing: float, seconds: int = _DAY) -> pl.DataFrame:
        times = _START + random.uniform(0, _DAY - seconds) + random.uniform(0, seconds, len(names))
        codes = np.where(random.random(len(names)) < failing, "NXDOMAIN", "NOERROR")
        rows = pl.DataFrame({"ts": times, "query": names, "rcode": codes})
        return rows.with_columns(src=pl.lit(f"10.0.1.{host + 1}"), dst=pl.lit("10.0.0.53"), qtype=pl.lit("A"))

    parts = []
    for host in range(_HOSTS):
        visited = np.concatenate([random.zipf(1.2, 300) % len(real), random.integers(len(real), size=300)])
        parts.append(lookups(host, real[visited], 0.03))
    infected, checker, *browsers = random.permutation(_HOSTS)[:7]
    parts += [
        lookups(infected, tried, 1, 600 if seed % 2 else _DAY),
        lookups(checker, real.sample(150, seed=seed), 1, 600),
    ]
    for host in browsers:
        probes = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (90, 10))
        parts.append(lookups(host, ["".join(letters) + ".lan" for letters in probes], 1))
    pl.concat(parts).sort("ts").write_csv(path)
    return f"10.0.1.{infected + 1}"


def tunnel_samples(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each of the seven samples as a file of its own."""
    for queries in pl.read_csv(DATA / "domains/tunnel-queries.csv.gz").partition_by("capture"):
        path = folder / f"{queries['capture'][0]}.csv"
        queries.drop("capture").write_csv(path)
        yield path.stem, path
    for path in sorted((DATA / "domains").glob("tunnel-*.pcap.gz")):
        yield path.name.removeprefix("tunnel-"), path


def slowed(sample: Path, path: Path) -> Path:
    """Write the first 144 names of a sample, one every ten minutes."""
    queries = vedette.read(sample, kind="dns").sort("time").unique("query", keep="first", maintain_order=True)
    ticks = _START + 600 * pl.int_range(pl.len())
    queries.head(144).select("query", "qtype", ts=ticks, src="src_ip", dst="dst_ip").write_csv(path)
    return path
