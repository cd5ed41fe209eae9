"""A successful logon at the end of a run of failures."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from vedette.detect.detector import Detector, events, strongest
from vedette.model.findings import Finding
from vedette.model.text import plural
from vedette.summarise.network import Network
from vedette.summarise.tables import LOGONS

col = pl.col


class BreakIn(Detector):
    """A source fails to log on many times, then gets in with an account that it had not used before.

    Look-alikes: someone who forgot a password; a script that was given the right one at last.
    """

    name = "break-in"
    needs = ("auth",)
    techniques = {"T1078": "initial-access"}
    least_failures = 10
    #: Failures count towards a success for this long.
    window = timedelta(hours=6)

    def detect(self, network: Network) -> Iterator[Finding]:
        logons = network[LOGONS].filter(col("src_ip").is_not_null())
        failing = logons.filter(~col("success")).group_by("src_ip").agg(pl.sum("attempts"))
        firsts = (
            logons.filter("success")
            .join(failing.filter(col("attempts") >= self.least_failures), on="src_ip", how="semi")
            .sort("start", "target", "service")
            .group_by("src_ip", "user")
            .agg(pl.first("target", "service"), end=pl.first("start"))
        )
        if firsts.is_empty():
            return
        attempts = network.events("auth", firsts.select("src_ip").unique()).filter(~col("success"))
        entries = (
            firsts.join(attempts.select("src_ip", "time", "attempts", tried="user"), on="src_ip")
            .filter(col("time").is_between(col("end") - self.window, col("end")))
            .group_by("user", "service", "end", subject="src_ip", peer="target")
            .agg(
                start=pl.min("time"), count=col("attempts").fill_null(1).clip(1).sum(), accounts=col("tried").n_unique()
            )
            .filter(col("count") >= self.least_failures)
        )
        gateways = logons.filter("success").group_by(subject="src_ip").agg(regulars=col("user").n_unique())
        entries = entries.join(gateways, on="subject").filter(col("count") >= 3 * col("regulars"))
        for row in strongest(entries, "count"):
            account = f" as {row['user']}" if row["user"] else ""
            forgetful = row["accounts"] == 1 and row["count"] < 2 * self.least_failures
            yield self.finding(
                row,
                0.4 if forgetful else 0.8,
                f"gets into {row['peer']}{account} after guessing",
                f"Logged on to {row['peer']}{account} over {row['service']} after {plural(row['count'], 'failure')}.",
                user=row["user"],
                failures=row["count"],
                victim=True,
                entered=row["peer"],
                events=events("auth", src_ip=row["subject"]),
            )


DETECTORS = [BreakIn()]
