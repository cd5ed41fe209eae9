"""Iris codes. Each angle of the unwrapped iris becomes one 64-bit word, so a rotation is a shift of words."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vedette.devices.iris.eye import COLUMNS, Eye
from vedette.model.errors import VedetteError

#: Cycles around the iris of the two log-Gabor filters.
_CYCLES = (12, 26)
_BANDWIDTH = 0.5
#: The weakest responses flip from one picture to the next (Hollingsworth's fragile bits), and are masked.
_FRAGILE = 0.15
_FAINTEST = 0.02


class IrisCode(NamedTuple):
    """``mask`` has a 1 for each of ``bits`` that counts. Stack codes along a first axis to make a gallery."""

    bits: np.ndarray
    mask: np.ndarray


class Method(NamedTuple):
    """Two codes match at a distance up to ``threshold``. Two open eyes share about ``usual_bits``.

    A word holds one or more runs of ``rings`` bits, each from the pupil outwards. A code is aligned in so many
    ``sectors`` apart; a short one would then fit other eyes too well.
    """

    encode: Callable[[Eye], IrisCode]
    threshold: float
    usual_bits: int
    rings: int
    sectors: int


def _packed(planes: np.ndarray) -> np.ndarray:
    shifts = np.arange(len(planes), dtype=np.uint64)[:, None]
    return np.bitwise_or.reduce(planes.astype(np.uint64) << shifts)


def _cells(sheet: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return cv2.resize(sheet.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)


def _detail(eye: Eye) -> np.ndarray:
    """The texture less its local mean, with nothing where it is masked, so that a lid makes no edge."""

    def around(sheet: np.ndarray) -> np.ndarray:
        wrapped = np.pad(sheet.astype(np.float32), ((0, 0), (48, 48)), "wrap")
        return cv2.GaussianBlur(wrapped, (0, 0), 12, sigmaY=1)[:, 48:-48]

    detail = (eye.texture - around(eye.texture * eye.usable) / (around(eye.usable) + 1e-6)) * eye.usable
    bound = 2.5 * np.sqrt((detail**2).sum() / (eye.usable.sum() + 1))
    return np.clip(detail, -bound, bound)


def _gabor(eye: Eye) -> IrisCode:
    """The phase of two log-Gabor filters along 16 rings, at 192 angles (after Daugman and Masek)."""
    rings = np.fft.fft(_cells(cv2.GaussianBlur(_detail(eye), (1, 7), 0, sigmaY=1), 16, COLUMNS))
    cycles = np.fft.fftfreq(COLUMNS, 1 / COLUMNS)
    usable = _cells(eye.usable, 16, COLUMNS)[:, ::2] > 0.7
    bits, masks = [], []
    for centre in _CYCLES:
        gain = np.exp(-(np.log(np.maximum(cycles, 1e-9) / centre) ** 2) / (2 * np.log(_BANDWIDTH) ** 2))
        response = np.fft.ifft(rings * gain)[:, ::2]
        for part in (response.real, response.imag):
            weak = np.quantile(abs(part[usable]), _FRAGILE) if usable.any() else 0
            bits.append(part > 0)
            masks.append(usable & (abs(part) > max(weak, _FAINTEST)))
    return IrisCode(_packed(np.vstack(bits)), _packed(np.vstack(masks)))


def _black_and_white(eye: Eye) -> IrisCode:
    """The chapter's 512 bits: the iris without the pupil, as 8 by 64 cells that are black or white."""
    cells = _cells(_detail(eye), 8, 64)
    return IrisCode(_packed(cells > 0), _packed((_cells(eye.usable, 8, 64) > 0.6) & (abs(cells) > _FAINTEST)))


METHODS = {"gabor": Method(_gabor, 0.29, 5500, 16, 6), "512": Method(_black_and_white, 0.32, 320, 8, 1)}


def method(name: str) -> Method:
    if name not in METHODS:
        raise VedetteError(f"unknown iris code '{name}': use {' or '.join(METHODS)}")
    return METHODS[name]


def encode(eye: Eye, code: str = "gabor") -> IrisCode:
    """The iris code of an eye, by one of ``METHODS``."""
    return method(code).encode(eye)
