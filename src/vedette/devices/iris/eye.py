"""An eye in a picture: its two edges, and its iris unwrapped onto Daugman's rubber sheet."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vedette.devices.iris.circles import (
    ANGLES,
    SIDES,
    Circle,
    Search,
    best_edge,
    capped,
    rays,
    sample,
    smooth_rays,
    trace_edge,
)
from vedette.devices.iris.lids import between_lids, rim_in_view
from vedette.devices.iris.locate import LEAST_RADIUS, disc, locate, without_clutter
from vedette.model.errors import VedetteError

ROWS, COLUMNS = 48, 384
#: The sheet leaves out both edges, which are the same in every eye.
_DEPTHS = np.linspace(0.05, 0.9, ROWS)[:, None]
_TURN = np.linspace(0, 2 * np.pi, COLUMNS, endpoint=False)
#: Every eye is measured in a close-up in which its iris has this radius.
_RADIUS, _HALF = 80, 104

_FINER_IRIS = Search((0.93, 1.08), 1, (0.06, 0.06), 0.015, sides_only=True)

#: The least share of the iris, and of the pupil's rim, that must be in view.
_LEAST_OPEN, _LEAST_RIM = 0.45, 0.7
_CLEAR_SCORE = 0.52
#: The pupil's edge may be this wide, in pixels, within these shares of the iris's radius.
_MOST_BLUR_PIXELS, _MOST_BLUR = 7.0, (0.1, 0.17)


class NoEyeError(VedetteError):
    """The picture shows no eye."""


@dataclass(frozen=True)
class Eye:
    """``texture`` has a row for each depth from the pupil outwards, and a column for each angle.

    ``usable`` is false on lids, lashes and reflections. ``openness`` is the share of the iris between the lids
    and inside the frame, ``rim`` that share of the pupil's rim, and ``blur`` the width of the pupil's edge in pixels.
    ``score`` says how much it looks like an eye, from 0 to 1.
    """

    pupil: Circle
    iris: Circle
    texture: np.ndarray
    usable: np.ndarray
    openness: float
    rim: float
    blur: float
    score: float

    @property
    def problem(self) -> str | None:
        """Why another picture is needed, if one is."""
        if self.blur > np.clip(_MOST_BLUR_PIXELS, *np.multiply(_MOST_BLUR, self.iris.radius)):
            return "try again: the eye is blurred"
        if self.openness < _LEAST_OPEN or self.rim < _LEAST_RIM:
            return "try again: the eye is half closed or out of the frame"
        if self.score < _CLEAR_SCORE:
            return "try again: no eye is clearly in view"
        return None


class CloseUp(NamedTuple):
    """A square around the iris. Its point (x, y) is the picture's ``origin + (x, y) * pixel``."""

    image: np.ndarray
    origin: tuple[float, float]
    pixel: float

    def inward(self, circle: Circle) -> Circle:
        x, y = self.origin
        return Circle((circle.x - x) / self.pixel, (circle.y - y) / self.pixel, circle.radius / self.pixel)

    def outward(self, circle: Circle) -> Circle:
        x, y, radius = (float(value * self.pixel) for value in circle)
        return Circle(self.origin[0] + x, self.origin[1] + y, radius)


