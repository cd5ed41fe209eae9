"""Which findings count for which node, for which asset, and when.

Assets are kept apart, so that a scan by one machine and an upload by another do not make one attack. Only a
sign that names its own assets counts for the tree as a whole, which is the asset ``None``.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from vedette.model.findings import Finding
from vedette.risk.inference import NO_EVIDENCE, Likelihood
from vedette.risk.situation import Situation
from vedette.risk.tree import Sign, Tree


class Observation(NamedTuple):
    """A finding that bears on a node, from its start until it ``lapses``."""

    node: str
    sign: Sign
    finding: Finding
    asset: str | None
    lapses: datetime


#: The observations that count from a time on, until the next entry.
History = list[tuple[datetime, tuple[Observation, ...]]]


def observations(tree: Tree, findings: Iterable[Finding]) -> Iterator[Observation]:
    """Each finding goes to the one sign that it says most about, for its subject and for its victims."""
    signs = [(name, sign) for name in tree.top_down for sign in tree.nodes[name].evidence]
    signs.sort(key=lambda pair: -_strength(pair[1]))
    for finding in findings:
        matching = [(name, sign) for name, sign in signs if _matches(sign, finding)]
        for role, assets in _roles(finding) if matching else ():
            for name, sign in matching:
                if concerned := _concerned(sign, role, assets):
                    lapses = finding.end + (sign.window or tree.window)
                    yield from (Observation(name, sign, finding, asset, lapses) for asset in concerned)
                    break


def histories(tree: Tree, situation: Situation) -> dict[str | None, History]:
    """How the evidence on each asset changes over time."""
    by_asset: dict[str | None, list[Observation]] = defaultdict(list)
    for observation in observations(tree, situation.findings):
        asset = observation.asset and situation.machine(observation.asset, observation.finding.start)
        by_asset[asset].append(observation)
    shared = by_asset.pop(None, [])
    return {None: _history(shared)} | {asset: _history(by_asset[asset] + shared) for asset in sorted(by_asset, key=str)}


def counting_at(history: History, time: datetime | None) -> tuple[Observation, ...]:
    """The observations that count at a time."""
    index = bisect_right(history, time, key=lambda entry: entry[0]) if time else 0
    return history[index - 1][1] if index else ()


def likelihoods(counted: Iterable[Observation]) -> dict[str, Likelihood]:
    """The evidence on each node, taking different signs as independent given the node."""
    combined: dict[str, Likelihood] = {}
    for observation in counted:
        if_true, if_false = combined.get(observation.node, NO_EVIDENCE)
        combined[observation.node] = if_true * observation.sign.hit, if_false * observation.sign.false_alarm
    return combined


def _strength(sign: Sign) -> float:
    return abs(math.log(sign.hit / sign.false_alarm)) if sign.hit and sign.false_alarm else math.inf


def _matches(sign: Sign, finding: Finding) -> bool:
    """A technique covers its sub-techniques."""
    return (
        finding.score >= sign.min_score
        and (not sign.stage or finding.stage in sign.stage)
        and (not sign.technique or finding.technique.startswith(sign.technique))
        and (not sign.detector or any(_is(finding.detector, pattern) for pattern in sign.detector))
    )


def _roles(finding: Finding) -> Iterator[tuple[str, list[str]]]:
    yield "subject", [finding.subject]
    if finding.evidence.get("victim"):
        peers = dict.fromkeys([finding.peer, *finding.evidence.get("peers", [])])
        yield "victim", [peer for peer in peers if peer]


def _concerned(sign: Sign, role: str, assets: list[str]) -> list[str | None]:
    if not sign.asset:
        return [*assets] if role == (sign.role or "subject") else []
    named = any(_is(asset, pattern) for asset in assets for pattern in sign.asset)
    return [None] if named and sign.role in (None, role) else []


def _is(name: str, pattern: str) -> bool:
    """A pattern is an address, a network, or a name with ``*``."""
    try:
        return ip_address(name) in ip_network(pattern, strict=False)
    except ValueError:
        return fnmatchcase(name.lower(), pattern.lower())


def _history(seen: list[Observation]) -> History:
    seen.sort(key=lambda one: (-_strength(one.sign), one.node, one.finding.start, one.finding.summary))
    changes: dict[datetime, list[int]] = defaultdict(list)
    for index, observation in enumerate(seen):
        changes[observation.finding.start].append(index)
        changes[observation.lapses].append(index)
    # For each node, sign and detector, strongest first: the observations that have begun and not lapsed.
    live: dict[tuple[str, Sign, str], dict[int, Observation]] = {_voice(one): {} for one in seen}
    history: History = []
    for time in sorted(changes):
        for index in changes[time]:
            voices = live[_voice(seen[index])]
            if voices.pop(index, None) is None:
                voices[index] = seen[index]
        counted = _witnesses(live)
        if not history or counted != history[-1][1]:
            history.append((time, counted))
    return history


def _voice(observation: Observation) -> tuple[str, Sign, str]:
    return observation.node, observation.sign, observation.finding.detector


def _witnesses(live: dict[tuple[str, Sign, str], dict[int, Observation]]) -> tuple[Observation, ...]:
    """A node hears each sign and each detector once, and the tree hears findings about the same events once."""
    heard: set[object] = set()
    counted = []
    for (node, sign, detector), voices in live.items():
        if (node, sign) in heard or (node, detector) in heard:
            continue
        for observation in voices.values():
            finding = observation.finding
            events = ("events", finding.subject, str(finding.evidence.get("basis") or id(finding)))
            if events not in heard:
                heard |= {(node, sign), (node, detector), events}
                counted.append(observation)
                break
    return tuple(sorted(counted, key=lambda observation: observation.finding.start))
