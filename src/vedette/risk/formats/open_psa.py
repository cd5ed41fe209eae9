"""Fault trees in the Open-PSA Model Exchange Format."""

from collections.abc import Iterator
from typing import NamedTuple

from vedette.risk.document import Document
from vedette.risk.formats.markup import Element, attribute, words
from vedette.risk.formats.open_psa_values import evaluate

_EVENTS = ("define-gate", "define-basic-event", "define-house-event")
_REFERENCES = ("gate", "basic-event", "house-event", "event")
# Leaving these out would change the answer.
_UNSUPPORTED = ("define-CCF-group", "define-substitution", "include")


class _Definition(NamedTuple):
    element: Element
    scope: tuple[str, ...]

    @property
    def body(self) -> Element | None:
        return next((part for part in self.element if part.tag not in ("label", "attributes")), None)


def read(roots: list[Element]) -> Document:
    """One model from the roots of its files."""
    model = _Model(roots)
    for name, definition in model.events.definitions.items():
        try:
            model.add(name, definition)
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"node '{name}': {error}") from None
    return {"nodes": model.nodes}


def _definitions(container: Element, scope: tuple[str, ...], role: str) -> Iterator[tuple[_Definition, str]]:
    for element in container:
        own_role = element.get("role", role)
        if element.tag in _UNSUPPORTED:
            raise ValueError(f"<{element.tag}> is not supported")
        if element.tag in ("define-fault-tree", "define-component"):
            yield from _definitions(element, (*scope, attribute(element, "name")), own_role)
        elif element.tag == "model-data":
            yield from _definitions(element, scope, own_role)
        else:
            yield _Definition(element, scope), own_role


class _Names:
    """A public name is known everywhere; a private one inside its container, or by its dotted path."""

    def __init__(self) -> None:
        self.definitions: dict[str, _Definition] = {}
        self.paths: dict[str, str] = {}

    def define(self, definition: _Definition, role: str) -> None:
        short = attribute(definition.element, "name")
        path = ".".join((*definition.scope, short))
        name = self.paths[path] = path if role == "private" else short
        if name in self.definitions:
            raise ValueError(f"node '{name}' is defined twice")
        self.definitions[name] = definition

    def resolve(self, reference: str, scope: tuple[str, ...]) -> str:
        paths = (".".join((*scope[:depth], reference)) for depth in range(len(scope), -1, -1))
        return next((self.paths[path] for path in paths if path in self.paths), reference)


class _Model:
    def __init__(self, roots: list[Element]) -> None:
        self.events, self.parameters = _Names(), _Names()
        self.values: dict[str, float] = {}
        self.nodes: Document = {}
        for root in roots:
            for definition, role in _definitions(root, (), "public"):
                if definition.element.tag in _EVENTS:
                    self.events.define(definition, role)
                elif definition.element.tag == "define-parameter":
                    self.parameters.define(definition, role)

    def add(self, name: str, definition: _Definition) -> None:
        label = words(definition.element.findtext("label"))
        node = self.nodes[name] = {"label": label} if label else {}
        if definition.body is None:
            node |= {"prior": 0} if definition.element.tag == "define-house-event" else {}
        elif definition.element.tag == "define-gate":
            node |= self.formula(definition.body, name, definition.scope)
        else:
            node["prior"] = self.value(definition)

    def value(self, definition: _Definition) -> float:
        def parameter(reference: str) -> float:
            name = self.parameters.resolve(reference, definition.scope)
            if name not in self.parameters.definitions:
                raise ValueError(f"unknown parameter '{reference}'")
            if name not in self.values:
                self.values[name] = self.value(self.parameters.definitions[name])
            return self.values[name]

        if definition.body is None:
            raise ValueError("a parameter has no value")
        return evaluate(definition.body, parameter)

    def formula(self, element: Element, owner: str, scope: tuple[str, ...]) -> Document:
        if element.tag in _REFERENCES:
            return {"or": [self.operand(element, owner, scope)]}
        if element.tag == "constant":
            return {"prior": int(element.get("value") == "true")}
        parts = [self.operand(part, owner, scope) for part in element]
        match element.tag, parts:
            case "and" | "or" | "not", _:
                return {element.tag: list(dict.fromkeys(parts))}
            case "nand" | "nor", _:
                return {"not": self.inner(owner, {element.tag[1:]: list(dict.fromkeys(parts))})}
            case "atleast", _:
                return {"of": parts, "at_least": attribute(element, "min")}
            case "cardinality", _:
                enough = self.inner(owner, {"of": parts, "at_least": attribute(element, "min")})
                if (most := int(attribute(element, "max"))) >= len(parts):
                    return {"or": [enough]}
                too_many = self.inner(owner, {"of": parts, "at_least": most + 1})
                return {"and": [enough, self.inner(owner, {"not": too_many})]}
            case "xor", [first, *others]:  # In this format it means an odd number, not exactly one.
                for other in others[:-1]:
                    first = self.inner(owner, {"xor": [first, other]})
                return {"xor": [first, *others[-1:]]}
            case "iff", [_, _]:
                return {"not": self.inner(owner, {"xor": parts})}
            case "imply", [premise, conclusion]:
                return {"or": [self.inner(owner, {"not": premise}), conclusion]}
        raise ValueError(f"<{element.tag}> with {len(parts)} arguments is not supported")

    def operand(self, element: Element, owner: str, scope: tuple[str, ...]) -> str:
        if element.tag in _REFERENCES:
            return self.events.resolve(attribute(element, "name"), scope)
        return self.inner(owner, self.formula(element, owner, scope))

    def inner(self, owner: str, node: Document) -> str:
        """Name a formula that is nested in another."""
        name = f"{owner}#{len(self.nodes)}"
        self.nodes[name] = node
        return name
