"""A page that plots sequences in their plane, so that odd ones can be seen."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from vedette.case.atomic import write_text
from vedette.learn.distances import sequence_space
from vedette.learn.ngrams import Symbols, split
from vedette.report.pages import render

_TICKS = np.array([-1000, -100, -30, -10, -3, -1, 0, 1, 3, 10, 30, 100, 1000])


def plot_sequence_space(
    sequences: Iterable[Symbols], path: str | PathLike[str], odd: Iterable[bool] | None = None
) -> None:
    """Write the sequence space as an HTML page. Sequences for which ``odd`` is true stand out."""
    listed = [split(sequence) for sequence in sequences]
    marks = [False] * len(listed) if odd is None else list(odd)
    (xs, x_ticks), (ys, y_ticks) = (_axis(values) for values in sequence_space(listed).T)
    points = [
        {"x": x, "y": y, "odd": bool(mark), "row": row, "length": len(symbols), "start": " ".join(symbols[:12])}
        for row, (x, y, mark, symbols) in enumerate(zip(xs, ys, marks, listed, strict=True), 1)
    ]
    write_text(Path(path), render("sequence_space.html", points=points, x_ticks=x_ticks, y_ticks=y_ticks))


def _axis(values: np.ndarray) -> tuple[np.ndarray, list[tuple[int, float]]]:
    """Places from 0 to 1 for the values and the ticks, linear near 0 and logarithmic far from it."""
    low, high = np.arcsinh([values.min(initial=-1), values.max(initial=1)])
    places = (np.arcsinh(_TICKS) - low) / (high - low)
    ticks = [(tick, place) for tick, place in zip(_TICKS, places, strict=True) if 0 <= place <= 1]
    return (np.arcsinh(values) - low) / (high - low), ticks
