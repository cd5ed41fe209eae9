"""What the guard remembers as it walks through doses in order of time."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl

from vedette.devices.pump.predictors import HOURS, MOST_ANALOGUES, RECENT, Analogues, analogues

#: Totals are taken over the time in which rapid insulin acts, and over a day.
WINDOWS = (3.0, 24.0)
#: A kind of insulin with fewer doses is compared with the doses of all kinds.
FEWEST_ANALOGUES = 5
OTHER_KIND = ""
_SNACK_GRAMS = 10


class Ledger:
    """Each dose is entered once, in order. Only *trusted* doses are learned from.

    ``doses`` is sorted by time. Kinds of insulin that are not in ``kinds`` count as one.
    """

    def __init__(self, doses: pl.DataFrame, kinds: Collection[str]) -> None:
        self.kinds = [kind if kind in kinds else OTHER_KIND for kind in doses["kind"]]
        self.amounts = doses["dose"].to_numpy()
        self.rows = doses.select(
            "hours",
            "clock",
            "glucose",
            meal=(pl.col("carbs") + _SNACK_GRAMS).log(),
            recent=pl.lit(0.0),
            log_dose=pl.col("dose").log(),
        ).to_numpy(writable=True, order="c")
        hours = self.rows[:, HOURS]
        self._starts = np.column_stack([hours.searchsorted(hours - span, "right") for span in WINDOWS])
        self._columns = {kind: column for column, kind in enumerate({*self.kinds}, 1)}
        self._given = np.zeros((len(hours) + 1, len(self._columns) + 1))
        self._trusted: dict[str | None, list[int]] = defaultdict(list)

    def totals(self, at: int) -> np.ndarray:
        """Insulin before this dose: a row for each of ``WINDOWS``, a column for all kinds and for its own."""
        return (self._given[at] - self._given[self._starts[at]])[:, (0, self._columns[self.kinds[at]])]

    def compare(self, at: int, otherwise: np.ndarray | None = None) -> Analogues | None:
        """The analogues of a dose among the trusted ones or, if those are too few, among ``otherwise``."""
        self._note_recent(at)
        own = self._trusted[self.kinds[at]]
        if len(own) >= FEWEST_ANALOGUES:
            return analogues(self.rows[at], self.rows[own[-MOST_ANALOGUES:]])
        return None if otherwise is None else analogues(self.rows[at], self.rows[otherwise])

    def enter(self, at: int, *, counted: bool, trusted: bool) -> None:
        """Record a dose. One that is ``counted`` adds to later totals."""
        self._note_recent(at)
        self._given[at + 1] = self._given[at]
        if counted:
            self._given[at + 1, (0, self._columns[self.kinds[at]])] += self.amounts[at]
        if trusted:
            self._trusted[self.kinds[at]].append(at)

    def distrust_recent(self, at: int) -> None:
        """Stop learning from the doses that led up to an excessive total."""
        own = self._trusted[self.kinds[at]]
        while own and own[-1] >= self._starts[at, 0]:
            own.pop()

    def _note_recent(self, at: int) -> None:
        column = self._columns[self.kinds[at]]
        self.rows[at, RECENT] = np.log1p(self._given[at, column] - self._given[self._starts[at, 0], column])
