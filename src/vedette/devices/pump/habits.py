"""What a history says is normal for one patient. All of it is derived anew from the stored doses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from vedette.devices.pump.context import hours_since_same
from vedette.devices.pump.ledger import FEWEST_ANALOGUES, OTHER_KIND, Ledger
from vedette.devices.pump.predictors import Analogues, fit_predictor

#: A dose may be this many times the prediction, or this many times its analogues' upper decile.
OVER_PREDICTION, OVER_UPPER = 1.65, 1.15
#: For a patient whose doses vary more, limits widen until they cover this share of the history.
COVERED = 0.99
#: No limit grows past this many times the largest dose in the history, however slowly doses creep up.
CEILING = 2.0
#: An amount in the history is not learned if it is this many times a high percentile of its kind.
GROSS = 2.5
#: A total may be this many times the largest in the history.
OVER_TOTAL = 1.5
#: Hypoglycaemia begins at 70 mg/dL and is serious below 54 (international consensus). At the last,
#: no habit or meal excuses a dose.
LOW, SERIOUS, SEVERE = 70.0, 54.0, 40.0
#: With a meal, a dose may come at this much less than the lowest glucose that the patient has dosed at.
_MEAL_ALLOWANCE = 10.0
#: The same dose again within this time is a replay, unless more than a small share of the history is so.
REPEAT_HOURS, _REPEAT_SHARE = 0.25, 0.01


@dataclass(frozen=True)
class Insulin:
    """One kind of insulin: its predictor, its largest dose, and its largest totals (as ``Ledger.totals``)."""

    predictor: Any
    largest: float
    totals: np.ndarray

    def plausible(self, mean: Any, upper: Any, features: np.ndarray) -> np.ndarray:
        """The largest plausible dose for each row of ``features``, with its analogues' statistics."""
        usual = np.maximum(OVER_PREDICTION * np.exp(mean), OVER_UPPER * np.exp(upper))
        return usual * np.exp(self.predictor.predict(features))


@dataclass(frozen=True)
class Habits:
    insulins: dict[str, Insulin]
    lowest_glucose: float
    repeats_doses: bool
    slack: float

    def limit(self, kind: str, like: Analogues) -> float:
        insulin = self.insulins[kind]
        limit = self.slack * insulin.plausible(like.mean, like.upper, like.features[None])[0]
        return round(float(min(limit, CEILING * insulin.largest)), 3)

    def too_low(self, glucose: float, eating: bool) -> bool:
        """Whether a dose at this glucose is dangerous, or lower than this patient ever took one."""
        if not eating:
            return glucose < max(SERIOUS, self.lowest_glucose)
        return glucose <= SEVERE or glucose < self.lowest_glucose - _MEAL_ALLOWANCE


def known_kinds(history: pl.DataFrame) -> list[str]:
    return history.group_by("kind").len().filter(pl.col("len") >= FEWEST_ANALOGUES)["kind"].sort().to_list()


def walk(history: pl.DataFrame) -> pl.DataFrame:
    """For each dose of a history, its analogues among the doses before it, and the totals that it made."""
    ledger = Ledger(history, known_kinds(history))
    rows = []
    for at, dose in enumerate(ledger.amounts):
        like = ledger.compare(at)
        statistics = (like.mean, like.upper, like.features.tolist()) if like else (None, None, None)
        rows.append((ledger.kinds[at], dose, *statistics, (ledger.totals(at) + dose).tolist()))
        ledger.enter(at, counted=True, trusted=True)
    schema = {
        "kind": pl.String(),
        "dose": pl.Float64(),
        "mean": pl.Float64(),
        "upper": pl.Float64(),
        "features": pl.Array(pl.Float64, 4),
        "totals": pl.Array(pl.Float64, (2, 2)),
    }
    return pl.DataFrame(rows, schema, orient="row").with_columns(error=pl.col("dose").log() - pl.col("mean"))


def learn_habits(history: pl.DataFrame, predictor: str) -> Habits:
    """``history`` holds sound doses in order of time."""
    walked = walk(history)
    overall = walked["totals"].to_numpy().max(axis=0)

    def insulin(doses: pl.DataFrame, examples: pl.DataFrame) -> Insulin:
        fitted = fit_predictor(predictor, examples["features"].to_numpy(), examples["error"].to_numpy())
        totals = np.column_stack([overall[:, 0], doses["totals"].to_numpy().max(axis=0)[:, 1]])
        return Insulin(fitted, doses["dose"].to_numpy().max(), OVER_TOTAL * totals)

    insulins = {OTHER_KIND: insulin(walked, walked.clear())}
    needed = []
    for kind in known_kinds(history):
        doses = walked.filter(kind=kind)
        examples = doses.drop_nulls("error")
        insulins[kind] = insulin(doses, examples)
        if examples.height:
            limits = insulins[kind].plausible(*(examples[n].to_numpy() for n in ("mean", "upper", "features")))
            needed += list(examples["dose"].to_numpy() / limits)
    slack = max(1.0, float(np.quantile(needed or [1], COVERED)))
    lowest, repeats = history.select(
        pl.col("glucose").fill_nan(LOW).clip(upper_bound=LOW).min(), (hours_since_same() < REPEAT_HOURS).mean()
    ).row(0)
    return Habits(insulins, lowest, repeats > _REPEAT_SHARE, slack)
