"""Masked Hamming distances over rotations, and the comparison of images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from vedette.devices.iris.codes import IrisCode, encode, method
from vedette.devices.iris.eye import Eye, NoEyeError, find_eye
from vedette.devices.iris.images import read_image
from vedette.jit import kernel
from vedette.model.errors import VedetteError

MOST_DEGREES = 19
MOST_IMAGES = 5000
#: The outer edge is faint and can be misplaced, so the probe is also tried stretched, at a handicap.
_STRETCHES = {1.0: 0.0, 0.82: 0.015, 1.22: 0.015}


@kernel
def _ones(word: np.uint64) -> np.uint64:
    """The usual parallel bit count, which the compiler turns into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _nearest_turn(
    turned: np.ndarray, turned_masks: np.ndarray, gallery: np.ndarray, masks: np.ndarray, usual_bits: int
) -> np.ndarray:
    nearest = np.full(len(gallery), 0.5)
    for code in range(len(gallery)):
        for turn in range(len(turned)):
            shared = differing = np.uint64(0)
            for word in range(gallery.shape[1]):
                both = turned_masks[turn, word] & masks[code, word]
                shared += _ones(both)
                differing += _ones((turned[turn, word] ^ gallery[code, word]) & both)
            if shared:
                belief = np.sqrt(min(shared / usual_bits, 1.0))
                nearest[code] = min(nearest[code], 0.5 - (0.5 - differing / shared) * belief)
    return nearest


def stacked(codes: Sequence[IrisCode]) -> IrisCode:
    """A gallery of ``codes``."""
    return IrisCode(np.array([code.bits for code in codes]), np.array([code.mask for code in codes]))


def distances(probe: IrisCode, gallery: IrisCode, code: str = "gabor") -> np.ndarray:
    """From ``probe`` to each code of ``gallery``: 0 for the same picture, near 0.5 for another eye.

    It is the share of differing bits among those that both masks allow, at the best rotation and stretch. Where few
    bits are shared it is drawn towards 0.5, as Daugman does, so that a sliver of iris cannot match by chance.
    """
    words = len(probe.bits)
    bits, masks = (np.atleast_2d(part) for part in gallery)
    if bits.shape != masks.shape or bits.shape[1] != words:
        raise VedetteError("iris codes of different kinds cannot be compared")
    most = round(words * MOST_DEGREES / 360)
    turns = (np.arange(words) + np.arange(-most, most + 1)[:, None]) % words
    _, _, usual_bits, rings = method(code)
    nearest = []
    for stretch, handicap in _STRETCHES.items():
        turned = (_stretched(part, rings, stretch)[turns] for part in probe)
        nearest.append(_nearest_turn(*turned, bits, masks, usual_bits) + handicap)
    return np.min(nearest, axis=0)


def _stretched(words: np.ndarray, rings: int, stretch: float) -> np.ndarray:
    """The words as they would be had the iris's outer edge been found ``stretch`` times as far out."""
    source = ((np.arange(rings) + 1.5) * stretch - 1).astype(int)
    runs = np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").reshape(-1, rings)
    moved = runs[:, source.clip(0, rings - 1)] * (source < rings)
    return np.packbits(moved.ravel(), bitorder="little").view("<u8")


def eye_in(path: Path | str) -> Eye:
    """The eye in an image file."""
    try:
        return find_eye(read_image(path))
    except NoEyeError as error:
        raise NoEyeError(f"{path}: {error}") from error


def _code_and_problem(path: Path | str, code: str) -> tuple[IrisCode | None, str | None]:
    try:
        eye = eye_in(path)
    except VedetteError as error:
        return None, str(error)
    return encode(eye, code), eye.problem and f"{path}: {eye.problem}"


def compare(paths: Sequence[Path | str], code: str = "gabor") -> pl.DataFrame:
    """One row for each pair of images: ``a``, ``b``, ``distance``, ``match`` and ``problem``.

    A pair with a ``problem`` never matches, and has no distance if an image shows no eye. Raises an error if
    no pair has a distance.
    """
    threshold = method(code).threshold
    if not 2 <= len(paths) <= MOST_IMAGES:
        raise VedetteError(f"give from 2 to {MOST_IMAGES:,} images to compare")
    codes, problems = zip(*(_code_and_problem(path, code) for path in paths), strict=True)
    found = np.flatnonzero([each is not None for each in codes])
    if len(found) < 2:
        raise VedetteError(problems[codes.index(None)])
    gallery = stacked([codes[at] for at in found])
    table = np.full((len(paths), len(paths)), np.nan)
    table[np.ix_(found, found)] = [distances(codes[at], gallery, code) for at in found]
    table = np.minimum(table, table.T)  # either image may be the stretched one
    a, b = np.triu_indices(len(paths), 1)
    names, notes = pl.Series([str(path) for path in paths]), pl.Series(problems, dtype=pl.String)
    distance, problem = pl.Series(table[a, b], nan_to_null=True).round(4), notes[a].fill_null(notes[b])
    match = (distance <= threshold).fill_null(False) & problem.is_null()
    return pl.DataFrame({"a": names[a], "b": names[b], "distance": distance, "match": match, "problem": problem})
