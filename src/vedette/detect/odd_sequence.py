"""Commands and system calls in an order that the network has not seen."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, events, strongest
from vedette.detect.novelty import FAIR, STRONG, Novelty
from vedette.detect.unusual_amount import against, odd_hours
from vedette.model.findings import Finding
from vedette.summarise.habits import STEPS, history
from vedette.summarise.network import Network

col = pl.col

_SHOWN = 8


class OddSequence(Novelty):
    """In one hour, a user's commands or a program's system calls form far more new windows of three than usual.

    Commands are compared with every user's, and system calls with the same program's on every machine.

    Look-alikes: an installation or upgrade, an administrator looking for a fault.
    """

    name = "odd-sequence"
    needs = ("host",)
    techniques = {"T1059": "execution", "T1106": "execution"}
    least_windows = 5

    def departures(self, network: Network) -> Iterator[Finding]:
        for row in strongest(odd_hours(_new_windows(network), self.least_windows, network), "deviation"):
            steps, technique = ("commands", "T1059") if row["of"] == "user" else ("system calls", "T1106")
            yield self.departure(
                row,
                STRONG if row["hours"] >= 24 else FAIR,
                f"runs unusual {steps}",
                f"The {steps} of {row['actor'] or 'an unnamed user'} formed {row['amount']:,} sequences of three never "
                f"seen before ({' → '.join(row['steps'])}); {against(row, '{:,.0f}'.format)}.",
                technique,
                windows=row["amount"],
                steps=row["steps"],
                events=events("host", host=row["host"], user=row["actor"] if row["of"] == "user" else None),
            )


def _new_windows(network: Network) -> pl.DataFrame:
    """For each actor and hour, the ``amount`` of windows that no earlier hour had, and their first ``steps``."""
    program = pl.when(col("of") == "program").then("actor")
    first_seen = pl.min("hour").over("of", program, "first", "second", "step")
    steps = history(network, STEPS).with_columns(new=(col("hour") == first_seen) & col("first").is_not_null())
    return (
        steps.sort("start", "step")
        .group_by("hour", "of", "actor", subject="machine")
        .agg(*SPAN, pl.min("host"), amount=pl.sum("new"), steps=col("step").filter("new").head(_SHOWN))
        .with_columns(entity=pl.concat_str("subject", "of", "actor", separator=" ", ignore_nulls=True), group="of")
        # In the first hour of the logs, and of a program, everything is new.
        .filter(col("hour") > pl.min("hour").over("of", program))
    )


DETECTORS = [OddSequence()]
