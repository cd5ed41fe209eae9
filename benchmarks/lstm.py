"""A small LSTM in JAX, only as a baseline for the mesh network."""

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

HIDDEN, STEPS, RATE, DECAY = 8, 150, 0.03, 1e-3
#: A dose is predicted from the features of this many doses, ending with its own.
MEMORY = 4


def _forward(weights, sequences):
    def step(state, inputs):
        hidden, cell = state
        gates = jnp.concatenate([inputs, hidden], axis=1) @ weights["gates"] + weights["bias"]
        take, keep, show, new = jnp.split(gates, 4, axis=1)
        cell = jax.nn.sigmoid(keep + 1) * cell + jax.nn.sigmoid(take) * jnp.tanh(new)
        return (jax.nn.sigmoid(show) * jnp.tanh(cell), cell), None

    blank = jnp.zeros((len(sequences), HIDDEN))
    (hidden, _), _ = jax.lax.scan(step, (blank, blank), sequences.swapaxes(0, 1))
    return hidden @ weights["out"] + weights["offset"]


def _loss(weights, sequences, targets, shares):
    output = _forward(weights, sequences)
    misses = (output - targets) ** 2 if targets.shape[1] == 1 else -targets * jax.nn.log_softmax(output)
    return shares @ misses.sum(axis=1) + DECAY * ((weights["gates"] ** 2).sum() + (weights["out"] ** 2).sum())


@jax.jit
def _adam(weights, *data):
    def step(state, count):
        weights, first, second = state
        slope = jax.grad(_loss)(weights, *data)
        first = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, first, slope)
        second = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, second, slope)
        rate = RATE * jnp.sqrt(1 - 0.99**count) / (1 - 0.9**count)
        weights = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, first, second)
        return (weights, first, second), None

    zeros = jax.tree.map(jnp.zeros_like, weights)
    return jax.lax.scan(step, (weights, zeros, zeros), jnp.arange(1, STEPS + 1))[0][0]


def _padded(rows):
    """Padded to a power of two, so that few shapes are compiled."""
    extra = max(64, 1 << (len(rows) - 1).bit_length()) - len(rows)
    return np.pad(rows, [(0, extra)] + [(0, 0)] * (rows.ndim - 1)).astype(np.float32)


def _train(sequences, targets):
    random = np.random.default_rng(0)
    weights = {
        "gates": random.normal(0, 0.3, (sequences.shape[2] + HIDDEN, 4 * HIDDEN)),
        "bias": np.zeros(4 * HIDDEN),
        "out": random.normal(0, 0.1, (HIDDEN, targets.shape[1])),
        "offset": np.zeros(targets.shape[1]),
    }
    return _adam(weights, *map(_padded, (sequences, targets, np.full(len(targets), 1 / len(targets)))))


def _predict(weights, sequences):
    return np.asarray(jax.jit(_forward)(weights, _padded(sequences)))[: len(sequences)]


class LSTMClassifier(ClassifierMixin, BaseEstimator):
    """Rows have no order, so each is a sequence of one step."""

    def fit(self, X, y):
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.weights_ = _train(X[:, None], np.eye(len(self.classes_))[labels])
        return self

    def predict(self, X):
        return self.classes_[_predict(self.weights_, X[:, None]).argmax(axis=1)]


class LSTMRegressor(RegressorMixin, BaseEstimator):
    """Rows are in order of time."""

    def _windows(self, X):
        padded = np.pad(X, ((MEMORY - 1, 0), (0, 0)))
        return np.stack([padded[lag : lag + len(X)] for lag in range(MEMORY)], axis=1)

    def fit(self, X, y):
        self.weights_ = _train(self._windows(X), y[:, None])
        return self

    def predict(self, X):
        return _predict(self.weights_, self._windows(X))[:, 0]
