"""A tree as a circuit of AND, OR and NOT over independent chance variables.

This is the one place that says what each gate means. Noise and tables become variables of their own, and so
does evidence on a gate, after Pearl's virtual evidence: the circuit's ``evidence`` wire is true with the
likelihood of what was seen.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from vedette.model.errors import VedetteError
from vedette.risk.tree import Node, Tree

FALSE, TRUE = 0, 1
VARIABLE, AND, OR, NOT = range(4)
MAX_WIRES = 2_000_000

#: Ways to order the children of a gate. They give the same answers, from diagrams of very different sizes.
ORDERS = ("shared", "heavy", "light", "written")


class Variable(NamedTuple):
    """``kind`` is ``leaf``, ``noise`` (with its ``chance``), or a gate's likelihood ``if_true`` or ``if_false``."""

    kind: str
    node: str = ""
    chance: float = 0.0


class Circuit:
    """Wire ``n`` is ``steps[n]``: an operation on two earlier wires, or a variable's number."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, int, int]] = [(VARIABLE, -1, -1)] * 2
        self.variables: list[Variable] = []
        self.wires: dict[str, int] = {}
        self.evidence = TRUE
        self._first_variable = [0, 0]

    def variable(self, variable: Variable) -> int:
        if variable.kind == "noise" and variable.chance in (0, 1):
            return int(variable.chance)
        self.variables.append(variable)
        number = len(self.variables) - 1
        return self._add((VARIABLE, number, number), number)

    def noise(self, chance: float) -> int:
        return self.variable(Variable("noise", chance=chance))

    def both(self, a: int, b: int) -> int:
        a, b = sorted((a, b))
        return FALSE if a == FALSE else b if a in (TRUE, b) else self._join(AND, a, b)

    def either(self, a: int, b: int) -> int:
        a, b = sorted((a, b))
        return TRUE if a == TRUE else b if a in (FALSE, b) else self._join(OR, a, b)

    def negation(self, a: int) -> int:
        return 1 - a if a <= TRUE else self._join(NOT, a, a)

    def choice(self, test: int, then: int, otherwise: int) -> int:
        return self.either(self.both(test, then), self.both(self.negation(test), otherwise))

    def gate(self, node: Node, children: Sequence[int]) -> int:
        """The wire of a node, from the wires of its children."""
        weights = (node.weights.get(child, 1.0) for child in node.children)
        inputs = [self.both(wire, self.noise(weight)) for wire, weight in zip(children, weights, strict=True)]
        if node.gate == "given":
            return self.either(self._table(inputs, node.table), self.noise(node.leak))
        # Joining from the last variable up lets a diagram grow at its top, without copying what is below.
        inputs.sort(key=self._first_variable.__getitem__, reverse=True)
        match node.gate:
            case "and":
                wire = reduce(self.both, inputs)
            case "or":
                wire = reduce(self.either, inputs)
            case "not":
                wire = self.negation(inputs[0])
            case "xor":
                _, one, two = self._at_least(inputs, 2)
                wire = self.both(one, self.negation(two))
            case _:
                wire = self._at_least(inputs, node.at_least or 0)[-1]
        return self.either(wire, self.noise(node.leak))

    def weigh(self, name: str) -> None:
        """Let evidence bear on a gate."""
        likelihoods = (self.variable(Variable(kind, name)) for kind in ("if_true", "if_false"))
        self.evidence = self.both(self.evidence, self.choice(self.wires[name], *likelihoods))

    def run(self, draw: Callable[[int], Any], false: Any) -> list[Any]:
        """The value of every wire, where ``draw`` gives the bits of each variable."""
        values = [false, ~false]
        for operation, a, b in self.steps[2:]:
            if operation == VARIABLE:
                values.append(draw(a))
            elif operation == NOT:
                values.append(~values[a])
            else:
                values.append(values[a] & values[b] if operation == AND else values[a] | values[b])
        return values

    def _at_least(self, inputs: list[int], most: int) -> list[int]:
        """For each count up to ``most``, the wire that is true when that many inputs are."""
        reached = [TRUE] + [FALSE] * most
        for wire in inputs:
            for count in range(most, 0, -1):
                reached[count] = self.either(reached[count], self.both(wire, reached[count - 1]))
        return reached

    def _table(self, inputs: list[int], table: Sequence[float]) -> int:
        if not inputs:
            return self.noise(table[0])
        half = len(table) // 2
        return self.choice(inputs[0], self._table(inputs[1:], table[half:]), self._table(inputs[1:], table[:half]))

    def _join(self, operation: int, a: int, b: int) -> int:
        return self._add((operation, a, b), min(self._first_variable[a], self._first_variable[b]))

    def _add(self, step: tuple[int, int, int], first_variable: int) -> int:
        if len(self.steps) >= MAX_WIRES:
            raise VedetteError(f"the tree is too large: its gates take more than {MAX_WIRES:,} operations")
        self.steps.append(step)
        self._first_variable.append(first_variable)
        return len(self.steps) - 1


def compile_tree(tree: Tree, targets: Iterable[str], weighed: Iterable[str] = (), order: str = "written") -> Circuit:
    """The circuit of the ``targets``, with room for evidence on the gates in ``weighed``."""
    circuit, rank, weighed = Circuit(), _ranks(tree, order), dict.fromkeys(weighed)
    pending = [(name, False) for name in reversed([*targets, *weighed])]
    while pending:
        name, ready = pending.pop()
        node = tree.nodes[name]
        if name in circuit.wires:
            continue
        if not node.gate:
            circuit.wires[name] = circuit.variable(Variable("leaf", name))
        elif ready:
            circuit.wires[name] = circuit.gate(node, [circuit.wires[child] for child in node.children])
            if name in weighed:
                circuit.weigh(name)
        else:
            pending.append((name, True))
            ranked = sorted(node.children, key=rank.__getitem__)
            pending += ((child, False) for child in reversed(ranked))
    return circuit


def _ranks(tree: Tree, order: str) -> dict[str, float]:
    """Children are visited, and so their variables numbered, from the lowest rank up."""
    if order == "written":
        return dict.fromkeys(tree.nodes, 0)
    if order == "shared":
        parents = Counter(child for node in tree.nodes.values() for child in node.children)
        return {name: -parents[name] for name in tree.nodes}
    weight: dict[str, float] = {}
    for name in tree.bottom_up:
        weight[name] = sum(weight[child] for child in tree.nodes[name].children) or 1.0
    return {name: -size if order == "heavy" else size for name, size in weight.items()}
