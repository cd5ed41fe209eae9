"""An ordinary hour in the office, with the timers, scanners and bulk transfers that trouble a detector."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from vedette.simulate import office as where
from vedette.simulate.office import Office, outside, sessions, unanswered

#: Services that every workstation calls on a steady timer, with its period in seconds.
_TIMERS = {"updates.os.example": 3600, "cloud.antivirus.example": 600, "presence.chat.example": 900}
_PAGES_AN_HOUR = 90


class Hour:
    """The sessions of the hour that begins ``start`` seconds after 1970."""

    def __init__(self, office: Office, start: int) -> None:
        self.office, self.start = office, start
        self.hosts = office.workstations
        self.random = np.random.default_rng([office.seed, start])
        self.clock = start // 3600 % 24
        self.busy = 1.0 if 8 <= self.clock < 18 else 0.01

    def sessions(self) -> pl.DataFrame:
        parts = (
            self._browsing,
            self._timers,
            self._work,
            self._mail,
            self._administration,
            self._backup,
            self._internet,
        )
        return pl.concat(frame for part in parts for frame in part())

    def _moments(self, count: int) -> np.ndarray:
        return self.start + 3600 * self.random.random(count)

    def _someone(self, per_host: float) -> tuple[np.ndarray, np.ndarray]:
        """When, and from which workstation, something happens at this hourly rate."""
        count = self.random.poisson(per_host * self.busy * len(self.hosts))
        return self._moments(count), self.random.integers(len(self.hosts), size=count)

    def _sizes(self, count: int, typical: float) -> np.ndarray:
        return (typical * self.random.lognormal(0, 1, count)).astype(int) + 200

    def _browsing(self) -> Iterator[pl.DataFrame]:
        time, host = self._someone(_PAGES_AN_HOUR)
        count = len(time)
        rank = (self.random.zipf(1.3, count) - 1) % self.office.sites.height
        site, plain = self.office.sites[rank], rank % 10 == 7
        pages = sessions(
            time,
            self.hosts[host],
            site["address"],
            name=site["name"],
            looked_up=self.random.random(count) < 0.3,
            port=np.where(plain, 80, 443),
            service=pl.Series(["ssl", "http"])[plain.astype(int)],
            duration=self.random.exponential(8, count),
            sent=self._sizes(count, 1200),
            received=self._sizes(count, 30_000),
        )
        by_proxy = pl.Series(host % 10 == 9)
        yield pages.filter(~by_proxy)
        asked = pages.filter(by_proxy)
        yield asked.with_columns(src=pl.lit(where.PROXY), time=pl.col("time") + 0.02)
        yield sessions(
            asked["time"], asked["src"], where.PROXY, port=3128, service="http", method="CONNECT", name=asked["name"]
        )

    def _timers(self) -> Iterator[pl.DataFrame]:
        everyone = np.arange(len(self.hosts))
        for number, (name, period) in enumerate(_TIMERS.items()):
            time, host = self._ticks(everyone, period)
            yield sessions(time, self.hosts[host], f"192.0.2.{10 + number}", name=name, looked_up=True)
        # One host in ten also runs a program that nobody else has.
        time, host = self._ticks(everyone[::10], 300)
        names = "api.app" + pl.Series(host).cast(pl.String) + ".example"
        yield sessions(time, self.hosts[host], outside(60_000 + host // 10), name=names, looked_up=True)
        time, host = self._ticks(everyone, 1800)
        yield sessions(
            time, self.hosts[host], where.CONTROLLER, protocol="udp", port=123, service="ntp", sent=48, received=48
        )
        if self.clock == 8:
            push = {"name": "push.chat.example", "looked_up": True, "port": 5223, "duration": 9 * 3600.0}
            yield sessions(self._moments(len(everyone)), self.hosts, "192.0.2.20", **push)

    def _ticks(self, hosts: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
        times = self.start + (hosts * 7919.0 % period)[:, None] + np.arange(0, 3600, period)
        return times.ravel() + self.random.random(times.size) / 2, hosts.repeat(3600 // period)

    def _work(self) -> Iterator[pl.DataFrame]:
        services = [
            (where.FILES, "files.office.example", 445, "smb", 4),
            (where.CONTROLLER, "dc.office.example", 88, "krb_tcp", 2),
            (where.MAIL, "mail.office.example", 587, "ssl", 1),
        ]
        for server, name, port, service, rate in services:
            time, host = self._someone(rate)
            yield sessions(
                time,
                self.hosts[host],
                server,
                name=name,
                looked_up=True,
                port=port,
                service=service,
                received=self._sizes(len(time), 20_000),
            )

    def _mail(self) -> Iterator[pl.DataFrame]:
        for is_inbound in (True, False):
            time, _ = self._someone(0.5)
            others = outside(100_000 + self.random.integers(400, size=len(time)))
            ends = (others, where.MAIL) if is_inbound else (where.MAIL, others)
            yield sessions(time, *ends, port=25, service="smtp", sent=self._sizes(len(time), 20_000))

    def _administration(self) -> Iterator[pl.DataFrame]:
        time = self._moments(self.random.poisson(3 * self.busy))
        administrators = self.hosts[self.random.integers(min(4, len(self.hosts)), size=len(time))]
        servers = self.office.servers[self.random.integers(len(self.office.servers), size=len(time))]
        shell = {"port": 22, "service": "ssh", "duration": 600.0, "sent": 40_000, "received": 300_000}
        yield sessions(time, administrators, where.JUMP, **shell)
        yield sessions(time + 20, where.JUMP, servers, **shell)
        if self.clock == 3:
            yield sessions(self.start, where.JUMP, where.SCANNERS[0], name="scanner.office.example", looked_up=True)
            for scanner in where.SCANNERS[: 1 + (len(self.hosts) >= 1000)]:
                for port in (22, 445, 3389):
                    yield unanswered(self._moments(len(self.hosts)), scanner, self.hosts, port)

    def _backup(self) -> Iterator[pl.DataFrame]:
        if self.clock == 1:
            clients = pl.concat([self.office.servers, pl.Series([where.FILES, where.MAIL])])
            yield sessions(
                self._moments(len(clients)),
                clients,
                where.BACKUP,
                port=9103,
                service=None,
                sent=2 * 10**9,
                duration=900.0,
            )
        if self.clock == 2:
            vault = {"name": "vault.storage.example", "looked_up": True, "sent": 9 * 10**9, "duration": 3000.0}
            yield sessions(self.start + 60, where.BACKUP, "192.0.2.30", **vault)

    def _internet(self) -> Iterator[pl.DataFrame]:
        knockers = outside(110_000 + self.random.integers(5000, size=30))
        yield unanswered(self._moments(30), knockers, where.WEB, self.random.choice([23, 445, 1433, 3389], 30))
        yield sessions(
            self._moments(10),
            outside(120_000 + self.random.integers(2000, size=10)),
            where.WEB,
            name="www.office.example",
        )
