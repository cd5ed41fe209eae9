"""Finding dark discs and their edges. Nothing here depends on the picture's size or contrast."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

#: Angles run clockwise on the screen from the right, so a positive sine points at the lower lid.
ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
COS, SIN = np.cos(ANGLES), np.sin(ANGLES)
#: The rays on which lids seldom hide the outer edge of the iris.
SIDES = (SIN > -0.45) & (SIN < 0.75)
EVERY_RAY = np.ones(len(ANGLES), bool)
_DISC_RADII = (5.0, 5.8, 6.6, 7.6, 8.7)
_DIRECTIONS = 16
#: In a search for another edge, the known one is blanked this far, in the logarithm of the radius.
_OWN_EDGE = 0.25


class Circle(NamedTuple):
    x: float
    y: float
    radius: float


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The picture at two-dimensional arrays of points."""
    points = x.astype(np.float32), y.astype(np.float32)
    return cv2.remap(image, *points, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rays(image: np.ndarray, around: Circle, radii: np.ndarray) -> np.ndarray:
    """One row for each of ``ANGLES``. ``radii`` is one row for all, or one for each."""
    return sample(image, around.x + COS[:, None] * radii, around.y + SIN[:, None] * radii)


def capped(image: np.ndarray, disc: Circle) -> np.ndarray:
    """The picture no brighter than what surrounds a dark disc, so that bright skin nearby makes no edge."""
    surround = rays(image, disc, disc.radius * np.array([1.3, 1.5]))[SIDES]
    return np.minimum(image, np.quantile(surround, 0.7))


def smooth_rays(polar: np.ndarray, along: float, around: float) -> np.ndarray:
    wrapped = np.vstack([polar[-4:], polar, polar[:4]])
    return cv2.GaussianBlur(wrapped, (0, 0), along, sigmaY=around, borderType=cv2.BORDER_REPLICATE)[4:-4]


def slopes(image: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the smoothed picture, in grey levels a pixel."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigma)
    return cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=1 / 8)


def dark_discs(image: np.ndarray, count: int) -> list[Circle]:
    """The likeliest dark discs, by a Hough transform of gradient directions on each level of a pyramid."""
    found: list[tuple[float, float, float, float]] = []
    scale = 1
    darkness = 1 - np.searchsorted(np.sort(image[::4, ::4], axis=None), np.arange(256)) / image[::4, ::4].size
    while min(image.shape) > 2 * _DISC_RADII[0]:
        votes = _disc_votes(image)
        best = votes.max(axis=0) * (0.5 + 0.5 * darkness[image.astype(np.uint8)]).astype(np.float32)
        ys, xs = np.nonzero((best == cv2.dilate(best, np.ones((7, 7)))) & (best > 0.15))
        radii = np.array(_DISC_RADII)[votes[:, ys, xs].argmax(axis=0)]
        found += zip(best[ys, xs], xs * scale, ys * scale, radii * scale, strict=True)
        image, scale = cv2.pyrDown(image), 2 * scale
    discs: list[Circle] = []
    for _, x, y, radius in sorted(found, reverse=True):
        if all(np.hypot(x - disc.x, y - disc.y) + abs(radius - disc.radius) > 0.4 * radius for disc in discs):
            discs.append(Circle(x, y, radius))
        if len(discs) == count:
            break
    return discs


def _disc_votes(image: np.ndarray) -> np.ndarray:
    dx, dy = slopes(image, 0.7)
    size = cv2.magnitude(dx, dy) + 1e-6
    weight = size / (size + size.mean())
    dx, dy = dx / size, dy / size
    (height, width), pad = image.shape, int(_DISC_RADII[-1]) + 1
    votes = np.zeros((len(_DISC_RADII), height, width), np.float32)
    for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        outward = np.pad(np.maximum(dx * cos + dy * sin - 0.7, 0) * weight, pad)
        for plane, radius in zip(votes, _DISC_RADII, strict=True):
            x, y = pad + round(radius * cos), pad + round(radius * sin)
            plane += outward[y : y + height, x : x + width]
    return votes / (0.3 * _DIRECTIONS)


@cache
def _offsets(reach: tuple[float, float], step: float) -> tuple[np.ndarray, np.ndarray]:
    """Centres as shares of the radius, and by how many log-polar steps each moves the edge on each ray."""
    across, down = (np.arange(-round(most / step), round(most / step) + 1) * step for most in reach)
    dx, dy = (grid.reshape(-1, 1) for grid in np.meshgrid(across, down))
    distance = dx * COS + dy * SIN + np.sqrt(1 - (dx * SIN - dy * COS) ** 2)
    return np.hstack([dx, dy]), np.rint(np.log(distance) / step).astype(int)


class Search(NamedTuple):
    """Where to look for an edge, starting from a known circle.

    The radius is within ``span`` times the known one, most likely ``usual`` times, and is found to a relative
    ``step``. The centre is within ``reach`` (across, down) of the known one, in the new circle's radii.
    """

    span: tuple[float, float]
    usual: float
    reach: tuple[float, float]
    step: float
    sides_only: bool = False


def best_edge(image: np.ndarray, around: Circle, search: Search) -> Circle:
    """The circle across which the picture brightens most steadily: Daugman's operator, in log-polar form.

    Each ray's vote is compressed, and discounted where the edge is oblique, so that a lid, a lash or a reflection
    cannot outvote a faint edge.
    """
    (least, most), usual, reach, step, sides_only = search
    used = SIDES if sides_only else EVERY_RAY
    centres, shifts = _offsets(reach, step)
    margin, count = abs(shifts).max(), int(np.log(most / least) / step) + 1
    sizes = least * np.exp(step * np.arange(-margin, count + margin))
    polar = smooth_rays(rays(image, around, around.radius * sizes), 1.5, 0.6)
    rise = np.gradient(polar, axis=1)[used]
    sideways = (np.roll(polar, 1, axis=0) - np.roll(polar, -1, axis=0))[used] * float(step / (2 * ANGLES[1]))
    rise *= (rise**2 / (rise**2 + sideways**2 + 1e-6)) ** 2
    if not least < 1 < most:
        rise[:, abs(np.log(sizes)) < _OWN_EDGE] = 0
    rise = np.tanh(np.arcsinh(rise / (np.quantile(abs(rise), 0.7) + 0.05)) / 2)
    votes = sliding_window_view(rise, count, axis=1)[np.arange(len(rise)), shifts[:, used] + margin]
    right = COS[used] > 0
    halves = np.array([votes[:, right].mean(axis=1), votes[:, ~right].mean(axis=1)])
    sizes = sizes[margin : margin + count]
    belief = np.exp(-(centres**2) @ [[12], [24 if sides_only else 12]] - np.log(sizes / usual) ** 2)
    score = (halves.sum(axis=0) + halves.min(axis=0)) * belief
    centre, at = np.unravel_index(score.argmax(), score.shape)
    radius = float(around.radius * sizes[at])
    return Circle(around.x + centres[centre, 0] * radius, around.y + centres[centre, 1] * radius, radius)


def support(gradient: tuple[np.ndarray, np.ndarray], around: Circle, radii: Any, floor: float) -> np.ndarray:
    """From 0 to 1 for each ray, how surely the gradient points outwards. Slopes below ``floor`` count little."""
    band = np.reshape(radii, (-1, 1)) * np.array([0.96, 1, 1.04])
    dx, dy = (rays(part, around, band).mean(axis=1) for part in gradient)
    size = np.hypot(dx, dy) + 1e-6
    outward = np.maximum((dx * COS + dy * SIN) / size, 0) ** 6
    return outward * size / (size + floor)


def trace_edge(
    image: np.ndarray, near: Circle, width: float, softness: float, harmonics: int, used: np.ndarray = EVERY_RAY
) -> tuple[Circle, np.ndarray]:
    """The edge within ``width`` radii of a circle, to a fraction of a pixel.

    The steepest point of each ray is fitted with a short Fourier series that ignores outliers. Returns the
    circle, and the edge's radius at each of ``ANGLES`` from its centre.
    """
    offsets = near.radius * np.linspace(-width, width, 41)
    step = offsets[1] - offsets[0]
    rise = np.gradient(smooth_rays(rays(image, near, near.radius + offsets), softness / step, 0.6), axis=1)
    peaks = (rise * np.hanning(61)[10:-10]).argmax(axis=1)
    close = np.maximum(rise, 0) ** 2 * (abs(np.arange(41) - peaks[:, None]) <= 1.5 * softness / step + 1)
    found = close @ offsets / (close.sum(axis=1) + 1e-9)
    strength = np.maximum(rise[np.arange(len(rise)), peaks], 0)
    trust = used * np.minimum(strength / (np.median(strength[used]) + 1e-9), 1)
    waves = [wave(order * ANGLES) for order in range(1, harmonics + 1) for wave in (np.cos, np.sin)]
    basis = np.column_stack([np.ones_like(ANGLES), *waves])
    stiffness = np.diag([1e-3, 0.05, 0.05] + [0.7] * (len(waves) - 2))
    terms = np.zeros(basis.shape[1])
    for tolerance in width * near.radius * np.array([0.6, 0.4, 0.25, 0.15]):
        weighted = basis.T * trust / (1 + ((found - basis @ terms) / tolerance) ** 2) ** 2
        terms = np.linalg.solve(weighted @ basis + stiffness, weighted @ found)
    circle = Circle(near.x + terms[1], near.y + terms[2], near.radius + terms[0])
    return circle, circle.radius + basis[:, 3:] @ terms[3:]
