"""Synthetic near-infrared eyes, drawn to measurements of five research sets of real ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vedette.case.atomic import replacing
from vedette.devices.iris.circles import Circle, sample
from vedette.devices.iris.images import ENOUGH_FPS
from vedette.devices.iris.liveness import ANSWER_SECONDS

Range = tuple[float, float]


class Camera(NamedTuple):
    """Ranges are 5th to 95th percentiles. Lengths are in pixels, and brightness in grey levels."""

    size: tuple[int, int]
    radius: Range
    dilation: Range
    pupil_grey: Range
    iris_grey: Range
    sclera_over_iris: Range
    skin_grey: Range
    texture: Range
    iris_edge: Range
    wander: float
    glints: int
    glint_radius: float


CAMERAS = (
    Camera((320, 280), (95, 115), (0.35, 0.49), (39, 54), (126, 162), (7, 36), (150, 184), (4.1, 11), (7, 18),
           14, 0, 0),
    Camera((320, 280), (97, 114), (0.32, 0.51), (37, 78), (130, 188), (2, 38), (150, 217), (4.2, 11), (6, 16),
           16, 8, 3),
    Camera((320, 240), (52, 62), (0.34, 0.55), (16, 26), (64, 111), (13, 73), (157, 194), (3.2, 6), (4, 10),
           15, 1, 3),
    Camera((320, 238), (49, 61), (0.25, 0.44), (16, 20), (45, 75), (15, 90), (107, 236), (2.9, 8.7), (4, 12),
           23, 1, 3),
    Camera((320, 240), (96, 116), (0.30, 0.50), (0, 1), (83, 116), (15, 67), (95, 156), (8.6, 28), (8, 20),
           7, 1, 4),
)  # fmt: skip
_SHEET = (64, 512)


def _noise(random: np.random.Generator, shape: tuple[int, ...], down: float, across: float) -> np.ndarray:
    """Smooth noise of unit variance that wraps around."""
    y, x = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    gain = np.exp(-2 * np.pi**2 * ((down * y) ** 2 + (across * x) ** 2))
    noise = np.fft.irfft2(np.fft.rfft2(random.normal(size=shape)) * gain, shape)
    return (noise / noise.std()).astype(np.float32)


def _inside(distance: np.ndarray, width: float) -> np.ndarray:
    """From 0 to 1 as ``distance`` passes zero, rising from 10% to 90% over ``width``."""
    return 0.5 + 0.5 * np.tanh(distance * float(2.2 / width))


class Person:
    """One eye before one of ``CAMERAS``. The same ``seed`` is always the same eye."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 0])
        self.seed, self.camera = seed, CAMERAS[seed % len(CAMERAS)]
        self.radius, self.dilation, self.pupil_grey, self.iris_grey, self.sclera, self.skin, _, self.edge = (
            low + (high - low) * np.clip(random.normal(0.5, 0.3), -0.05, 1.05) for low, high in self.camera[1:9]
        )
        self.decentring = random.normal(0, 0.03 * self.radius, 2)
        self.lids = random.uniform(0.08, 0.26), random.uniform(-0.03, 0.08)
        depth = np.linspace(0, 1, _SHEET[0], dtype=np.float32)[:, None]
        streaks, grain, patches = (_noise(random, _SHEET, *size) for size in ((9, 1.5), (1.5, 1.5), (5, 8)))
        crypts = np.maximum(_noise(random, _SHEET, 3, 3.5) - 1.2, 0)
        collarette = (np.tanh(10 * (depth - 0.3 - 0.04 * patches[:1])) - 1) * random.uniform(-0.5, 1)
        pattern = (0.7 * streaks + 0.6 * grain + 0.6 * patches - 2.5 * crypts) * (1.25 - 0.8 * depth)
        strength = np.exp(random.uniform(*np.log(self.camera.texture)))
        self.pattern = (strength * (pattern + collarette)).astype(np.float32)


