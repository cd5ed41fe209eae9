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
_STRETCHES, _HANDICAP = (1.0, 0.82, 1.22), 0.015
#: A sideways gaze or a misplaced centre turns the parts of an iris against each other, by up to this much.
_GIVE_DEGREES = 4


@kernel
def _ones(word: np.uint64) -> np.uint64:
    """The usual parallel bit count, which the compiler turns into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _count(posed: np.ndarray, posed_masks: np.ndarray, bits: np.ndarray, mask: np.ndarray, counts: np.ndarray) -> None:
    """For each pose, the bits that both masks allow and those of them that differ. Poses go innermost, to vectorise."""
    counts[:] = 0
    for word in range(len(bits)):
        theirs, allowed = bits[word], mask[word]
        for pose in range(posed.shape[1]):
            both = posed_masks[word, pose] & allowed
            counts[0, pose] += _ones(both)
            counts[1, pose] += _ones((posed[word, pose] ^ theirs) & both)


@kernel
def _nearest(
    posed: np.ndarray, posed_masks: np.ndarray, gallery: np.ndarray, masks: np.ndarray, give: int, usual_bits: int
) -> np.ndarray:
    """``posed`` is the probe by sector, word and pose. Sectors may be ``give`` turns either side of a common one."""
    sectors, _, poses = posed.shape
    turns = poses // len(_STRETCHES)
    nearest, counts = np.full(len(gallery), 0.5), np.zeros((2, poses), np.uint32)
    # For each turn at its best stretch: the shared bits, and by how many the agreeing ones lead.
    shared, lead = np.zeros((sectors, turns)), np.zeros((sectors, turns))
    for code in range(len(gallery)):
        for at in range(sectors):
            _count(posed[at], posed_masks[at], gallery[code, at], masks[code, at], counts)
            for turn in range(turns):
                count, fit = 0.0, -np.inf
                for pose in range(turn, poses, turns):
                    ahead = counts[0, pose] * (1 - 2 * _HANDICAP * (pose > turn)) - 2.0 * counts[1, pose]
                    count, fit = (float(counts[0, pose]), ahead) if ahead > fit else (count, fit)
                shared[at, turn], lead[at, turn] = count, fit
        for first in range(turns - 2 * give):
            all_shared = all_lead = 0.0
            for at in range(sectors):
                count, fit = shared[at, first], lead[at, first]
                for turn in range(first + 1, first + 2 * give + 1):
                    if lead[at, turn] > fit:
                        count, fit = shared[at, turn], lead[at, turn]
                all_shared += count
                all_lead += fit
            belief = np.sqrt(min(all_shared / usual_bits, 1.0))
            nearest[code] = min(nearest[code], 0.5 - 0.5 * belief * all_lead / max(all_shared, 1.0))
    return nearest


def stacked(codes: Sequence[IrisCode]) -> IrisCode:
    """A gallery of ``codes``."""
    return IrisCode(np.array([code.bits for code in codes]), np.array([code.mask for code in codes]))


def distances(probe: IrisCode, gallery: IrisCode, code: str = "gabor") -> np.ndarray:
    """From ``probe`` to each code of ``gallery``: 0 for the same picture, 0.35 or more for another eye.

    It is the share of differing bits among those that both masks allow, with each sector at its best rotation and
    stretch. Where few bits are shared it is drawn towards 0.5, as Daugman does, so that a sliver of iris cannot match
    by chance.
    """
    words = len(probe.bits)
    bits, masks = (np.atleast_2d(part) for part in gallery)
    if bits.shape != masks.shape or bits.shape[1] != words:
        raise VedetteError("iris codes of different kinds cannot be compared")
    _, _, usual_bits, rings, sectors = method(code)
    give = round(words * _GIVE_DEGREES / 360) if sectors > 1 else 0
    most = round(words * MOST_DEGREES / 360) + give
    turns = (np.arange(words) + np.arange(-most, most + 1)[:, None]) % words

    def posed(part: np.ndarray) -> np.ndarray:
        poses = np.array([_stretched(part, rings, stretch)[turns] for stretch in _STRETCHES])
        return np.ascontiguousarray(poses.reshape(-1, words).T).reshape(sectors, words // sectors, -1)

    bits, masks = (part.reshape(len(part), sectors, -1) for part in (bits, masks))
    return _nearest(posed(probe.bits), posed(probe.mask), bits, masks, give, usual_bits)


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
    except OSError as error:
        return None, f"{path}: {error.strerror}"
    return encode(eye, code), eye.problem and f"{path}: {eye.problem}"


def compare(paths: Sequence[Path | str], code: str = "gabor") -> pl.DataFrame:
    """One row for each pair of images: ``a``, ``b``, ``distance``, ``match`` and ``problem``.

    A pair with a ``problem`` never matches, and has no distance if an image is unreadable or shows no eye.
    """
    threshold = method(code).threshold
    if not 2 <= len(paths) <= MOST_IMAGES:
        raise VedetteError(f"give from 2 to {MOST_IMAGES:,} images to compare")
    codes, problems = zip(*(_code_and_problem(path, code) for path in paths), strict=True)
    found = np.flatnonzero([each is not None for each in codes])
    gallery = stacked([codes[at] for at in found])
    table = np.full((len(paths), len(paths)), np.nan)
    for at in found:
        table[at, found] = distances(codes[at], gallery, code)
    table = np.minimum(table, table.T)  # either image may be the stretched one
    a, b = np.triu_indices(len(paths), 1)
    names, notes = pl.Series([str(path) for path in paths]), pl.Series(problems, dtype=pl.String)
    distance = pl.Series(table[a, b], nan_to_null=True).round(4)
    problem = (notes[a] + "; " + notes[b]).fill_null(notes[a]).fill_null(notes[b])
    match = (distance <= threshold).fill_null(False) & problem.is_null()
    return pl.DataFrame({"a": names[a], "b": names[b], "distance": distance, "match": match, "problem": problem})
