"""Exact probabilities from binary decision diagrams (Bryant 1986; Rauzy 1993 for fault trees).

The two loops below run as plain Python on small trees, where importing Numba would cost more than the whole
job, and compiled on large ones. That is why they use flat arrays and call nothing.
"""

from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vedette.risk.inference.circuit import AND, NOT, OR, VARIABLE, Circuit

#: The largest budget that is spent in plain Python.
INTERPRETED = 1 << 15
_LAST = (1 << 31) - 1


class OutOfReach(Exception):
    """This method cannot solve this circuit within its budget."""


class Diagram:
    """The diagrams of some wires of a circuit, built in at most ``budget`` steps, a power of two."""

    def __init__(self, circuit: Circuit, wires: list[int], budget: int) -> None:
        self.compiled = budget > INTERPRETED
        build = _compiled(_build) if self.compiled else _build
        steps: Any = list(chain.from_iterable(circuit.steps))
        depth = 2 * len(circuit.variables) + 4
        roots, self.nodes = self._zeros(len(circuit.steps)), self._zeros(4 * budget + 8)
        self.size = build(
            np.array(steps) if self.compiled else steps,
            roots,
            self.nodes,
            self._zeros(budget // 2),
            self._zeros(budget // 4, np.int64),
            self._zeros(3 * depth),
            self._zeros(depth),
            budget,
        )
        if not self.size:
            raise OutOfReach
        self.roots = [int(roots[wire]) for wire in wires]
        if not self.compiled:
            del self.nodes[4 * self.size :]

    def probabilities(self, chances: NDArray[np.float64]) -> NDArray[np.float64]:
        """The probability of each wire (rows) for each column of the variables' chances."""
        columns = chances.shape[1]
        if self.compiled:
            values = np.empty(self.size)
            weighed = (_compiled(_weigh)(self.nodes, column.copy(), values)[self.roots] for column in chances.T)
            return np.column_stack(list(weighed))
        if columns == 1:
            values = _weigh(self.nodes, chances[:, 0].tolist(), [0.0] * self.size)
            return np.array([values[root] for root in self.roots])[:, None]
        parts = np.array_split(chances, 1 + columns * self.size // 10**7, axis=1)
        return np.hstack([_weigh(self.nodes, part, np.empty((self.size, part.shape[1])))[self.roots] for part in parts])

    def _zeros(self, length: int, dtype: Any = np.int32) -> Any:
        return np.zeros(length, dtype) if self.compiled else [0] * length


@cache
def _compiled(function: Any) -> Any:
    from vedette.jit import kernel

    return kernel(function)


def _build(steps: Any, roots: Any, nodes: Any, buckets: Any, memo: Any, tasks: Any, results: Any, budget: int) -> int:
    """Fill ``roots`` with each wire's diagram. Return the number of nodes, or 0 if the budget runs out.

    A node is four entries of ``nodes``: its variable, its false and true branches, and the next node in its
    hash bucket. ``memo`` holds pairs of an operation and its result. A task is two diagrams to combine and
    -1, or, once both branches are on ``results``, the same two and the variable that they were split on.
    """
    nodes[0] = nodes[4] = _LAST
    roots[1], size = 1, 2
    for wire in range(2, len(roots)):
        operation, a, b = steps[3 * wire], steps[3 * wire + 1], steps[3 * wire + 2]
        if operation == VARIABLE:
            tasks[0], tasks[1], tasks[2], results[0], results[1] = 0, 0, a, 0, 1
            todo, done, budget = 3, 2, budget - 1
        else:
            tasks[0], tasks[1], tasks[2] = roots[a], roots[b], -1
            todo, done = 3, 0
        while todo:
            if budget < 0:
                return 0
            todo -= 3
            f, g, variable = min(tasks[todo], tasks[todo + 1]), max(tasks[todo], tasks[todo + 1]), tasks[todo + 2]
            key = (f << 32) + (g << 2) + operation
            slot = (2 * (f * 12582917 + g * 4256249 + operation)) & (len(memo) - 1)
            if variable >= 0:  # Find or make the node with these two branches.
                done -= 2
                low, high = results[done], results[done + 1]
                result = low
                if low != high:
                    bucket = (low * 12582917 + high * 4256249 + variable * 741457) & (len(buckets) - 1)
                    result = buckets[bucket]
                    while result and not (
                        nodes[4 * result + 1] == low and nodes[4 * result + 2] == high and nodes[4 * result] == variable
                    ):
                        result = nodes[4 * result + 3]
                    if not result:
                        result, at, size = size, 4 * size, size + 1
                        nodes[at], nodes[at + 1], nodes[at + 2] = variable, low, high
                        nodes[at + 3], buckets[bucket] = buckets[bucket], result
                memo[slot], memo[slot + 1] = key, result
            elif operation == NOT and f <= 1:
                result = 1 - f
            elif operation != NOT and (f <= 1 or f == g):
                result = f if (f == 0 and operation == AND) or (f == 1 and operation == OR) else g
            elif memo[slot] == key:
                result = memo[slot + 1]
            else:  # Split both on the earlier of their variables.
                variable = tasks[todo + 2] = min(nodes[4 * f], nodes[4 * g])
                for branch in (2, 1):
                    todo += 3
                    tasks[todo] = nodes[4 * f + branch] if nodes[4 * f] == variable else f
                    tasks[todo + 1] = nodes[4 * g + branch] if nodes[4 * g] == variable else g
                    tasks[todo + 2] = -1
                todo, budget = todo + 3, budget - 1
                continue
            results[done] = result
            done += 1
        roots[wire] = results[0]
    return size


def _weigh(nodes: Any, chances: Any, values: Any) -> Any:
    """Fill ``values`` with the probability of each node. A node comes after both of its branches."""
    values[0], values[1] = 0.0, 1.0
    for node in range(2, len(values)):
        chance = chances[nodes[4 * node]]
        values[node] = chance * values[nodes[4 * node + 2]] + (1 - chance) * values[nodes[4 * node + 1]]
    return values
