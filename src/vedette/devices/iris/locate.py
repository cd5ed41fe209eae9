"""Roughly where the pupil and the iris are, in a close-up or in a wider frame."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vedette.devices.iris.circles import (
    SIDES,
    Circle,
    Search,
    best_edge,
    capped,
    dark_discs,
    rays,
    slopes,
    support,
    trace_edge,
)

_SAME_EDGE = Search((0.8, 1.25), 1, (0.15, 0.15), 0.03)
_IRIS_OF_PUPIL = Search((1.33, 6.2), 2.5, (0.2, 0.1), 0.025, sides_only=True)
_PUPIL_OF_IRIS = Search((0.18, 0.62), 0.35, (0.35, 0.35), 0.05)
#: Below the first score nothing is an eye. Above the second, no cascade is asked.
_LEAST_SCORE, _SURE_SCORE = 0.4, 0.6
_SEARCH_PIXELS, _CASCADE_PIXELS = 320 * 260, 800 * 600
_CANDIDATES = 7
#: Spreads the dark greys, among which lies the edge between a pupil and a brown iris.
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)
#: At a smaller radius, any speck has two round edges.
LEAST_RADIUS = 18
#: An iris with a radius below this share of the frame's width is looked at again more closely.
_SMALL = 0.08


class Sighting(NamedTuple):
    score: float
    pupil: Circle
    iris: Circle


def disc(size: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size | 1, size | 1))


def without_clutter(image: np.ndarray, glint: int, lash: int) -> np.ndarray:
    """The picture without bright spots narrower than ``glint`` pixels, and dark lines narrower than ``lash``."""
    # Smoothed first, or the darkest noise would fill each spot and make a little pupil of it.
    opened = cv2.morphologyEx(cv2.blur(image, (5, 5)), cv2.MORPH_OPEN, disc(glint))
    excess = cv2.subtract(image, opened)
    spots = cv2.dilate((excess > max(0.2 * float(np.ptp(image)), 1)).astype(np.uint8), disc(5))
    return cv2.medianBlur(np.where(spots, opened, image), lash | 1).astype(np.float32)


def locate(image: np.ndarray) -> Sighting | None:
    """The most convincing eye. Of the two in a face, the one on the left of the picture."""
    height, width = image.shape
    whole = _search(image, 0, 0, width, height)
    if whole and whole.score >= _SURE_SCORE and whole.iris.radius >= _SMALL * width:
        return whole
    boxes = _eye_boxes(image)
    if whole and whole.iris.radius < _SMALL * width:
        boxes.append(Circle(whole.iris.x, whole.iris.y, 3 * whole.iris.radius))
    closer = [_search(image, x - reach, y - reach, x + reach, y + reach) for x, y, reach in boxes]
    seen = [sighting for sighting in (*closer, whole) if sighting and sighting.score >= _LEAST_SCORE]
    best = max(seen, default=None)
    if best is None:
        return None
    partners = [
        other
        for other in seen
        if best.iris.x - other.iris.x > 4 * best.iris.radius
        and 0.8 < other.iris.radius / best.iris.radius < 1.25
        and other.score > 0.75 * best.score
    ]
    return max(partners, default=best)


@cache
def _cascade() -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / "haarcascade_eye.xml"))


def _eye_boxes(image: np.ndarray) -> list[Circle]:
    """The centre and half-width of what OpenCV's Haar cascade takes for eyes (Viola and Jones)."""
    scale = min(np.sqrt(_CASCADE_PIXELS / image.size), 1)
    if min(image.shape) * scale < 24:
        return []
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    boxes, votes = _cascade().detectMultiScale2(small, 1.2, 2, minSize=(24, 24))
    surest = [boxes[at] for at in np.argsort(votes)[::-1][:4]]
    return [Circle((x + w / 2) / scale, (y + h / 2) / scale, 0.6 * w / scale) for x, y, w, h in surest]


def _search(image: np.ndarray, *box: float) -> Sighting | None:
    """Each dark disc in the box is tried as a pupil and, as in a dark eye in visible light, as an iris."""
    left, top, right, bottom = (max(int(edge), 0) for edge in box)
    part = image[top:bottom, left:right]
    scale = np.sqrt(_SEARCH_PIXELS / max(part.size, 1))
    if min(part.shape) * min(scale, 1) < 24:
        return None
    part = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    clean = without_clutter(cv2.LUT(cv2.normalize(part, part, 0, 255, cv2.NORM_MINMAX), _BRIGHTER), 15, 5)
    sharp, soft = slopes(clean, 1.2), slopes(clean, 2.5)
    sightings = []
    for rough in dark_discs(clean, _CANDIDATES):
        edge = best_edge(capped(clean, rough), rough, _SAME_EDGE)
        outer = best_edge(clean, edge, _IRIS_OF_PUPIL)
        inner = best_edge(clean, edge, _PUPIL_OF_IRIS)
        sightings += [
            Sighting(_score(clean, sharp, soft, *pair), *pair)
            for pair in ((edge, outer), (inner, edge))
            if pair[1].radius >= LEAST_RADIUS * scale
        ]
    if not sightings:
        return None
    score, *circles = max(sightings)
    unscaled = (Circle(left + (x + 0.5) / scale - 0.5, top + (y + 0.5) / scale - 0.5, r / scale) for x, y, r in circles)
    return Sighting(score, *unscaled)


def _score(
    clean: np.ndarray,
    sharp: tuple[np.ndarray, np.ndarray],
    soft: tuple[np.ndarray, np.ndarray],
    pupil: Circle,
    iris: Circle,
) -> float:
    """From 0 to 1: both edges are round, and the pupil is central and evenly darker than the iris."""
    pupil, outline = trace_edge(capped(clean, pupil), pupil, 0.2, 1.2, 2)
    off_centre = np.hypot(pupil.x - iris.x, pupil.y - iris.y) / iris.radius
    if pupil.radius > 0.78 * iris.radius or off_centre + outline.max() / iris.radius > 0.86:
        return 0.0
    inside = rays(clean, pupil, pupil.radius * np.linspace(0.2, 0.8, 6))
    ring = rays(clean, pupil, np.linspace(1.15 * pupil.radius, 0.3 * pupil.radius + 0.6 * iris.radius, 6))
    darkest, dark, dim = np.quantile(inside, [0.05, 0.5, 0.7])
    contrast = max(float(np.median(ring[SIDES]) - dark), 0)
    even = contrast / (contrast + dim - darkest + 3)
    darker_elsewhere = (clean[::4, ::4] < dark - 0.25 * contrast - 2).mean()
    inner, outer = support(sharp, pupil, outline, 0.5), support(soft, iris, iris.radius, 0.15)[SIDES]
    edges = inner.mean() ** 0.65 * (0.1 + 0.9 * outer.mean()) ** 0.35
    return float(edges * np.sqrt(even) * (1 - 0.6 * darker_elsewhere) * np.exp(-3 * off_centre**2))
