"""MINDFUL (Andresini et al., IEEE Access 8:53346, 2020): autoencoders as the channels of a 1D CNN."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from vedette.learn import networks
from vedette.learn.base import ThreatClassifier, blocks, distinct_sample
from vedette.learn.encoding import RangeEncoder

MOST_ROWS = 150_000
_BLOCK_ROWS = 512
_WIDTH_STEP = 16


class MindfulClassifier(ThreatClassifier):
    """One autoencoder learns normal rows and one threats. A CNN sees each row beside both reconstructions.

    Training needs JAX. Copies of a row count once.

    Parameters
    ----------
    steps : how many batches of 128 rows the CNN learns from; each autoencoder has half as many
    categorical : the columns that hold category codes
    """

    def __init__(self, steps: int = 2000, categorical: Sequence[int] = (), random_state: int | None = 0) -> None:
        self.steps = steps
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train the autoencoders, then the CNN."""
        from vedette.learn.descent import cross_entropy, descend, reconstruction_error

        X, threat = self._training_data(X, y)
        random = check_random_state(self.random_state)
        seed = random.randint(2**31)
        self.encoder_ = RangeEncoder(self.categorical, logarithmic=True).fit(X)
        width = self._points(X[:1]).shape[1]
        autoencoders, cnn = [networks.new_autoencoder(width, random) for _ in range(2)], networks.new_cnn(width, random)
        rows, _ = distinct_sample(X, threat, MOST_ROWS, random)
        points, threat = self._points(X[rows]), threat[rows]
        self.autoencoders_ = [
            descend(reconstruction_error, layers, own, own, self.steps // 2, seed)
            for layers, own in zip(autoencoders, (points[~threat], points[threat]), strict=True)
        ]
        self.cnn_ = descend(cross_entropy, cnn, self._channels(points), threat, self.steps, seed)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of a threat."""
        X = self._rows(X, precise=True)
        parts = (self._channels(self._points(X[rows])) for rows in blocks(len(X), _BLOCK_ROWS))
        return np.concatenate([networks.cnn(self.cnn_, channels) for channels in parts])

    def _points(self, X: np.ndarray) -> np.ndarray:
        """Padded with zeros to a few standard widths, because JAX compiles anew for each."""
        points = self.encoder_.encode(X)
        return np.pad(points, [(0, 0), (0, -points.shape[1] % _WIDTH_STEP)])

    def _channels(self, points: np.ndarray) -> np.ndarray:
        return np.stack([points, *(networks.dense(layers, points) for layers in self.autoencoders_)], axis=1)
