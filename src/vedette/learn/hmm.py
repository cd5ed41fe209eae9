"""Hidden Markov models: counted estimates, forward-backward, Baum-Welch and Viterbi (Rabiner, 1989).

This module needs NumPy alone. Its three loops run as plain Python, which suits hundreds of steps; an `HMM`
that is ``compiled`` runs the same loops through Numba.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class HMM:
    """``start[i]``, ``transitions[i, j]`` and ``emissions[i, symbol]``, all as probabilities.

    The methods take several sequences laid end to end: ``firsts`` is true at the first symbol of each.
    Without it there is one sequence.
    """

    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray
    compiled: bool = False

    @classmethod
    def counted(
        cls, symbols: np.ndarray, states: np.ndarray, firsts: np.ndarray, n_states: int, n_symbols: int
    ) -> Self:
        """The estimate from sequences whose ``states`` are known."""
        occupied = np.eye(n_states)[states]
        follows = ~firsts[1:]
        return cls(*_estimates(occupied, occupied[:-1][follows].T @ occupied[1:][follows], symbols, n_symbols))

    def viterbi(self, symbols: np.ndarray, firsts: np.ndarray | None = None) -> np.ndarray:
        """The most probable path of states."""
        return self._loop(viterbi)(*self._steps(symbols, firsts))

    def log_likelihood(self, symbols: np.ndarray, firsts: np.ndarray | None = None) -> float:
        """The natural logarithm of the probability of the symbols."""
        _, scales = self._loop(forward)(*self._steps(symbols, firsts))
        return float(np.log(scales).sum())

    def posteriors(self, symbols: np.ndarray, firsts: np.ndarray | None = None) -> np.ndarray:
        """The probability of each state at each step, given the whole of its sequence."""
        return self._expectations(symbols, firsts)[0]

    def reestimated(self, symbols: np.ndarray, firsts: np.ndarray | None = None) -> Self:
        """The model after one round of Baum-Welch."""
        occupied, moves = self._expectations(symbols, firsts)
        start, transitions, emissions = _estimates(occupied, moves, symbols, self.emissions.shape[1])
        return replace(self, start=start, transitions=transitions, emissions=emissions)

    def _expectations(self, symbols: np.ndarray, firsts: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The posteriors, and the expected number of moves between each two states."""
        start, transitions, likelihoods, firsts = self._steps(symbols, firsts)
        alpha, scales = self._loop(forward)(start, transitions, likelihoods, firsts)
        scaled = likelihoods / scales[:, None]
        beta = self._loop(backward)(transitions, scaled, firsts)
        arrivals = (scaled * beta * ~firsts[:, None])[1:]
        return alpha * beta, transitions * (alpha[:-1].T @ arrivals)

    def _steps(self, symbols: np.ndarray, firsts: np.ndarray | None) -> tuple[np.ndarray, ...]:
        firsts = np.arange(len(symbols)) == 0 if firsts is None else firsts
        if not self.transitions.shape == (len(self.start), len(self.emissions)) == self.transitions.T.shape:
            raise ValueError("start, transitions and emissions differ in their number of states")
        if len(firsts) != len(symbols) or not firsts[:1].all():
            raise ValueError("firsts must be as long as the symbols, and begin with true")
        return self.start, self.transitions, self.emissions.T[symbols], firsts

    def _loop(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return _compiled(function) if self.compiled else function


def forward(
    start: np.ndarray, transitions: np.ndarray, likelihoods: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each state's probability given the steps so far, and each step's probability given those before.

    ``likelihoods[t, i]`` is the probability that state ``i`` emits what was seen at step ``t``.
    """
    steps, states = likelihoods.shape
    alpha, scales = np.zeros((steps, states)), np.zeros(steps)
    for step in range(steps):
        for state in range(states):
            if firsts[step]:
                alpha[step, state] = start[state]
            else:
                for before in range(states):
                    alpha[step, state] += alpha[step - 1, before] * transitions[before, state]
            alpha[step, state] *= likelihoods[step, state]
            scales[step] += alpha[step, state]
        for state in range(states):
            alpha[step, state] /= scales[step]
    return alpha, scales


def backward(transitions: np.ndarray, likelihoods: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The backward variables, for ``likelihoods`` that have been divided by the scales of `forward`."""
    steps, states = likelihoods.shape
    beta = np.ones((steps, states))
    for step in range(steps - 1, 0, -1):
        if not firsts[step]:
            for before in range(states):
                total = 0.0
                for state in range(states):
                    total += transitions[before, state] * likelihoods[step, state] * beta[step, state]
                beta[step - 1, before] = total
    return beta


def viterbi(start: np.ndarray, transitions: np.ndarray, likelihoods: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The most probable path of states, for ``likelihoods`` as in `forward`."""
    steps, states = likelihoods.shape
    tiny = 1e-300
    best, moves, origins = np.log(likelihoods + tiny), np.log(transitions + tiny), np.zeros((steps, states), np.int64)
    for step in range(steps):
        for state in range(states):
            if firsts[step]:
                best[step, state] += np.log(start[state] + tiny)
                continue
            highest = -np.inf
            for before in range(states):
                if best[step - 1, before] + moves[before, state] > highest:
                    highest, origins[step, state] = best[step - 1, before] + moves[before, state], before
            best[step, state] += highest
    path = np.zeros(steps, np.int64)
    for step in range(steps - 1, -1, -1):
        last = step == steps - 1 or firsts[step + 1]
        path[step] = best[step].argmax() if last else origins[step + 1, path[step + 1]]
    return path


def _estimates(
    occupied: np.ndarray, moves: np.ndarray, symbols: np.ndarray, n_symbols: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Probabilities from counts. Nothing becomes impossible for not having been seen, except a state.

    A log begins at any moment of a host's life, so a sequence starts in each state as often as it is in it.
    """
    shares = occupied.mean(axis=0)
    emitted = np.stack([np.bincount(symbols, weights, n_symbols) for weights in occupied.T]) + 1 / n_symbols
    moves = moves + shares
    return shares, moves / moves.sum(axis=1, keepdims=True), emitted / emitted.sum(axis=1, keepdims=True)


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    from vedette.jit import kernel

    return kernel(function)
