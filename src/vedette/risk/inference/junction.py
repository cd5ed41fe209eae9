"""Exact probabilities from pyAgrum's junction tree."""

import math
from collections.abc import Mapping, Sequence
from threading import Lock

from vedette.risk.document import MAX_TABLE_CHILDREN
from vedette.risk.inference.diagram import OutOfReach
from vedette.risk.inference.network import conditional_table, narrowed
from vedette.risk.tree import Tree

# Finding out how wide a larger network is can take longer than solving it in another way.
_MAX_ARCS = 3000
# A true zero would make pyAgrum plan a new junction tree. This stands in for it.
_NEVER = 1e-250
_NEGLIGIBLE = 1e-150


class JunctionTree:
    """Planned once for a tree: priors and evidence both enter as likelihoods, and only what changed is redone.

    Refuses a network whose cliques hold more than ``budget`` cells in all.
    """

    def __init__(self, tree: Tree, budget: int) -> None:
        if sum(len(node.children) for node in tree.nodes.values()) > _MAX_ARCS:
            raise OutOfReach
        nodes = narrowed(tree)
        if any(len(node.children) > MAX_TABLE_CHILDREN for node in nodes.values()):
            raise OutOfReach
        import pyagrum

        self.network = pyagrum.BayesNet()
        self.ids = {name: self.network.add(str(number), 2) for number, name in enumerate(nodes)}
        for name, node in nodes.items():
            for child in reversed(node.children):  # In pyAgrum's tables the first parent changes fastest.
                self.network.addArc(self.ids[child], self.ids[name])
        cliques = pyagrum.JunctionTreeGenerator().junctionTree(self.network)
        if sum(2 ** len(cliques.clique(clique)) for clique in cliques.nodes()) > budget:
            raise OutOfReach
        for name, node in nodes.items():
            table = conditional_table(node) if node.gate else [0.5]
            self.network.cpt(self.ids[name]).fillWith([cell for true in table for cell in (1 - true, true)])
        self.inference = pyagrum.ShaferShenoyInference(self.network)
        self.inference.setNumberOfThreads(1)
        self.entered: dict[str, tuple[float, float]] = {}
        self.lock = Lock()

    def posteriors(
        self, targets: Sequence[str], leaves: Mapping[str, float], gates: Mapping[str, tuple[float, float]]
    ) -> list[float]:
        """The targets given the leaves' chances and the gates' likelihoods, or NaN where those are impossible."""
        import pyagrum

        weights = {name: (2 * chance, 2 - 2 * chance) for name, chance in leaves.items()} | dict(gates)
        with self.lock:
            self._enter(dict.fromkeys(self.entered, (1.0, 1.0)) | weights)
            try:
                # Impossible evidence shows as a state that should never occur, and yet does.
                if not any(self._posterior(name)[pair.index(0)] for name, pair in weights.items() if 0 in pair):
                    return [self._posterior(name)[0] for name in targets]
            except pyagrum.IncompatibleEvidence:
                pass
        return [math.nan] * len(targets)

    def _enter(self, weights: dict[str, tuple[float, float]]) -> None:
        for name, pair in weights.items():
            if self.entered.get(name) != pair:
                enter = self.inference.chgEvidence if name in self.entered else self.inference.addEvidence
                enter(self.ids[name], [max(weight, _NEVER) for weight in reversed(pair)])
        self.entered = weights

    def _posterior(self, name: str) -> list[float]:
        """The probabilities of true and of false."""
        false, true = self.inference.posterior(self.ids[name]).toarray().tolist()
        return [true * (true > _NEGLIGIBLE), false * (false > _NEGLIGIBLE)]
