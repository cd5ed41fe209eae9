"""Glucose readings in mg/dL, whatever unit they were written in. The unit is never guessed in doubt."""

import polars as pl

from vedette.model.errors import VedetteError

MG_DL, MMOL_L = "mg/dL", "mmol/L"
MG_DL_PER_MMOL_L = 18.016
#: Meters show 1.1 to 33.3 mmol/L, which is 20 to 600 mg/dL. Only between these two can a number be either.
_LEAST_MG_DL, _MOST_MMOL_L = 20, 34
#: Sensor faults put about this share of readings outside a meter's range.
_FAULTS = 0.02


def named_unit(text: pl.Series) -> pl.Series:
    """The unit that each header or cell mentions, or null."""
    lower = pl.col("text").cast(pl.String).str.to_lowercase()
    unit = pl.when(lower.str.contains("mmol")).then(pl.lit(MMOL_L))
    return text.to_frame("text").select(unit.when(lower.str.contains("mg")).then(pl.lit(MG_DL))).to_series()


def in_mg_dl(values: pl.Series, units: pl.Series, assumed: str | None, source: object) -> pl.Series:
    """``values`` in mg/dL. Where ``units`` is null, the unit is ``assumed``, or told by the values' size."""
    values = values.set((values <= 0).fill_null(False), None)
    unnamed = values.filter(units.is_null()).drop_nulls()
    if not unnamed.is_empty():
        units = units.fill_null(assumed or _evident_unit(unnamed, source))
    for unit in (MG_DL, MMOL_L):
        stated = values.filter(units == unit).drop_nulls()
        impossible = stated.filter(stated < _LEAST_MG_DL if unit == MG_DL else stated > _MOST_MMOL_L)
        if len(impossible) > len(stated) / 2:
            raise VedetteError(f"{source}: glucose is said to be in {unit}, but {impossible[0]:g} cannot be")
    value, molar = pl.col("value"), pl.col("unit") == MMOL_L
    converted = pl.when(~molar).then(value).when(value <= _MOST_MMOL_L).then(value * MG_DL_PER_MMOL_L)
    return pl.DataFrame({"value": values, "unit": units}).select(converted).to_series()


def _evident_unit(values: pl.Series, source: object) -> str:
    small, large = values.filter(values < _LEAST_MG_DL), values.filter(values > _MOST_MMOL_L)
    if len(small) > 0 and len(large) <= _FAULTS * len(small):
        return MMOL_L
    if len(large) > 0 and len(small) <= _FAULTS * len(large):
        return MG_DL
    if len(small) > 0:
        raise VedetteError(
            f"{source}: glucose mixes mmol/L ({small[0]:g}) and mg/dL ({large[0]:g}): add a glucose_unit column"
        )
    raise VedetteError(
        f"{source}: glucose of {values[0]:g} could be mg/dL or mmol/L: "
        "name the unit in the header or with --glucose-unit"
    )
