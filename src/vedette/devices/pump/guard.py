"""The pump guard: learn from a history, check later doses, and store what was learned."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from vedette.case.bundle import load_bundle, save_bundle
from vedette.devices.pump import alarms
from vedette.devices.pump.basal import basal_alarms, is_basal, learn_basal
from vedette.devices.pump.context import doses_in_context, hours_since_same, is_copy, is_readable
from vedette.devices.pump.habits import GROSS, REPEAT_HOURS, Habits, known_kinds, learn_habits
from vedette.devices.pump.ledger import WINDOWS, Ledger
from vedette.devices.pump.predictors import MOST_ANALOGUES, PREDICTORS
from vedette.model.errors import VedetteError

FEWEST_DOSES = 20
_KIND, _VERSION = "pump model", 1
_NUMBERS = ("hours", "clock", "dose", "glucose", "carbs")
_COMMAND = ["hours", "kind", "dose"]


@dataclass(frozen=True)
class PumpGuard:
    """One patient's sound doses, against which later ones are judged. Make one with :meth:`learn`."""

    history: pl.DataFrame
    patient: str | None
    timezone: str
    predictor: str
    basal: dict[str, float] = field(default_factory=dict)

    @classmethod
    def learn(cls, records: pl.DataFrame, *, timezone: str = "UTC", predictor: str = "linear") -> Self:
        """Learn from :func:`read_records`, leaving out unreadable, repeated and grossly large doses."""
        if predictor not in PREDICTORS:
            raise VedetteError(f"unknown predictor '{predictor}': use {', '.join(PREDICTORS)}")
        dose = pl.col("dose")
        history = (
            doses_in_context(records, timezone)
            .filter(is_readable() & (dose > 0) & ~is_copy())
            .filter(dose <= GROSS * dose.quantile(0.95, "lower").over("kind"))
            .sort("hours", maintain_order=True)
            .select(*_NUMBERS, "kind", "id")
        )
        if history.height < FEWEST_DOSES:
            raise VedetteError(f"the history has {history.height} usable doses; {FEWEST_DOSES} are needed")
        patient = next(iter(records["patient"].drop_nulls()), None)
        return cls(history, patient, timezone, predictor, learn_basal(records))

    def save(self, path: Path | str) -> None:
        """Write the model. It holds the patient's doses, so only its owner can read the file."""
        settings = {name: getattr(self, name) for name in ("patient", "timezone", "predictor", "basal")}
        fields = {"settings": settings, "texts": self.history.select("kind", "id").to_dict(as_series=False)}
        save_bundle(Path(path), _KIND, _VERSION, fields, {n: self.history[n].to_numpy() for n in _NUMBERS})

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model that :meth:`save` wrote."""
        fields, arrays = load_bundle(Path(path), _KIND, _VERSION)
        history = pl.DataFrame(arrays | fields["texts"], schema_overrides={"id": pl.String})
        return cls(history, **fields["settings"])

    @cached_property
    def habits(self) -> Habits:
        return learn_habits(self.history, self.predictor)

    def check(self, records: pl.DataFrame) -> pl.DataFrame:
        """One row per dose of ``records``, in their order: ``time``, ``dose``, ``limit``, ``alarm``, ``reason``.

        Doses are judged in order of time, and each that passes informs the limits of those after it. The guard
        itself does not change. A basal rate is no dose, and has a row only if it is an alarm.
        """
        places = records["kind"].is_not_null().arg_true().alias("place")
        if places.is_empty() and records.filter(is_basal()).is_empty():
            raise VedetteError("the records hold no insulin doses: a table needs rows, and a column named 'dose'")
        rates = basal_alarms(records, self.basal, self.history["dose"].to_numpy().max())
        doses = self._check_doses(records).insert_column(0, places)
        return pl.concat([doses, rates]).sort("place").drop("place")

    def _check_doses(self, records: pl.DataFrame) -> pl.DataFrame:
        doses = doses_in_context(records, self.timezone).with_row_index("row")
        judged = self._judge(self._timeline(doses.filter(is_readable() & (pl.col("dose") > 0))))
        unreadable = pl.format(f"{alarms.UNREADABLE}: '{{}}'", pl.col("written").str.strip_chars().str.head(60))
        reason = pl.when(is_readable()).then("reason").otherwise(unreadable.fill_null(alarms.UNREADABLE))
        return doses.join(judged, on="row", how="left", maintain_order="left").select(
            "time", "dose", "limit", alarm=reason.is_not_null(), reason=reason
        )

    def _timeline(self, doses: pl.DataFrame) -> pl.DataFrame:
        """The history and the new doses in order of time. Only new doses have a ``row``.

        Records that repeat most of the history's doses in their period overlap it; a lone repeat is a replay.
        """
        period = self.history.filter(pl.col("hours").is_between(doses["hours"].min(), doses["hours"].max()))
        overlaps = period.join(doses, on=_COMMAND, how="semi").height > period.height / 2
        history = self.history.join(doses, on=_COMMAND, how="anti") if overlaps else self.history
        return (
            pl.concat([history, doses.drop("time", "written")], how="diagonal")
            .with_columns(order=pl.int_range(pl.len()))
            .sort("hours", "order")
            .with_columns(copy=is_copy(), repeat=hours_since_same() < REPEAT_HOURS)
        )

    def _judge(self, timeline: pl.DataFrame) -> pl.DataFrame:
        # The history comes twice: last of all too, as analogues for doses that have too few before them.
        spare = self.history.tail(MOST_ANALOGUES)
        late = spare.with_columns(pl.col("hours") - spare["hours"][0] + timeline["hours"][-1] + 2 * WINDOWS[-1])
        ledger = Ledger(pl.concat([timeline, late], how="diagonal"), known_kinds(self.history))
        places, kinds = timeline.height + np.arange(spare.height), np.array(ledger.kinds[timeline.height :])
        fallback = {kind: places[kinds == kind] for kind in known_kinds(spare)}
        rows = []
        for at, dose in enumerate(timeline.iter_rows(named=True)):
            if dose["row"] is None:
                ledger.enter(at, counted=True, trusted=True)
            else:
                like = ledger.compare(at, fallback.get(ledger.kinds[at], places))
                assert like is not None
                limit = self.habits.limit(ledger.kinds[at], like)
                rows.append((dose["row"], limit, "; ".join(self._reasons(ledger, at, dose, limit)) or None))
        return pl.DataFrame(rows, {"row": pl.UInt32, "limit": pl.Float64, "reason": pl.String}, orient="row")

    def _reasons(self, ledger: Ledger, at: int, dose: dict[str, Any], limit: float) -> list[str]:
        """Why this dose is an alarm, if it is one. Enters it in the ledger."""
        amount, reasons = dose["dose"], []
        if dose["copy"]:
            reasons.append(f"{alarms.REPLAYED}: an earlier dose has its id, or its time and amount")
        elif dose["repeat"] and not self.habits.repeats_doses:
            reasons.append(f"{alarms.REPLAYED}: {amount:g} U again within {REPEAT_HOURS * 60:.0f} min")
        if amount > limit:
            reasons.append(f"{alarms.ABOVE_LIMIT}: {amount:g} U where at most {limit:.3g} U is plausible")
        # A dose that is an alarm by its size is not held against the genuine ones after it.
        counted = amount <= limit and not dose["copy"]
        if counted:
            reasons += self._excess(ledger, at)
        if self.habits.too_low(dose["glucose"], dose["eating"]):
            reasons.append(f"{alarms.LOW_GLUCOSE}: {amount:g} U at {dose['glucose']:.0f} mg/dL")
        ledger.enter(at, counted=counted, trusted=not reasons)
        return reasons

    def _excess(self, ledger: Ledger, at: int) -> list[str]:
        before, most = ledger.totals(at), self.habits.insulins[ledger.kinds[at]].totals
        totals = before + ledger.amounts[at]
        over = np.argwhere((totals > most) & (before > 1e-6))
        if not len(over):
            return []
        window, scope = over[0]
        ledger.distrust_recent(at)
        return [
            f"{alarms.ADDS_UP}: {totals[window, scope]:.4g} U in {WINDOWS[window]:.0f} h "
            f"where at most {most[window, scope]:.3g} U is plausible"
        ]
