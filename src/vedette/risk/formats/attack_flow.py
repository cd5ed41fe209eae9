"""MITRE Attack Flow 2.0 bundles.

An action or condition is a leaf, and is *reached* when it holds and any arrow into it does. An operator
joins its arrows with AND or OR. The goal is to reach any end of the flow. A flow has no probabilities, so
every leaf starts at one half; an action takes findings of its technique as evidence.
"""

import re
from graphlib import TopologicalSorter
from textwrap import shorten
from typing import Any

from vedette.risk.document import Document

_STEPS = ("attack-action", "attack-condition", "attack-operator")
_ARROWS = ("effect_refs", "on_true_refs", "on_false_refs")
_ASSUMED_RATES = {"hit": 0.7, "false_alarm": 0.01}

#: For each step, the steps that lead to it, each with whether that is by its false branch.
Causes = dict[str, list[tuple[str, bool]]]


def read(bundle: dict[str, Any]) -> Document:
    try:
        return _read(bundle["objects"])
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not a valid Attack Flow bundle: missing or wrong field ({error})") from None


def _read(objects: list[dict[str, Any]]) -> Document:
    flow = next((item for item in objects if item["type"] == "attack-flow"), None)
    steps = {item["id"]: item for item in objects if item["type"] in _STEPS}
    if flow is None or not steps:
        raise ValueError("this STIX bundle holds no Attack Flow")
    names = _names(steps)
    causes = _causes(steps, names, flow.get("start_refs", []))
    reached = {
        key: name if not causes[key] or steps[key]["type"] == "attack-operator" else f"{name} (reached)"
        for key, name in names.items()
    }
    nodes: Document = {}
    for key, step in steps.items():
        arrows = [f"{names[cause]} (false)" if false else reached[cause] for cause, false in causes[key]]
        nodes |= _nodes(step, names[key], list(dict.fromkeys(arrows)))
    nodes |= {f"not {names[key]}": {} for key in _tested_twice(steps, causes)}
    leading = {cause for arrows in causes.values() for cause, _ in arrows}
    ends = {key for key, step in steps.items() if not _effects(step, steps)} or steps.keys() - leading
    goal = f"{flow['name']} (goal)"
    nodes[goal] = {"or": [reached[key] for key in steps if key in ends]}
    return {"name": flow["name"], "goal": goal, "default_prior": 0.5, "nodes": nodes}


def _names(steps: dict[str, Any]) -> dict[str, str]:
    names: dict[str, str] = {}
    for key, step in steps.items():
        name = step.get("name") or step.get("operator") or step.get("description", "")
        name = shorten(name, 60, placeholder="...").lstrip(".") or "step"
        names[name if name not in names else f"{name} #{len(names)}"] = key
    return {key: name for name, key in names.items()}


def _effects(step: dict[str, Any], steps: dict[str, Any]) -> list[tuple[str, bool]]:
    return [(ref, kind == "on_false_refs") for kind in _ARROWS for ref in step.get(kind, []) if ref in steps]


def _causes(steps: dict[str, Any], names: dict[str, str], starts: list[str]) -> Causes:
    """The arrows, without those that loop back: repeating a step adds nothing to reaching it."""
    causes: Causes = {key: [] for key in steps}
    finished: dict[str, bool] = {}

    def follow(key: str) -> None:
        finished[key] = False
        for effect, false in _effects(steps[key], steps):
            if effect not in finished:
                follow(effect)
            if finished[effect]:
                causes[effect].append((key, false))
        finished[key] = True

    for key, step in steps.items():
        for ref in (ref for kind in _ARROWS for ref in step.get(kind, [])):
            if ref.startswith(_STEPS) and ref not in steps:
                raise ValueError(f"node '{names[key]}': unknown child '{ref}'")
    effects = {effect for step in steps.values() for effect, _ in _effects(step, steps)}
    for key in [*starts, *sorted(steps, key=effects.__contains__)]:
        if key in steps and key not in finished:
            follow(key)
    return causes


def _tested_twice(steps: dict[str, Any], causes: Causes) -> set[str]:
    """Conditions of which one step needs both branches: they failed once and held later, so each is a leaf."""
    needs: dict[str, set[tuple[str, bool]]] = {}
    for key in TopologicalSorter({key: [cause for cause, _ in causes[key]] for key in steps}).static_order():
        ways = [needs[cause] | {(cause, false)} for cause, false in causes[key]] or [set()]
        needs[key] = set.union(*ways) if steps[key].get("operator") == "AND" else set.intersection(*ways)
    return {key for needed in needs.values() for key, false in needed if false and (key, False) in needed}


def _nodes(step: dict[str, Any], name: str, arrows: list[str]) -> Document:
    if step["type"] == "attack-operator":
        return {name: {step["operator"].lower(): arrows} if arrows else {}}
    nodes: Document = {name: {}}
    if re.fullmatch(r"T\d{4}(\.\d{3})?", step.get("technique_id") or ""):
        nodes[name]["evidence"] = {"technique": step["technique_id"], **_ASSUMED_RATES}
    if len(arrows) > 1:
        nodes[f"{name} (ways in)"] = {"or": arrows}
        arrows = [f"{name} (ways in)"]
    if arrows:
        nodes[f"{name} (reached)"] = {"and": [*arrows, name]}
    if step.get("on_false_refs"):
        nodes[f"not {name}"] = {"not": name}
        nodes[f"{name} (false)"] = {"and": [*arrows, f"not {name}"]}
    return nodes
