"""The machines of the office, and the sessions that they hold. All outside addresses and names are reserved ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

RESOLVER, CONTROLLER, FILES, PROXY, MAIL, BACKUP, JUMP, WEB = (f"10.0.0.{number}" for number in range(2, 10))
#: The first is named in DNS. Nothing but ``--assets`` can tell the second from an intruder in one day.
SCANNERS = ("10.0.0.20", "10.0.0.21")
BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Firefox/140.0"

#: A session's columns with their defaults. ``name`` is what the client calls the server.
_DEFAULTS: dict[str, tuple[Any, Any]] = {
    "protocol": ("tcp", pl.String),
    "port": (443, pl.Int64),
    "service": ("ssl", pl.String),
    "state": ("SF", pl.String),
    "duration": (0.4, pl.Float64),
    "sent": (900, pl.Int64),
    "received": (4500, pl.Int64),
    "name": (None, pl.String),
    "looked_up": (False, pl.Boolean),
    "method": ("GET", pl.String),
    "uri": ("/", pl.String),
    "agent": (BROWSER, pl.String),
    "mime": ("text/html", pl.String),
    "self_signed": (False, pl.Boolean),
    "success": (True, pl.Boolean),
}


def sessions(time: Any, src: Any, dst: Any, **columns: Any) -> pl.DataFrame:
    """Sessions that start at these seconds since 1970. Every other argument is one value, or one per session."""
    given = {"src": src, "dst": dst} | {name: columns.get(name, value) for name, (value, _) in _DEFAULTS.items()}
    types = {name: dtype for name, (_, dtype) in _DEFAULTS.items()}
    return pl.DataFrame({"time": np.atleast_1d(np.asarray(time, float))}).with_columns(
        (pl.lit(pl.Series(value)) if isinstance(value, np.ndarray) else pl.lit(value))
        .cast(types.get(name, pl.String))
        .alias(name)
        for name, value in given.items()
    )


def unanswered(time: Any, src: Any, dst: Any, port: Any) -> pl.DataFrame:
    return sessions(time, src, dst, port=port, service=None, state="S0", sent=0, received=0, duration=3.0)


def outside(numbers: np.ndarray) -> pl.Series:
    """Addresses in 198.18.0.0/15, which RFC 2544 reserves."""
    return pl.Series([f"198.{18 + number // 62500 % 2}.{number // 250 % 250}.{number % 250 + 1}" for number in numbers])


@dataclass(frozen=True)
class Office:
    workstations: pl.Series
    servers: pl.Series
    #: ``name`` and ``address`` of the web sites, the most popular first.
    sites: pl.DataFrame
    seed: int

    @classmethod
    def of(cls, hosts: int, seed: int) -> "Office":
        ranks = np.arange(min(200 + 10 * hosts, 50_000))
        return cls(
            workstations=pl.Series([f"10.{1 + n // 50_000}.{n // 200 % 250}.{10 + n % 200}" for n in range(hosts)]),
            servers=pl.Series([f"10.0.1.{10 + number}" for number in range(min(4 + hosts // 50, 200))]),
            sites=pl.DataFrame({"name": [f"www.site{rank}.example" for rank in ranks], "address": outside(ranks)}),
            seed=seed,
        )