def close_up(image: np.ndarray, iris: Circle) -> CloseUp:
    pixel = iris.radius / _RADIUS
    origin = float(iris.x - _HALF * pixel), float(iris.y - _HALF * pixel)
    shrink = 1
    while pixel / shrink > 1.7:
        image, shrink = cv2.pyrDown(image), 2 * shrink
    matrix = np.array([[pixel, 0, origin[0]], [0, pixel, origin[1]]]) / shrink
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(image, matrix, (2 * _HALF, 2 * _HALF), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return CloseUp(square, origin, pixel)


def find_eye(image: np.ndarray) -> Eye:
    """Segment an 8-bit grey picture. Raises :class:`NoEyeError`."""
    sighting = locate(image)
    if sighting is None:
        raise NoEyeError(f"try again: found no eye that is open, sharp and {2 * LEAST_RADIUS} pixels across the iris")
    view = close_up(image, sighting.iris)
    clean = without_clutter(view.image, 15, 5)
    dark = capped(clean, view.inward(sighting.pupil))
    pupil, _ = trace_edge(dark, view.inward(sighting.pupil), 0.25, 1.2, 2)
    pupil, outline = trace_edge(dark, pupil, 0.15, 1.0, 3)
    iris = best_edge(clean, view.inward(sighting.iris), _FINER_IRIS)
    iris, _ = trace_edge(clean, iris, 0.1, 2.0, 1, SIDES)
    # Lids hide the top and bottom of the iris, so the pupil has a say in its height.
    iris = iris._replace(y=(iris.y + pupil.y) / 2)

    inner = np.interp(_TURN, ANGLES, outline, period=2 * np.pi)
    x = (1 - _DEPTHS) * (pupil.x + inner * np.cos(_TURN)) + _DEPTHS * (iris.x + iris.radius * np.cos(_TURN))
    y = (1 - _DEPTHS) * (pupil.y + inner * np.sin(_TURN)) + _DEPTHS * (iris.y + iris.radius * np.sin(_TURN))
    shown = between_lids(clean, pupil, iris, x, y)
    for along, start, size in zip((x, y), view.origin, image.shape[::-1], strict=True):
        shown &= abs(start + along * view.pixel - (size - 1) / 2) < size / 2 - 1
    texture = sample(view.image.astype(np.float32), x, y)
    blur = _edge_width(view.image, pupil, outline) * view.pixel
    odd = _outliers(texture, shown)
    # Where outliers are dense, a thicket of lashes or a lid without a clear edge hides the iris.
    shown &= cv2.GaussianBlur((odd & shown).astype(np.float32), (0, 0), 7, sigmaY=5) < 0.55
    usable = shown & ~odd
    return Eye(
        view.outward(pupil),
        view.outward(iris),
        texture,
        usable,
        float(shown.mean()),
        rim_in_view(clean, pupil),
        blur,
        sighting.score,
    )


def _outliers(texture: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Lashes and reflections: far darker or brighter than the iris at that depth, allowing for uneven light."""
    shown = shown & (np.sin(_TURN) > -0.3)  # the reference, where lashes seldom reach
    if shown.sum() < COLUMNS:
        return np.ones_like(shown)
    level = np.nanmedian(np.where(shown | ~shown.any(axis=1, keepdims=True), texture, np.nan), axis=1)
    excess = texture - level[:, None].astype(np.float32)
    light = np.column_stack([np.ones(COLUMNS), np.cos(_TURN), np.sin(_TURN)])
    bounded = np.clip(excess, *np.quantile(excess[shown], [0.1, 0.9])) * shown
    slant = np.linalg.solve((light.T * shown.sum(axis=0)) @ light + ROWS * np.eye(3), light.T @ bounded.sum(axis=0))
    excess -= light @ slant
    spread = 1.48 * np.median(abs(excess[shown])) + 0.5
    return cv2.dilate(((excess < -3.2 * spread) | (excess > 4 * spread)).astype(np.uint8), disc(5)) > 0


def _edge_width(image: np.ndarray, pupil: Circle, outline: np.ndarray) -> float:
    """The pupil's contrast over its steepest slope, which is close to the edge's width from 10% to 90%."""
    reach = np.clip(int(0.7 * pupil.radius), 2, 12)
    profile = rays(image.astype(np.float32), pupil, outline[:, None] + np.arange(-reach, reach + 1))
    profile = smooth_rays(profile, 0.3, 1.0)
    steepest = np.diff(profile, axis=1).max(axis=1)
    widths = (profile[:, -2:].mean(axis=1) - profile[:, :2].mean(axis=1)) / np.maximum(steepest, 1e-3)
    return float(np.median(widths[steepest >= np.median(steepest)]))
