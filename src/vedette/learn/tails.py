"""Tail probabilities as Polars expressions, so that a hunt need not import SciPy."""

import polars as pl


def binomial_surprise(hits: pl.Expr, trials: pl.Expr, chance: pl.Expr | float) -> pl.Expr:
    """``-log10`` of Chernoff's bound on the probability of at least ``hits`` in ``trials``; 0 at or below chance."""
    share = (hits / trials).clip(1e-12, 1 - 1e-12)
    divergence = share * (share / chance).log10() + (1 - share) * ((1 - share) / (1 - chance)).log10()
    return pl.when(share > chance).then(trials * divergence).otherwise(0.0)
