"""Each dose with what was known around it: the latest glucose, the meal, and whether it is a replay."""

import numpy as np
import polars as pl

#: An older reading says little about the glucose now.
GLUCOSE_HOURS = 1.0
#: A meal belongs to a dose given up to 45 minutes after it, or 30 before.
MEAL_HOURS = (0.75, 0.5)


def doses_in_context(records: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """The doses of ``records``, in order. ``hours`` counts from 1970; ``clock`` is the local time of day."""
    local = pl.col("time").dt.convert_time_zone(timezone)
    records = records.with_columns(
        hours=pl.col("time").dt.epoch("ms") / 3.6e6, clock=local.dt.hour() + local.dt.minute() / 60
    )
    doses = records.drop_nulls("kind")
    hours = doses["hours"].to_numpy()
    dated = records.drop_nulls("hours").sort("hours", maintain_order=True)

    readings = dated.drop_nulls("glucose")
    latest = np.searchsorted(readings["hours"].to_numpy(), hours, "right")
    fresh = hours - np.r_[-np.inf, readings["hours"].to_numpy()][latest] <= GLUCOSE_HOURS
    glucose = np.where(fresh, np.r_[np.nan, readings["glucose"].to_numpy()][latest], np.nan)
    announced = fresh & np.r_[False, readings["before_meal"].fill_null(False).to_numpy()][latest]

    meals = dated.drop_nulls("carbs")
    eaten, meal_hours = np.r_[0, meals["carbs"].to_numpy().cumsum()], meals["hours"].to_numpy()
    carbs = (
        eaten[np.searchsorted(meal_hours, hours + MEAL_HOURS[1], "right")]
        - eaten[np.searchsorted(meal_hours, hours - MEAL_HOURS[0])]
    )
    return doses.select("time", "hours", "clock", "kind", "dose", "written", "id").with_columns(
        glucose=doses["glucose"].fill_null(pl.Series(glucose)),
        carbs=pl.Series(carbs),
        eating=pl.Series(announced | (carbs > 0)),
    )


def is_readable() -> pl.Expr:
    return pl.col("hours").is_not_null() & pl.col("dose").is_not_null()


def is_copy() -> pl.Expr:
    """Whether an earlier row has this dose's id, or its time, kind and amount."""
    same_id = pl.col("id").is_not_null() & ~pl.col("id").is_first_distinct()
    return same_id | ~pl.struct("hours", "kind", "dose").is_first_distinct()


def hours_since_same() -> pl.Expr:
    """The time since the last dose of this kind and amount, in a table sorted by time."""
    return pl.col("hours").diff().over("kind", "dose").fill_null(np.inf)
