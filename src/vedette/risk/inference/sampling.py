"""Estimates for circuits that are beyond exact reach: draw attacks, and keep those that fit the evidence."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from vedette.risk.inference.circuit import Circuit

SAMPLES = 1 << 18
_BATCH = 1 << 15
_Z = 1.96


def sample(circuit: Circuit, wires: list[int], chances: NDArray[np.float64], seed: int = 0) -> NDArray[np.float64]:
    """The estimate and the ends of its 95% Wilson interval, each by wire and column; NaN if no draw fits."""
    random = np.random.default_rng(seed)
    counts = np.zeros((len(wires) + 1, chances.shape[1]))
    for column in range(chances.shape[1]):
        for _ in range(SAMPLES // _BATCH):
            bits = circuit.run(partial(_draw, random, chances[:, column]), np.zeros(_BATCH // 64, np.uint64))
            fits = bits[circuit.evidence]
            counts[:, column] += [np.bitwise_count(bits[wire] & fits).sum() for wire in [*wires, circuit.evidence]]
    kept = np.where(counts[-1] > 0, counts[-1], np.nan)
    share = counts[:-1] / kept
    centre = share + _Z**2 / (2 * kept)
    margin = _Z * np.sqrt(share * (1 - share) / kept + _Z**2 / (4 * kept**2))
    return np.stack([share, *((centre + sign * margin) / (1 + _Z**2 / kept) for sign in (-1, 1))])


def _draw(random: np.random.Generator, chances: NDArray[np.float64], variable: int) -> NDArray[np.uint64]:
    return np.packbits(random.random(_BATCH) < chances[variable]).view(np.uint64)
