"""Running code on another Windows machine."""

from collections.abc import Iterator

import polars as pl

from vedette.detect.detector import SPAN, Detector, events, strongest
from vedette.model.findings import Finding
from vedette.summarise.accounts import accounts_at
from vedette.summarise.network import Network
from vedette.summarise.summary import Summary

col = pl.col

_OPERATIONS = {
    r"^R?CreateService": ("T1569.002", "created a service"),
    r"^(SchRpcRegisterTask|NetrJobAdd)": ("T1053.005", "scheduled a task"),
    r"^ExecMethod": ("T1047", "ran a WMI method"),
}
_PROGRAM = r"(?i)\.(exe|dll|ps1|bat|cmd|vbs|hta|msi|scr)$"
_ADMIN_SHARE = r"(?i)(^|\\)(admin|[a-z])\$$"
_COPY = ("T1021.002", "put a program on an administrative share")

CALLS = Summary(
    "remote-calls",
    "call",
    keys=("src_ip", "dst_ip", "operation"),
    prepare=lambda calls: calls.filter(col("operation").cast(pl.String).str.contains("|".join(_OPERATIONS))),
)
PROGRAMS = Summary(
    "shared-programs",
    "file",
    keys=("src_ip", "dst_ip", "name"),
    prepare=lambda files: files.filter(col("share").str.contains(_ADMIN_SHARE), col("name").str.contains(_PROGRAM)),
)


class RemoteExecution(Detector):
    """A host copies a program to another's administrative share, or creates a service, task or WMI process there.

    Look-alikes: administrators with PsExec; software deployment, which does it to many machines over many hours.
    """

    name = "remote-execution"
    needs = ("call", "file")
    techniques = dict.fromkeys(["T1021.002", "T1569.002", "T1053.005", "T1047"], "lateral-movement")
    summaries = (CALLS, PROGRAMS)

    def detect(self, network: Network) -> Iterator[Finding]:
        deeds = [(network[PROGRAMS].rename({"name": "what"}), "file", *_COPY)]
        calls = network[CALLS].with_columns(what=col("operation").cast(pl.String))
        deeds += [
            (calls.filter(col("what").str.contains(pattern)), "call", *meaning)
            for pattern, meaning in _OPERATIONS.items()
        ]
        for rows, kind, technique, deed in deeds:
            pairs = (
                rows.drop_nulls(["src_ip", "dst_ip"])
                .group_by(subject="src_ip", peer="dst_ip")
                .agg(*SPAN, col("what").unique().sort().head(5))
                .with_columns(routine=network.has_role("subject", "jump", "scanner", "backup") | _deploys())
            )
            for row in strongest(pairs, ~col("routine"), "count"):
                users = accounts_at(network, row["subject"], row["end"])
                yield self.finding(
                    row,
                    0.2 if row["routine"] else 0.6,
                    f"runs code on {row['peer']}" + (f" as {users[0]}" if users else ""),
                    f"{deed.capitalize()} on {row['peer']} ({', '.join(row['what'])})"
                    + (f" as {', '.join(users)}." if users else "."),
                    technique,
                    users=users or None,
                    victim=True,
                    entered=row["peer"],
                    basis="lateral",
                    events=events(kind, src_ip=row["subject"], dst_ip=row["peer"]),
                )


def _deploys() -> pl.Expr:
    days = col("start").dt.date().n_unique().over("subject")
    return (pl.len().over("subject") >= 10) & (days >= 3)


DETECTORS = [RemoteExecution()]
