"""The vulnerabilities of an inventory, in the order in which to fix them."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from vedette.knowledge.catalogues import read_exploited
from vedette.knowledge.cve.inventory import Matcher
from vedette.knowledge.graph import Graph
from vedette.knowledge.specifics import cited_cves, targets_of
from vedette.model.findings import Finding

_EXPOSURE = {"internet": 1.0, "internal": 0.4, "isolated": 0.0}
#: How much it counts that a case shows this CVE tried on this host, on another, or this host under attack.
_TRIED = {"on this host": 1.0, "elsewhere": 0.7, "host attacked": 0.2}
_CERTAINTY = {"version": 1.0, "description": 0.9, "product": 0.6}
_UNSCORED = 5.0
_MATCH = pl.Schema(
    dict.fromkeys(["vendor", "product", "version"], pl.String)
    | {"row": pl.UInt32, "match": pl.String, "affected": pl.String}
)


def rank_cves(
    inventory: pl.DataFrame, cves: pl.DataFrame, *, exploited: Iterable[Path] = (), findings: Iterable[Finding] = ()
) -> pl.DataFrame:
    """One row for each vulnerability of each row of ``inventory``, the most urgent first.

    ``priority`` is 0.3 for known exploitation, plus up to 0.25 for the CVSS score, 0.15 for exposure to a flaw
    that can be reached over a network, and 0.3 for what ``findings`` show being tried; less for a doubtful match.
    Exploitation is known from the reports, the imported catalogues, and the catalogue files in ``exploited``.
    """
    software = ["vendor", "product", "version"]
    matcher = Matcher(cves, inventory["product"].to_list())
    rows = [(*item, *match) for item in inventory.select(software).unique().rows() for match in matcher.matches(*item)]
    matches = pl.DataFrame(rows, _MATCH, orient="row")
    reports = cves.select("id", "cvss", "vector", "exploited")[matches["row"]]
    found = (
        inventory.unique()
        .join(matches.hstack(reports), on=software, nulls_equal=True)
        .with_columns(
            exploited=pl.col("exploited") | pl.col("id").is_in(_known_exploited(exploited)), tried=_tried(findings)
        )
    )
    remote = ~pl.col("vector").str.contains("AV:[LP]").fill_null(False)
    priority = pl.col("match").replace_strict(_CERTAINTY, return_dtype=pl.Float64) * (
        0.3 * pl.col("exploited")
        + 0.25 * pl.col("cvss").fill_null(_UNSCORED) / 10
        + 0.15 * pl.col("exposure").replace_strict(_EXPOSURE, return_dtype=pl.Float64) * remote
        + 0.3 * pl.col("tried").replace_strict(_TRIED, default=0.0)
    )
    columns = ["host", "product", "version", "cvss", "exploited", "exposure", "tried", "match", "affected"]
    ranked = found.select("id", priority.round(3).alias("priority"), *columns)
    return ranked.sort(-pl.col("priority"), "id", *columns).with_row_index("rank", 1)


def _known_exploited(catalogues: Iterable[Path]) -> list[str]:
    return list(Graph.load().exploited().union(*map(read_exploited, catalogues)))


def _tried(findings: Iterable[Finding]) -> pl.Expr:
    cited: set[str] = set()
    aimed: set[str] = set()
    attacked: set[str] = set()
    for finding in findings:
        targets, names = [target.lower() for target in targets_of(finding)], cited_cves(finding)
        cited.update(names)
        aimed.update(f"{name} {target}" for name in names for target in targets)
        attacked.update(targets)
    host = pl.col("host").str.to_lowercase()
    return (
        pl.when((pl.col("id") + " " + host).is_in(list(aimed)))
        .then(pl.lit("on this host"))
        .when(pl.col("id").is_in(list(cited)))
        .then(pl.lit("elsewhere"))
        .when(host.is_in(list(attacked)))
        .then(pl.lit("host attacked"))
    )
