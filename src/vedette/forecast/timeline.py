"""Attacks and signals on one calendar, and the rule of what may be known when."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

#: Signals are searched this many days back.
LONGEST_LAG = 14
#: No day is forecast from less history.
WARM_UP_DAYS = 28
_WEEKLY_REFITS_UNTIL = 112


@dataclass(frozen=True, eq=False)
class Timeline:
    """One row per day from ``start``: which ``types`` were ``attacked`` (0 or 1), and the ``signals`` or NaN.

    The forecast of day ``t`` is made ``lead`` days earlier. It may use signals up to ``t - lead``, and attacks
    up to ``t - gap``, which is earlier by the reporting ``delay``.
    """

    start: date
    types: tuple[str, ...]
    attacked: np.ndarray
    signal_names: tuple[str, ...]
    signals: np.ndarray
    delay: int = 0
    lead: int = 1

    @property
    def days(self) -> int:
        return len(self.attacked)

    @property
    def gap(self) -> int:
        return self.lead + self.delay

    @property
    def lags(self) -> range:
        """The lags at which a signal may be used."""
        return range(self.lead, self.lead + LONGEST_LAG)

    @property
    def known_types(self) -> np.ndarray:
        """For each day and type: had the type been seen when that day was forecast?"""
        return np.arange(self.days)[:, None] >= self.attacked.argmax(axis=0) + self.gap

    def date(self, day: int) -> date:
        return self.start + timedelta(days=int(day))

    def ahead(self, lead: int) -> "Timeline":
        """With ``lead`` more days, of which nothing is known, in order to forecast the last."""
        more = ((0, lead), (0, 0))
        signals = np.pad(self.signals, more, constant_values=np.nan)
        return replace(self, attacked=np.pad(self.attacked, more), signals=signals, lead=lead)

    def periods(self, first: int = 0) -> Iterator["Period"]:
        """The spans that one fitted model serves, from day ``first``: weeks at first, then calendar months."""
        warm = WARM_UP_DAYS + self.gap - 1
        starts = [
            day
            for day in range(warm, self.days)
            if ((day - warm) % 7 == 0 if day <= _WEEKLY_REFITS_UNTIL + warm else self.date(day).day == 1)
        ]
        for start, end in pairwise([*starts, self.days]):
            if end > first:
                yield Period(start - self.gap + 1, start, end)


class Period(NamedTuple):
    """A model fitted on the days before ``known`` forecasts those from ``start`` up to ``end``."""

    known: int
    start: int
    end: int


class Influence(NamedTuple):
    """A signal that a model used from ``day`` on. ``type`` is None where all types share it."""

    day: int
    type: str | None
    signal: str
    lag: int
    effect: float


class Prediction(NamedTuple):
    """What a method returns: a probability for each day and type (NaN where it has none), and its reasons.

    ``signal_found`` marks the forecasts that rest on a signal which passed a strict test of significance.
    """

    probabilities: np.ndarray
    influences: list[Influence]
    signal_found: np.ndarray

    @classmethod
    def empty(cls, timeline: Timeline) -> "Prediction":
        shape = timeline.attacked.shape
        return cls(np.full(shape, np.nan), [], np.zeros(shape, bool))
