"""Training the networks with JAX. Nothing else needs it: a trained network runs on NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.example_libraries.optimizers import adam

from vedette.learn.networks import Layers, cnn, dense

_BATCH_ROWS = 128
_FIRST_STEP = 0.004


def reconstruction_error(layers: Layers, rows: Any, targets: Any) -> Any:
    """The loss of an autoencoder."""
    return ((dense(layers, rows) - targets) ** 2).mean()


def cross_entropy(layers: Layers, channels: Any, threat: Any) -> Any:
    """The loss of the CNN."""
    odds = cnn(layers, channels)
    return (jax.nn.softplus(odds) - threat * odds).mean()


def descend(
    loss: Callable[..., Any], layers: Layers, inputs: np.ndarray, targets: np.ndarray, steps: int, seed: int
) -> Layers:
    """``layers`` after Adam's ``steps`` on random batches, with a step size that falls to zero."""
    start, _, read = adam(_FIRST_STEP)
    state, random = start(layers), np.random.RandomState(seed)
    for step in range(steps):
        batch = random.randint(len(inputs), size=_BATCH_ROWS)
        state = _step(loss, state, inputs[batch], targets[batch], step, _FIRST_STEP * (1 - step / steps))
    return jax.tree.map(np.array, read(state))


@partial(jax.jit, static_argnums=0)
def _step(loss: Callable[..., Any], state: Any, inputs: Any, targets: Any, step: int, size: float) -> Any:
    _, update, read = adam(size)
    return update(step, jax.grad(loss)(read(state), inputs, targets), state)
