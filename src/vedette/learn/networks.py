"""The two networks of MINDFUL, as functions of a list of layers. They run on NumPy and on JAX arrays alike."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

#: The weights and the biases of each layer.
Layers = list[list[Any]]

_CODE_SIZES = (80, 30, 10, 30, 80)
_CHANNELS, _FILTERS, _DENSE_SIZES = 3, 8, (64, 32)


def new_autoencoder(width: int, random: np.random.RandomState) -> Layers:
    """An untrained autoencoder of rows with ``width`` columns."""
    return _new_layers([width, *_CODE_SIZES, width], random)


def new_cnn(width: int, random: np.random.RandomState) -> Layers:
    """An untrained convolution across the three channels of each column, followed by dense layers."""
    return _new_layers([_CHANNELS, _FILTERS], random) + _new_layers([width * _FILTERS, *_DENSE_SIZES, 1], random)


def dense(layers: Layers, rows: Any) -> Any:
    """Dense layers, with a rectifier after each but the last."""
    for weights, biases in layers[:-1]:
        rows = _rectified(rows @ weights + biases)
    weights, biases = layers[-1]
    return rows @ weights + biases


def cnn(layers: Layers, channels: Any) -> Any:
    """The log-odds of a threat, for an array of rows by channels by columns. The kernel is one column wide."""
    (kernel, biases), *rest = layers
    maps = biases[:, None] + sum(kernel[index, :, None] * channels[:, index, None] for index in range(_CHANNELS))
    return dense(rest, _rectified(maps).reshape(len(channels), -1))[:, 0]


def _rectified(values: Any) -> Any:
    return values * (values > 0)


def _new_layers(sizes: Sequence[int], random: np.random.RandomState) -> Layers:
    """He's initialisation."""
    return [
        [random.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)).astype(np.float32), np.zeros(outputs, np.float32)]
        for inputs, outputs in pairwise(sizes)
    ]
