"""The ways in which one machine may have reached another. Each rests on evidence of its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations

import polars as pl

from vedette.correlate.machines import Machines, label
from vedette.correlate.policy import TaintPolicy
from vedette.correlate.scoring import EVERYDAY, is_near
from vedette.detect.lateral_movement import ADMIN_PORTS
from vedette.model.findings import Finding
from vedette.summarise.network import Network
from vedette.summarise.tables import LOGONS

col = pl.col

_WAYS_IN = ("initial-access", "persistence", "lateral-movement")


@dataclass(frozen=True)
class Contact:
    """``source`` reached ``target``, both keys of machines. ``carrier`` is the policy's word for the evidence."""

    time: datetime
    source: str
    target: str
    carrier: str
    how: str
    finding: Finding | None = None
    account: str | None = None


def contacts(machines: Machines, network: Network | None, policy: TaintPolicy) -> list[Contact]:
    """Every contact that the policy follows, in order of time."""
    found = [contact for key in machines for finding in machines[key] for contact in _stated(key, finding, machines)]
    found += _through_accounts(machines, policy)
    found += _sessions(machines, network, policy) if network and len(machines) > 1 else ()
    stops = {machines.key(name, machines.survey.start).lower() for name in policy.stop_hosts}
    followed = [
        contact
        for contact in found
        if contact.carrier in policy.follow
        and contact.source != contact.target
        and stops.isdisjoint(label(key).lower() for key in (contact.source, contact.target))
    ]
    return sorted(followed, key=lambda one: (one.time, one.source, one.target, one.carrier, one.how))


def targets(finding: Finding) -> list[str]:
    """What a finding's subject attacked."""
    named = [finding.peer, *finding.evidence.get("peers", ())] if finding.evidence.get("victim") else []
    return [name for name in named if name]


def accounts(finding: Finding) -> list[str]:
    """The accounts that were used, as opposed to guessed, in lower case and without their domain."""
    evidence = finding.evidence
    if finding.technique.startswith("T1110") and finding.detector != "alert":
        return []
    named = [evidence.get("user"), *evidence.get("users", ()), evidence.get("events", {}).get("user")]
    plain = (name.lower().rpartition("\\")[2].partition("@")[0] for name in named if isinstance(name, str))
    return [name for name in dict.fromkeys(plain) if name and not name.endswith("$") and not name.isdigit()]


def _stated(key: str, finding: Finding, machines: Machines) -> Iterator[Contact]:
    evidence, time = finding.evidence, finding.start
    if entered := evidence.get("entered"):
        how = "opened a session on" if finding.detector == "lateral-movement" else "got into"
        yield Contact(time, key, machines.key(entered, time), "entry", how, finding)
    elif finding.stage in _WAYS_IN and (finding.score > EVERYDAY or "background" in evidence):
        for target in targets(finding):
            yield Contact(time, key, machines.key(target, time), "attack", "attacked", finding)
    if origin := evidence.get("origin"):
        yield Contact(time, machines.key(origin, time), key, "entry", "got into", finding)
    if follows := evidence.get("follows"):
        leader = machines.key(follows["subject"], time)
        named = [one for one in machines.get(leader, ()) if follows["signature"] in one.evidence.get("signatures", ())]
        precursors = [one for one in named if is_near(one, finding, timedelta(hours=1))]
        # Where an alert names who caused it, timing alone does not tie it to a stranger.
        if any(finding.peer is None or finding.subject in targets(one) for one in precursors):
            yield Contact(time, leader, key, "succession", "had alerts that were followed by those of", finding)


def _through_accounts(machines: Machines, policy: TaintPolicy) -> Iterator[Contact]:
    uses: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for key, findings in machines.items():
        for finding in (finding for finding in findings if finding.score >= EVERYDAY):
            for account in accounts(finding):
                uses[account][key].append(finding)
    for account, places in uses.items():
        if account in policy.stop_accounts or len(places) > policy.most_clients:
            continue
        odd = sorted(((key, one) for key in places for one in places[key][:5]), key=lambda use: (use[1].start, use[0]))
        for (source, first), (target, second) in combinations(odd, 2):
            if second.start - first.end <= timedelta(hours=policy.account_hours):
                yield Contact(second.start, source, target, "account", "was used on", second, account)


def sessions(network: Network) -> pl.DataFrame:
    """Administrative connections and logons: ``source``, ``target``, ``way``, ``start``, and the way's ``clients``."""
    carried = network.internal.filter(col("dst_port").is_in(list(ADMIN_PORTS)), col("carried") > 0)
    logons = network[LOGONS].filter("success", col("service") != "kerberos").drop_nulls(["src_ip", "target"])
    way = col("dst_port").replace_strict(ADMIN_PORTS, return_dtype=pl.String)
    both = pl.concat(
        [
            carried.select("start", source="src_ip", target="dst_ip", way=way),
            logons.select("start", source="src_ip", target="target", way=pl.lit("a logon")),
        ]
    )
    firsts = both.group_by("source", "target", "way").agg(pl.min("start"))
    return firsts.with_columns(clients=pl.len().over("target", "way"))


def _sessions(machines: Machines, network: Network, policy: TaintPolicy) -> Iterator[Contact]:
    """First sessions that no detector minded, except on a service that everyone uses."""
    names = {name for key in machines for name in (label(key), machines[key][0].subject)}
    rare = network.view(sessions).filter(col("clients") <= policy.most_clients, col("source").is_in(list(names)))
    for source, target, way, time, _ in rare.iter_rows():
        yield Contact(time, machines.key(source, time), machines.key(target, time), "session", f"used {way} to reach")