class Capture:
    """One sitting of a person, with its own position, rotation, dilation, lids, lashes, focus and noise.

    ``cover`` is the share of the iris's height under the upper lid, where it should not be drawn at random.
    """

    def __init__(self, person: Person, seed: int, cover: float | None = None) -> None:
        self.person = person
        self.random = random = np.random.default_rng([person.seed, 1, seed])
        width, height = person.camera.size
        x, y = np.array([width, height]) / 2 + random.normal(0, person.camera.wander, 2).clip(-45, 45)
        self.iris = Circle(float(x), float(y), person.radius * random.normal(1, 0.015))
        self.dilation = person.dilation + random.normal(0, 0.03)
        self.rotation, self.stretch = np.radians(random.normal(0, 4)), random.normal(0, 0.06)
        self.focus, self.grain = random.uniform(0.6, 1.4), random.uniform(1.5, 3)
        self.y, self.x = np.indices((height, width), np.float32)
        self.light = 1 + random.normal(0, 0.03) + random.normal(0, 0.12) * (self.x / width - 0.5)
        self.oval = random.normal(0, 0.012, 2)
        upper, lower = person.lids + random.normal(0, (0.04, 0.015))
        self._draw_face(float(upper) if cover is None else cover, float(lower))

    def _draw_face(self, upper: float, lower: float) -> None:
        """``face`` is what lies over the eyeball, of which ``through`` shows."""
        random, (x, y, radius) = self.random, self.iris
        across = (self.x[:1] - x) / radius - random.normal(0, 0.15)
        top = y + radius * (2 * upper - 1 + random.uniform(0.14, 0.26) * across**2)
        bottom = y + radius * (1 - 2 * lower - random.uniform(0.08, 0.16) * across**2)
        opening = _inside(self.y - top, 3) * _inside(bottom - self.y, 4)
        skin = self.person.skin * (1 + 0.03 * _noise(random, self.x.shape, 3, 8))
        skin *= 1 - 0.45 * np.exp(-(((self.y - top) / (0.07 * radius)) ** 2))
        skin *= 1 - 0.2 * np.exp(-(((self.y - top + 0.5 * radius) / (0.05 * radius)) ** 2))
        skin *= 1 - 0.7 * _inside(top - 1.3 * radius - self.y, 0.3 * radius)
        lashes, wet = np.zeros((2, *self.x.shape), np.uint8)
        hanging = random.uniform(0.05, 0.6)
        for column in random.normal(x, 0.9 * radius, 90).astype(int) % len(top[0]):
            length = radius * random.uniform(0.1, 0.4) * (1 if random.random() < hanging else -1)
            steps = np.linspace(0, 1, 5)
            sway = abs(length) * (0.5 * across[0, column] + random.normal(0, 0.3)) * steps**2
            line = np.column_stack([column + sway, top[0, column] - 0.04 * radius + length * steps])
            cv2.polylines(lashes, [line.astype(np.int32)], False, int(random.uniform(120, 255)), 1, cv2.LINE_AA)
        for column in random.normal(x, 0.4 * radius, 6).astype(int) % len(top[0]):
            cv2.circle(wet, (int(column), int(bottom[0, column])), 1, 255, -1)
        lash = lashes / np.float32(255)
        self.through = opening * (1 - lash) * (1 - 0.2 * _inside(top + 0.1 * radius - self.y, 0.2 * radius))
        self.face = skin * (1 - opening) * (1 - lash) + self.person.pupil_grey * lash + wet
        self.glints = np.zeros_like(wet)
        count, centre = self.person.camera.glints, np.array([x, y]) + random.normal(0, 0.1 * radius, 2)
        for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
            spot = centre + (count > 1) * 0.2 * radius * np.array([np.cos(angle), np.sin(angle)])
            cv2.circle(self.glints, (int(spot[0]), int(spot[1])), int(self.person.camera.glint_radius), 255, -1)

    def pupil(self, size: float = 1.0) -> Circle:
        x, y = self.iris[:2] + self.person.decentring
        return Circle(float(x), float(y), float(size * self.dilation * self.iris.radius))

    def image(self, size: float = 1.0) -> np.ndarray:
        """A picture in which the pupil has ``size`` times this sitting's radius."""
        person, pupil, iris = self.person, self.pupil(size), self.iris
        distance, angle = cv2.cartToPolar(self.x - pupil.x, self.y - pupil.y)
        inner = pupil.radius * (1 + float(self.oval[0]) * np.cos(2 * angle + 100 * float(self.oval[1])))
        to_sclera = iris.radius - cv2.magnitude(self.x - iris.x, self.y - iris.y)
        depth = np.clip((distance - inner) / np.maximum(distance - inner + to_sclera, 1), 0, 1)
        # Tissue does not stretch evenly, as the rubber sheet assumes.
        depth += float(self.stretch) * depth * (1 - depth)
        turn = (angle - float(self.rotation)) / (2 * np.pi) % 1
        tissue = person.iris_grey + sample(person.pattern, turn * _SHEET[1], depth * (_SHEET[0] - 1))
        sclera = person.iris_grey + person.sclera
        ball = sclera + (tissue - sclera) * _inside(to_sclera, person.edge)
        ball += (person.pupil_grey - ball) * _inside(inner - distance, 2.5)
        scene = ((ball + self.glints) * self.through + self.face) * self.light
        scene = cv2.GaussianBlur(scene, (0, 0), self.focus)
        return (scene + self.grain * self.random.standard_normal(scene.shape, np.float32)).clip(0, 255).astype(np.uint8)


