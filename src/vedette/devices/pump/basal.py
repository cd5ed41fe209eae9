"""Temporary basal rates. A closed loop sets one every few minutes, so they are judged apart from the doses."""

import numpy as np
import polars as pl

from vedette.devices.pump.alarms import ABOVE_LIMIT, ADDS_UP, UNREADABLE
from vedette.devices.pump.habits import GROSS, OVER_TOTAL
from vedette.devices.pump.ledger import WINDOWS
from vedette.model.events import TIME

#: A rate is in units an hour, or else in per cent of the scheduled rate.
_UNITS = {"rate": "U/h", "percent": "%"}
#: The limit for a patient whose history has no higher percentage. Many pumps allow no more.
_USUAL_PERCENT = 200.0
_TOTALS = {f"{hours:.0f} h": hours for hours in WINDOWS}
_ALARMS = {
    "place": pl.UInt32(),
    "time": TIME,
    "dose": pl.Float64(),
    "limit": pl.Float64(),
    "alarm": pl.Boolean(),
    "reason": pl.String(),
}


def learn_basal(records: pl.DataFrame) -> dict[str, float]:
    """The limits of ``rate``, ``percent`` and the totals, as far as the history shows any. Gross rates are left out."""
    rates = _settings(records).drop_nulls("time")
    sound = {name: rates.filter(pl.col(name).fill_nan(0) > 0)[name].to_numpy() for name in _UNITS}
    largest = {
        name: values[values <= GROSS * np.quantile(values, 0.99, method="lower")].max()
        for name, values in sound.items()
        if len(values)
    }
    if "rate" in largest:
        totals = _with_totals(rates, largest["rate"])
        largest |= {name: totals[name].to_numpy().max() for name in _TOTALS}
    return {name: round(OVER_TOTAL * float(value), 3) for name, value in largest.items() if value > 0}


def basal_alarms(records: pl.DataFrame, limits: dict[str, float], largest_dose: float) -> pl.DataFrame:
    """The rates that are alarms, each with its ``place`` in ``records``. Their ``dose`` and ``limit`` are rates.

    Where the history has no rates, an hour may bring as much as the ``largest_dose``.
    """
    limits = {"rate": largest_dose} | limits | {"percent": max(limits.get("percent", 0), _USUAL_PERCENT)}
    rates = _settings(records)
    dated = _with_totals(rates.drop_nulls("time"), limits["rate"])
    rows = []
    for setting in pl.concat([dated, rates.filter(pl.col("time").is_null())], how="diagonal").iter_rows(named=True):
        name = "percent" if setting["rate"] is None else "rate"
        value, limit, unit = setting[name], limits[name], _UNITS[name]
        over = [total for total in _TOTALS if total in limits and (setting[total] or 0) > limits[total]]
        if setting["time"] is None or np.isnan(value):
            reason = f"{UNREADABLE}: a basal rate without a time or an amount"
        elif value > limit:
            reason = f"{ABOVE_LIMIT}: a basal rate of {value:g} {unit} where at most {limit:.3g} {unit} is plausible"
        elif over and setting["rate"]:
            total, most = setting[over[0]], limits[over[0]]
            reason = f"{ADDS_UP}: {total:.4g} U of basal in {over[0]} where at most {most:.3g} U is plausible"
        else:
            continue
        rows.append((setting["place"], setting["time"], value, limit, True, reason))
    return pl.DataFrame(rows, _ALARMS, orient="row").with_columns(pl.col("dose").fill_nan(None))


def is_basal() -> pl.Expr:
    return pl.col("rate").is_not_null() | pl.col("percent").is_not_null()


def _settings(records: pl.DataFrame) -> pl.DataFrame:
    return records.with_row_index("place").filter(is_basal()).sort("time", maintain_order=True)


def _with_totals(rates: pl.DataFrame, most: float) -> pl.DataFrame:
    """The insulin of each window up to a rate's end: its duration, or the next rate. Rates over ``most`` add none."""
    start = rates["time"].dt.epoch("ms").to_numpy() / 3.6e6
    following = np.r_[start[1:], np.inf][: len(start)]
    # Without a duration, a rate that nothing follows within a day is known to have run for no time at all.
    lasts = rates["minutes"].to_numpy() / 60
    lasts = np.where(np.isnan(lasts), np.where(following - start <= WINDOWS[-1], np.inf, 0), lasts)
    end = np.minimum(start + lasts, following)
    rate = rates["rate"].to_numpy()
    given = np.r_[0, np.cumsum(np.where(rate <= most, rate, 0) * (end - start))]
    moments, amounts = np.r_[0, np.c_[start, end].ravel()], np.r_[0, np.c_[given[:-1], given[1:]].ravel()]
    return rates.with_columns(
        pl.Series(name, given[1:] - np.interp(end - hours, moments, amounts)) for name, hours in _TOTALS.items()
    )
