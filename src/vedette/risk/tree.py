"""An attack tree, which is also a Bayesian network: each node depends on its children alone.

The mapping follows Pappaterra and Flammini, "Bayesian Networks for Online Cybersecurity Threat
Detection" (2021), section 3.6.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from vedette.model.errors import VedetteError

GATES = ("and", "or", "xor", "not", "of", "given")


@dataclass(frozen=True)
class Sign:
    """Which findings bear on a node, and how far to believe them.

    A finding must meet each of ``technique``, ``stage``, ``detector`` and ``asset`` that is given.
    ``hit`` is the chance of such a finding if the step happened, ``false_alarm`` if it did not.
    """

    hit: float
    false_alarm: float
    technique: tuple[str, ...] = ()
    stage: tuple[str, ...] = ()
    detector: tuple[str, ...] = ()
    asset: tuple[str, ...] = ()
    role: str | None = None
    min_score: float = 0.0
    window: timedelta | None = None


@dataclass(frozen=True)
class Node:
    """A step of an attack: a leaf with a prior, or a gate over its children.

    ``gate`` is one of ``GATES``: ``of`` is true when ``at_least`` children are, and ``given`` looks its
    probability up in ``table``. A child counts with the probability in ``weights``, and the node
    happens with probability ``leak`` whatever its children do.
    """

    label: str = ""
    gate: str | None = None
    children: tuple[str, ...] = ()
    at_least: int | None = None
    table: tuple[float, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)
    leak: float = 0.0
    prior: float | None = None
    rate: float | None = None
    exposure: float | None = None
    counts: str | None = None
    forecast: str | None = None
    source: str = ""
    evidence: tuple[Sign, ...] = ()
    warning: float | None = None
    alarm: float | None = None
    countermeasure: str = ""


@dataclass(frozen=True)
class Defence:
    """Something to buy: it stops a share of each leaf in ``blocks``, and makes those in ``enables`` true."""

    cost: float = 1.0
    blocks: dict[str, float] = field(default_factory=dict)
    enables: tuple[str, ...] = ()


class Thresholds(NamedTuple):
    warning: float = 0.2
    alarm: float = 0.5

    def level(self, probability: float) -> str:
        """``normal``, ``warning`` or ``alarm``."""
        if probability >= self.alarm:
            return "alarm"
        return "warning" if probability >= self.warning else "normal"


@dataclass(frozen=True, eq=False)
class Tree:
    """A whole model. Make one with `load` or `parse`, which check it, and do not change it afterwards."""

    name: str
    goal: str
    nodes: dict[str, Node]
    description: str = ""
    window: timedelta = timedelta(days=1)
    defences: dict[str, Defence] = field(default_factory=dict)

    @cached_property
    def leaves(self) -> list[str]:
        """The nodes without children."""
        return [name for name, node in self.nodes.items() if not node.gate]

    @cached_property
    def bottom_up(self) -> list[str]:
        """Every node, after its children."""
        graph = {name: node.children for name, node in self.nodes.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise VedetteError(f"node '{cycle[0]}' is part of a cycle: {' -> '.join(cycle)}") from None

    @cached_property
    def top_down(self) -> list[str]:
        """Every node in reading order: the goal first, each branch in turn, then what is left."""
        return list(dict.fromkeys([*self.below(self.goal), *self.nodes]))

    @cached_property
    def thresholds(self) -> dict[str, Thresholds]:
        """The nodes that are watched: the goal, and any other that sets a threshold."""
        watched, usual = {}, Thresholds()
        for name in self.top_down:
            node = self.nodes[name]
            if name == self.goal or node.warning is not None or node.alarm is not None:
                alarm = max(usual.alarm, node.warning or 0) if node.alarm is None else node.alarm
                warning = min(usual.warning, alarm) if node.warning is None else node.warning
                watched[name] = Thresholds(warning, alarm)
        return watched

    def below(self, *names: str) -> list[str]:
        """These nodes and all that they depend on, depth first."""
        seen: dict[str, None] = {}
        pending = list(reversed(names))
        while pending:
            name = pending.pop()
            if name not in seen:
                seen[name] = None
                pending += reversed(self.nodes[name].children)
        return list(seen)
