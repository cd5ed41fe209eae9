"""Exact probabilities from pyAgrum's junction tree, over the Bayesian network with one node for each wire."""

import numpy as np
from numpy.typing import NDArray

from vedette.risk.inference.circuit import AND, NOT, OR, VARIABLE, Circuit
from vedette.risk.inference.diagram import OutOfReach

# Finding out how wide a larger network is can take longer than solving it in another way.
_MAX_WIRES = 3000
_TABLES = {AND: [1, 0, 1, 0, 1, 0, 0, 1], OR: [1, 0, 0, 1, 0, 1, 0, 1], NOT: [0, 1, 1, 0]}


class JunctionTree:
    """Refuses a network whose cliques hold more than ``budget`` cells in all."""

    def __init__(self, circuit: Circuit, wires: list[int], budget: int) -> None:
        if len(circuit.steps) > _MAX_WIRES:
            raise OutOfReach
        import pyagrum

        self.wires, self.evidence, self.variables = wires, circuit.evidence, []
        self.network = pyagrum.BayesNet()
        for wire, (operation, a, b) in enumerate(circuit.steps):
            self.network.add(pyagrum.RangeVariable(str(wire), "", 0, 1), wire)
            if wire < 2:
                self.network.cpt(wire).fillWith([1 - wire, wire])
            elif operation == VARIABLE:
                self.variables.append(wire)
            else:
                for parent in {a, b}:
                    self.network.addArc(parent, wire)
                self.network.cpt(wire).fillWith(_TABLES[operation])
        cliques = pyagrum.JunctionTreeGenerator().junctionTree(self.network)
        if sum(2 ** len(cliques.clique(clique)) for clique in cliques.nodes()) > budget:
            raise OutOfReach

    def posteriors(self, chances: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each wire's probability given the evidence, or NaN where that is impossible."""
        return np.column_stack([self._posterior(column) for column in chances.T.tolist()])

    def _posterior(self, chances: list[float]) -> list[float]:
        import pyagrum

        network = pyagrum.BayesNet(self.network)  # A copy, as threads share this object.
        for wire, chance in zip(self.variables, chances, strict=True):
            network.cpt(wire).fillWith([1 - chance, chance])
        inference = pyagrum.ShaferShenoyInference(network)
        inference.setNumberOfThreads(1)
        inference.setEvidence({self.evidence: 1})
        try:
            if inference.evidenceProbability() > 0:
                return [inference.posterior(wire)[1] for wire in self.wires]
        except pyagrum.IncompatibleEvidence:
            pass
        return [np.nan] * len(self.wires)