def reflex(times: np.ndarray, flashes: Sequence[float], random: np.random.Generator) -> np.ndarray:
    """A living pupil's relative size: after each flash a delay, a quick constriction and a slow recovery."""
    delay, depth = random.uniform(0.2, 0.4), random.uniform(0.1, 0.3)
    closing, opening = random.uniform(0.2, 0.45), random.uniform(0.9, 2.2)
    size = 1 + 0.015 * np.sin(2 * np.pi * (random.uniform(0.15, 0.5) * times + random.random()))
    for flash in flashes:
        since = np.maximum(times - flash - delay - random.normal(0, 0.015), 0)
        shape = (1 - np.exp(-((since / closing) ** 1.5))) * np.exp(-since / opening)
        size *= 1 - depth * random.uniform(0.8, 1.1) * shape / max(shape.max(), 1e-9)
    return size


def film(capture: Capture, times: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Frames with the pupil at ``sizes``, from a head that sways, and that blinks about every six seconds."""
    random = capture.random
    blinks = random.uniform(0, times[-1], random.poisson(times[-1] / 6))
    shut = Capture(capture.person, 0, cover=1.2).image()
    rates, phases = random.uniform(0.1, 0.5, 3), random.random(3)
    for time, size in zip(times, sizes, strict=True):
        frame = shut if (abs(blinks - time) < 0.1).any() else capture.image(size)
        x, y, zoom = np.sin(2 * np.pi * (rates * time + phases)) * (4, 3, 0.02)
        matrix = cv2.getRotationMatrix2D(capture.iris[:2], 0, 1 + zoom) + np.array([[0, 0, x], [0, 0, y]])
        yield float(time), cv2.warpAffine(frame, matrix, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def write_synthetic(folder: Path | str, person: int, captures: int, flashes: Sequence[float] = ()) -> None:
    """Write pictures of one person's eye or, with ``flashes``, the frames of that eye answering them."""
    if flashes:
        times = np.arange(0, max(flashes) + ANSWER_SECONDS, 1 / ENOUGH_FPS)
        sitting = Capture(Person(person), int(1000 * sum(flashes)))
        frames = film(sitting, times, reflex(times, flashes, sitting.random))
        pictures = ((f"frame-{at:04d}", frame) for at, (_, frame) in enumerate(frames))
    else:
        pictures = ((f"eye-{person}-{at}", Capture(Person(person), at).image()) for at in range(captures))
    for name, picture in pictures:
        with replacing(Path(folder, f"{name}.png")) as file:
            file.write(cv2.imencode(".png", picture)[1].tobytes())
