"""Following an eye through a recording: the size of its pupil in each frame, and the eye in some."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vedette.devices.iris.circles import SIDES, Circle, Search, best_edge, capped, slopes, support, trace_edge
from vedette.devices.iris.eye import Eye, NoEyeError, close_up, find_eye
from vedette.devices.iris.lids import rim_in_view
from vedette.devices.iris.locate import without_clutter

#: The whole search is repeated this often, and sooner while the eye is lost.
_SAMPLE_SECONDS, _RETRY_SECONDS = 0.7, 0.15
_MOVED = Search((0.85, 1.18), 1, (0.24, 0.24), 0.04)
_LEAST_SUPPORT, _LEAST_RIM = 0.5, 0.75


class Recording(NamedTuple):
    """``sizes`` is the pupil's radius over the iris's at each of ``times``, or NaN during a blink.

    A ratio, so that moving a print towards the camera changes nothing. ``eyes`` are sampled throughout.
    """

    times: np.ndarray
    sizes: np.ndarray
    eyes: list[Eye]


def track(frames: Iterable[tuple[float, np.ndarray]]) -> Recording:
    """Measure frames, which come with their times in seconds."""
    times, sizes, eyes = [], [], []
    circles: tuple[Circle, Circle] | None = None
    searched = -np.inf
    for time, frame in frames:
        followed = circles and _follow(frame, *circles)
        if time - searched >= (_SAMPLE_SECONDS if followed else _RETRY_SECONDS):
            searched = time
            if eye := _eye(frame):
                eyes.append(eye)
                if not followed and not eye.problem:
                    followed = _follow(frame, eye.pupil, eye.iris)
        circles = followed or circles
        times.append(time)
        sizes.append(followed[0].radius / followed[1].radius if followed else np.nan)
    return Recording(np.array(times), np.array(sizes), eyes)


def _eye(frame: np.ndarray) -> Eye | None:
    try:
        return find_eye(frame)
    except NoEyeError:
        return None


def _follow(frame: np.ndarray, pupil: Circle, iris: Circle) -> tuple[Circle, Circle] | None:
    """Both circles, looked for near where they were."""
    view = close_up(frame, iris)
    clean = without_clutter(view.image, 15, 5)
    before, iris = view.inward(pupil), view.inward(iris)
    dark = capped(clean, before)
    pupil, outline = trace_edge(dark, best_edge(dark, before, _MOVED), 0.15, 1.0, 2)
    roundness = support(slopes(clean, 1.2), pupil, outline, 0.1).mean()
    if roundness < _LEAST_SUPPORT or rim_in_view(clean, pupil) < _LEAST_RIM:
        return None
    moved = Circle(iris.x + pupil.x - before.x, iris.y + pupil.y - before.y, iris.radius)
    iris, _ = trace_edge(clean, moved._replace(y=pupil.y), 0.1, 3.0, 1, SIDES)
    return (view.outward(pupil), view.outward(iris)) if pupil.radius < 0.85 * iris.radius else None
