"""Malware that finds its server by trying names from a domain generation algorithm."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from vedette.detect.detector import SPAN, Detector, Row, events, strongest
from vedette.model.findings import Finding
from vedette.summarise.addresses import is_address
from vedette.summarise.domains import top_level_domains
from vedette.summarise.lookups import client_lookups
from vedette.summarise.network import Network
from vedette.summarise.tables import ANSWERS, LOOKUPS

col = pl.col

#: Roots outside the DNS that malware uses. Any other unknown ending is taken for a local search suffix.
_OTHER_ROOTS = ["bazar", "bit", "coin", "emc", "lib"]
#: The log-odds above which a label looks random; about one real label in twenty does.
_RANDOM = 4.0
#: Between what real names gain from each other, which is nothing, and the quarter that generated ones do.
_KIN = 0.15
_LEAST_NAMES, _SURE_NAMES, _MANY_NAMES = 10, 20, 50
#: Names are judged all together, then by day and by hour, so that neither a slow trickle nor a burst is lost.
_PERIODS = (pl.lit(None), col("start").dt.date(), col("start").dt.truncate("1h"))


class _Verdict(NamedTuple):
    score: float
    reason: str


class GeneratedDomains(Detector):
    """A host tries many registered domains that do not exist, and their names are random or made of the same parts.

    Look-alikes: a mail filter that checks the domains in spam, a security tool that resolves a block list.
    """

    name = "generated-domains"
    needs = ("dns",)
    techniques = {"T1568.002": "command-and-control"}

    def detect(self, network: Network) -> Iterator[Finding]:
        domains = _domains(network)
        best: dict[str, tuple[_Verdict, Row]] = {}
        for row in _candidates(domains):
            if (verdict := _judge(row)) and (
                row["subject"] not in best or verdict.score > best[row["subject"]][0].score
            ):
                best[row["subject"]] = verdict, row
        for (score, reason), row in best.values():
            if "mail" in network.roles.get(row["subject"], ()):
                score = min(score, 0.2)
            live = _live(domains, row) if row["missing"] else []
            examples = ", ".join(row["domains"][:3])
            outcome = "that do not exist" if row["missing"] else "that no other host did"
            yield self.finding(
                {**row, "peer": next(iter(live), None)},
                score,
                f"tries {len(row['domains']):,} generated domains",
                f"Looked up {len(row['domains']):,} domains {outcome}, such as {examples}; {reason}."
                + (f" One like them did resolve: {live[0]}." if live else ""),
                names=len(row["domains"]),
                examples=row["domains"][:10],
                peers=[*_addresses(network, row["subject"], live), *live[1:5]],
                events=events("dns", src_ip=row["subject"], rcode="NXDOMAIN" if row["missing"] else None),
            )


def _domains(network: Network) -> pl.DataFrame:
    """Each host's registered domains: whether they are ``missing``, and how many ``users`` asked for them."""
    bare = network[LOOKUPS].lazy().filter(~col("query").str.contains(".", literal=True))
    return (
        network.view(client_lookups)
        .lazy()
        .filter(~col("well_known"))
        .group_by("domain", subject="src_ip")
        .agg(*SPAN, missing=(col("rcode") == "NXDOMAIN").any(), found=(col("rcode") == "NOERROR").any())
        .with_columns(missing=col("missing") & ~col("found"), users=pl.len().over("domain"))
        .filter(col("missing") | (col("users") == 1))
        .filter(col("domain").str.extract(r"([^.]+)$").is_in([*top_level_domains(), *_OTHER_ROOTS]))
        .with_columns(label=col("domain").str.extract(r"^([^.]*)"))
        # Browsers test the resolver with random single labels, which the system then tries under each suffix.
        .join(bare.select(subject="src_ip", label="query"), on=["subject", "label"], how="anti")
        .filter(~col("label").str.starts_with("xn--"))
        .sort("start", "domain")
        .collect()
    )


def _candidates(domains: pl.DataFrame) -> Iterator[Row]:
    """Groups of one host's names that are large enough to judge."""
    large = pl.len().over("subject", "missing") >= pl.when("missing").then(_LEAST_NAMES).otherwise(_MANY_NAMES)
    if (domains := domains.filter(large)).is_empty():
        return
    domains = domains.with_columns(random=_look_random(domains["label"]))
    for period in _PERIODS:
        groups = domains.group_by("subject", "missing", period=period).agg(
            *SPAN, pl.mean("random", "found"), names=pl.len(), domains="domain", labels="label"
        )
        yield from strongest(
            groups.filter(col("names") >= _LEAST_NAMES, col("missing") | (col("random") >= 0.5)), "names"
        )


def _judge(row: Row) -> _Verdict | None:
    from vedette.learn.names import kinship

    names, reason = row["names"], f"{row['random']:.0%} of the names look random"
    if not row["missing"]:
        # Advertising uses random domains that resolve. Where the log has no replies, the names must do.
        return _Verdict(0.35 if row["found"] > 0.5 else 0.55, reason) if names >= _MANY_NAMES else None
    if row["random"] < 0.5:
        if names < _SURE_NAMES or kinship(row["labels"][:1000]) < _KIN:
            return None
        names, reason = names * 2 // 3, "the names are made of the same few parts"
    return _Verdict(0.75 if names >= _MANY_NAMES else 0.55 if names >= _SURE_NAMES else 0.35, reason)


def _look_random(labels: pl.Series) -> pl.Series:
    from vedette.learn.names import randomness

    return pl.Series(randomness(labels.to_list()) > _RANDOM)


def _live(domains: pl.DataFrame, row: Row) -> list[str]:
    """The random names that resolved meanwhile: among them is the server."""
    meanwhile = col("start").is_between(row["start"], pl.lit(row["end"]) + pl.duration(minutes=1))
    found = domains.filter("found", meanwhile, subject=row["subject"])
    return found.filter(_look_random(found["label"]))["domain"].to_list()


def _addresses(network: Network, subject: str, domains: list[str]) -> list[str]:
    answers = network[ANSWERS].filter(
        col("src_ip") == subject, col("query").is_in(domains), is_address(col("answer").cast(pl.String))
    )
    return answers.group_by("answer").len().sort("len", "answer", descending=True)["answer"].head(5).to_list()


DETECTORS = [GeneratedDomains()]
