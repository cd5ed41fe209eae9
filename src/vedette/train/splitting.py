"""Holding out rows for an honest measure, where there is only one table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from vedette.model.errors import VedetteError
from vedette.train import columns
from vedette.train.inputs import Table, read_rows
from vedette.train.order import Order


def split(
    tables: Table | Sequence[Table], hold_out: float, label: str | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows to train on, and the share ``hold_out`` to evaluate on. Logs need the name of their ``label``.

    The latest rows are held out. Without times the choice is random, but all copies of a row stay together.
    """
    if not 0 < hold_out < 1:
        raise VedetteError(f"--hold-out must be a share between 0 and 1, not {hold_out}")
    table, _ = read_rows(tables, label)
    left_out = columns.left_out(table, None)
    order = Order(columns.time_column(left_out))
    if order.times(table) is not None:
        table, kept = table[order.rows(table)], round(table.height * (1 - hold_out))
        return table[:kept], table[kept:]
    content = table.drop(left_out) if len(left_out) < table.width else table
    copies = content.select(copy=pl.struct(pl.all())).with_row_index()
    original = copies.select(pl.min("index").over("copy")).to_series().to_numpy()
    held = (np.random.RandomState(0).uniform(size=table.height) < hold_out)[original]
    return table.filter(~held), table.filter(held)
