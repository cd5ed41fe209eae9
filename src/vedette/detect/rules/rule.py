"""A compiled rule: plain data, which runs without pySigma."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

#: An operator and its arguments, as :mod:`vedette.detect.rules.conditions` lists them.
Condition = list[Any]

#: What ``scripts/build_rules.py`` makes of the YAML files beside it.
SHIPPED = Path(__file__).with_name("shipped") / "compiled.json"

#: The score of each of Sigma's levels. Medium and above raise an incident of the same severity.
LEVELS = {"informational": 0.1, "low": 0.3, "medium": 0.55, "high": 0.75, "critical": 0.92}


class CannotRun(Exception):
    """A rule is well formed, but asks for something that Vedette does not have. The message says what."""


@dataclass(frozen=True)
class Label:
    """What the findings of a rule or signature are called."""

    title: str
    level: str
    technique: str
    stage: str


@dataclass
class Rule:
    """A test of single events: those of one ``kind`` that are in ``scope``, its log source, and meet ``condition``."""

    key: str
    label: Label
    kind: str
    scope: Condition
    condition: Condition
    #: Whether the machine that sent a request is to blame, not the one that logged it.
    blames_client: bool = False
    #: Whether it only serves a correlation or a signature, and makes no finding itself.
    silent: bool = False
    #: The fields that those read from each match, by their names for them. None if there are none of those.
    keeps: dict[str, str] | None = None


@dataclass
class Correlation:
    """A Sigma correlation. It comes after the correlations that it refers to."""

    key: str
    label: Label
    type: str
    #: The key of each rule that it refers to, with that rule's names for the fields to group by.
    rules: list[tuple[str, list[str]]]
    seconds: int
    operator: str = "gte"
    threshold: float = 1
    #: The fields whose values are counted or measured.
    fields: list[str] = field(default_factory=list)
    percentile: int | None = None
    #: Instead of operator and threshold: ``and``, ``or`` and ``not`` over positions in ``rules``.
    expression: Condition | int | None = None
    silent: bool = False


def dumps(rules: Iterable[Rule | Correlation]) -> str:
    """A JSON array with one rule on each line."""
    return "[\n" + ",\n".join(json.dumps(asdict(rule)) for rule in rules) + "\n]\n"


def loads(text: str) -> list[Rule | Correlation]:
    return [
        (Rule if "kind" in rule else Correlation)(**rule | {"label": Label(**rule["label"])})
        for rule in json.loads(text)
    ]
