"""Ridge logistic regression as a correction to given log-odds, which scikit-learn's cannot express."""

import numpy as np
from scipy.special import expit

_MOST_STEPS = 25
_TOLERANCE = 1e-3


def fit_correction(
    X: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The coefficients ``b`` under which ``expit(offset + X @ b)`` best explains ``y``, by Newton's method.

    ``penalty`` is the precision of a normal prior around no correction.
    """
    coefficients = np.zeros(X.shape[1]) if start is None else start
    for _ in range(_MOST_STEPS):
        expected = expit(offset + X @ coefficients)
        gradient = X.T @ (weights * (y - expected)) - penalty * coefficients
        step = np.linalg.solve(_information(X, expected, weights) + penalty * np.eye(X.shape[1]), gradient)
        length = np.abs(step).max()
        coefficients = coefficients + step / max(length, 1)  # a long step can overshoot
        if length < _TOLERANCE:
            break
    return coefficients


def credibility(
    coefficients: np.ndarray, X: np.ndarray, offset: np.ndarray, weights: np.ndarray, penalty: float
) -> float:
    """The James-Stein factor of a fitted correction: near 0 if noise would have given one as large."""
    information = _information(X, expit(offset), weights)
    penalised = information + penalty * np.eye(X.shape[1])
    by_chance = np.trace(np.linalg.solve(penalised, information))
    return float(max(1 - by_chance / max(coefficients @ penalised @ coefficients, 1e-12), 0))


def _information(X: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = X * np.sqrt(weights * expected * (1 - expected))[:, None]
    return scaled.T @ scaled
