"""YAML in which every scalar stays text, so that a node called ``no`` or ``1e3`` keeps its name."""

from collections.abc import Iterable, Iterator
from typing import Any

import yaml

MAX_VALUES = 2_000_000
MAX_DEPTH = 20

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(content: str) -> Any:
    """The value of a YAML document. Tags are ignored, and aliases count at their expanded size."""
    try:
        return _Builder(yaml.parse(content, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        shown = "".join(content.splitlines()[line - 1 : line])[:60]
        raise ValueError(f"line {line}: {error.problem}, at {shown!a}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"not YAML: {str(error).splitlines()[0]}") from None


def write(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def unique_keys(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """A mapping in which a repeated key is an error, where YAML and JSON parsers keep only the last."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise ValueError("a key must be text")
        if key in values:
            raise ValueError(f"'{key}' is defined twice")
        values[key] = value
    return values


class _Builder:
    """Builds values from the parser's events, so that the limits hold before anything large is made."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def document(self) -> Any:
        values = [self.value(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        if len(values) > 1:
            raise ValueError("holds several YAML documents; put each in its own file")
        return values[0] if values else None

    def value(self, event: Any, depth: int) -> Any:
        before, line = self.size, event.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise ValueError(f"line {line}: nested more than {MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(f"line {line}: the alias *{event.anchor} has no finished anchor before it")
            value, size = self.anchors[str(event.anchor)]
        elif isinstance(event, yaml.ScalarEvent):
            value, size = event.value, 1 + len(event.value) // 16
        else:
            value, size = self.collection(event, depth), 1
        self.size += size
        if self.size > MAX_VALUES:
            raise ValueError(f"line {line}: expands to more than {MAX_VALUES:,} values")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.size - before
        return value

    def collection(self, start: yaml.Event, depth: int) -> Any:
        items = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            items.append(self.value(event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return items
        values = unique_keys(zip(items[::2], items[1::2], strict=True))
        return values.pop("<<") | values if isinstance(values.get("<<"), dict) else values
