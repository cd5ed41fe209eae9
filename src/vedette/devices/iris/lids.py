"""The eyelids, as the parabolas that best explain the horizontal edges over the iris."""

from itertools import product

import cv2
import numpy as np

from vedette.devices.iris.circles import Circle, rays, sample

#: Shapes of a lid, in iris radii: its height above or below the centre, its bend and its tilt.
_HEIGHTS = np.arange(-0.2, 1.02, 0.02)
_SHAPES = np.array(list(product((0.05, 0.15, 0.25, 0.38), np.linspace(-0.24, 0.24, 7))))
_ACROSS = np.linspace(-0.95, 0.95, 39)
#: A lid's edge must stand this far above the iris's own texture.
_LEAST_EVIDENCE = 4.0
_UPPER, _LOWER = -1, 1
#: The shadow and the roots of the lashes lie just inside the edge.
_MARGINS = {_UPPER: 0.07, _LOWER: 0.04}
#: A lower lid does not rise above this height.
_HIGHEST_LOWER = 0.3
#: The top of the iris is too often in the shade of lashes to be worth using.
_ALWAYS_COVERED, _USUAL_BEND = 0.82, 0.15


def between_lids(clean: np.ndarray, pupil: Circle, iris: Circle, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which of the points lie between the lids. ``clean`` is the picture without reflections and lashes."""
    rise = cv2.Sobel(cv2.GaussianBlur(clean, (0, 0), 0.04 * iris.radius, sigmaY=0.02 * iris.radius), cv2.CV_32F, 0, 1)
    rows, columns = np.ogrid[: clean.shape[0], : clean.shape[1]]
    on_iris = (np.hypot(columns - iris.x, rows - iris.y) < 0.93 * iris.radius) & (
        np.hypot(columns - pupil.x, rows - pupil.y) > pupil.radius + 0.08 * iris.radius
    )
    if not on_iris.any():
        return np.zeros(x.shape, bool)
    texture = np.median(abs(rise[on_iris])) + 0.5
    # Signed, so that texture cancels along a curve; bounded, so that one bright spot does not decide.
    votes = (np.tanh(rise / (5 * texture)) * on_iris).astype(np.float32)
    across, down = (x - iris.x) / iris.radius, (y - iris.y) / iris.radius
    open_ = -down < _ceiling(clean, pupil, iris) - _USUAL_BEND * across**2
    for side, margin in _MARGINS.items():
        if lid := _lid(votes, on_iris.astype(np.float32), iris, side):
            height, bend, tilt = lid
            open_ &= side * down < height - bend * across**2 + tilt * across - margin
    return open_


def _ceiling(clean: np.ndarray, pupil: Circle, iris: Circle) -> float:
    """A height that the upper lid is surely above: where it cuts the pupil, if it does."""
    heights = np.linspace(0.85, 0, 18)[:, None]
    x, y = np.broadcast_arrays(pupil.x + pupil.radius * np.linspace(-0.3, 0.3, 5), pupil.y - pupil.radius * heights)
    dark = np.median(sample(clean, x, y), axis=1) < halfway(clean, pupil)
    return _ALWAYS_COVERED if dark[0] else (iris.y - y[dark.argmax(), 0]) / iris.radius - _MARGINS[_UPPER]


def halfway(clean: np.ndarray, pupil: Circle) -> float:
    """The grey that parts the pupil from the iris."""
    return float(np.median(rays(clean, pupil, pupil.radius * np.array([0.35, 1.3])), axis=0).mean()) + 1


def rim_in_view(clean: np.ndarray, pupil: Circle) -> float:
    """The share of the pupil's rim that is dark, and so under no lid."""
    return float((rays(clean, pupil, np.array([0.8 * pupil.radius])) < halfway(clean, pupil)).mean())


def _lid(votes: np.ndarray, on_iris: np.ndarray, iris: Circle, side: int) -> tuple[float, float, float] | None:
    heights = _HEIGHTS if side == _UPPER else _HEIGHTS[_HEIGHTS >= _HIGHEST_LOWER]
    curves = heights[:, None, None] - _SHAPES[:, :1] * _ACROSS**2 + _SHAPES[:, 1:] * _ACROSS
    y = iris.y + side * iris.radius * curves.reshape(-1, len(_ACROSS))
    x = np.broadcast_to(iris.x + iris.radius * _ACROSS, y.shape)
    total, length = (sample(picture, x, y).sum(axis=1) for picture in (votes, on_iris))
    evidence = (abs(total) / np.sqrt(length + 4) * 2).reshape(len(heights), -1)
    # A lid has several edges, from its fold to its rim. The innermost that is clear bounds the iris.
    clear = evidence.max(axis=1) >= max(_LEAST_EVIDENCE, 0.8 * evidence.max())
    if not clear.any():
        return None
    first = clear.argmax()
    height, shape = np.unravel_index(evidence[first : first + 3].argmax(), evidence.shape)
    return heights[first + height], *_SHAPES[shape]
