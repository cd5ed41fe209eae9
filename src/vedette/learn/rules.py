"""LERAD: rules about which values go together, and the events that break them. NumPy and Polars only.

A rule says "if these columns have these values, that column has one of ``r`` known values", and held for
``n`` events. Breaking it scores ``t * n / r``, where ``t`` is the time since it was last broken.

Mahoney and Chan, "Learning Rules for Anomaly Detection of Hostile Network Traffic", ICDM 2003.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

#: A rule that met a new value in this last share of its history is not trusted.
VALIDATION = 0.1
_SAMPLE = 200


@dataclass(frozen=True)
class Rule:
    """Where ``columns`` held ``values``, ``target`` held one of ``allowed``, in ``n`` events.

    ``quiet`` is the number of events between the last new value and the end of training.
    """

    columns: tuple[int, ...]
    values: tuple[int, ...]
    target: int
    allowed: tuple[int, ...] = ()
    n: int = 0
    quiet: int = 0

    def applies(self, events: np.ndarray) -> np.ndarray:
        """The numbers of the events that meet the conditions."""
        return np.flatnonzero((events[:, list(self.columns)] == self.values).all(axis=1))

    def trained(self, events: np.ndarray) -> "Rule":
        """This rule with the values and counts of ``events``."""
        rows = self.applies(events)
        allowed, first = np.unique(events[rows, self.target], return_index=True)
        quiet = len(events) - 1 - int(rows[first].max())
        return Rule(self.columns, self.values, self.target, tuple(allowed.tolist()), len(rows), quiet)

    @property
    def strength(self) -> float:
        """``n / r``: one over the chance that the next event shows a new value."""
        return self.n / len(self.allowed)

    def broken(self, events: np.ndarray) -> np.ndarray:
        """The numbers of the events that break it."""
        rows = self.applies(events)
        return rows[~np.isin(events[rows, self.target], self.allowed)]


def learn_rules(events: np.ndarray, pairs: int, conditions: int, random: np.random.RandomState) -> list[Rule]:
    """Rules from attack-free ``events``, a matrix of integer codes in time order."""
    sample = events[random.choice(len(events), min(len(events), _SAMPLE), replace=False)]
    candidates = [rule.trained(sample) for rule in _suggested(sample, pairs, conditions, random)]
    rules = [rule.trained(events) for rule in _covering(candidates, sample)]
    return [rule for rule in rules if rule.quiet >= int(VALIDATION * len(events))]


def _suggested(sample: np.ndarray, pairs: int, conditions: int, random: np.random.RandomState) -> list[Rule]:
    """Where two events agree, one column may follow from some of the others."""
    rules: dict[Rule, None] = {}
    for one, other in sample[random.randint(len(sample), size=(pairs, 2))]:
        agreeing = random.permutation(np.flatnonzero(one == other))[: conditions + 1].tolist()
        for size in range(len(agreeing)):
            columns = sorted(agreeing[1 : size + 1])
            rules[Rule(tuple(columns), tuple(one[columns].tolist()), agreeing[0])] = None
    return list(rules)


def _covering(rules: list[Rule], sample: np.ndarray) -> list[Rule]:
    """Leave out each rule that predicts nothing that stronger ones do not."""
    predicted = np.zeros(sample.shape, bool)
    kept = []
    for rule in sorted(rules, key=lambda rule: (-rule.strength, len(rule.columns))):
        rows = rule.applies(sample)
        if not predicted[rows, rule.target].all():
            predicted[rows, rule.target] = True
            kept.append(rule)
    return kept


def total_scores(rules: Sequence[Rule], events: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of ``t * n / r`` for each event, with ``t`` counted in events.

    ``starts`` are the rows at which the clock returns to the end of training; the first is 0.
    """
    scores = np.zeros(len(events))
    for rule in rules:
        rows = rule.broken(events)
        start = starts[np.searchsorted(starts, rows, side="right") - 1]
        previous = np.concatenate([[-1], rows])[:-1]
        scores[rows] += rule.strength * (rows - np.where(previous >= start, previous, start - 1 - rule.quiet))
    return scores


def sentence(rule: Rule, names: Sequence[str], values: Sequence[Sequence[str]]) -> str:
    """A rule in words, given the name of each column and the text of each of its codes."""
    conditions = [f"{names[c]} {values[c][v]}" for c, v in zip(rule.columns, rule.values, strict=True)]
    where = f" with {' and '.join(conditions)}" if conditions else ""
    allowed = [values[rule.target][code] for code in rule.allowed]
    held = f"was {' or '.join(allowed)}" if len(allowed) <= 3 else f"took {len(allowed):,} values"
    return f"in {rule.n:,} events{where}, {names[rule.target]} {held}"


def breaches(sightings: pl.DataFrame, given: Sequence[str], target: str) -> pl.DataFrame:
    """Run every rule of one shape, ``given`` implies ``target``, learning as time passes.

    ``sightings`` has those columns, with the ``count`` of events and their ``start`` and ``end``. The first
    sight of each value is judged by the rule as the sightings that began earlier made it. The result has
    a row for each that broke a rule which passed validation: ``start``, ``end`` and ``count`` of the new
    value, ``n``, ``r``, ``t`` in seconds, and ``score``.
    """
    pair = [*given, target]
    start = pl.col("start")
    spans = (
        sightings.drop_nulls(pair)
        .group_by(*pair, "start")
        .agg(pl.col("count").sum().cast(pl.Int64), pl.col("end").max())
        .sort("start", *pair)
        .with_columns(n=(pl.col("count").cum_sum() - pl.col("count")).over(given))
    )
    firsts = spans.group_by(pair, maintain_order=True).agg(
        start.first(), pl.col("end").max(), pl.col("count").sum(), pl.col("n").first()
    )
    judged = firsts.with_columns(
        r=pl.int_range(pl.len()).over(given),
        t=start.diff().over(given).dt.total_seconds(),
        age=(start - start.first().over(given)).dt.total_seconds(),
    )
    return (
        judged.filter(pl.col("t") > VALIDATION * pl.col("age"))
        .with_columns(score=pl.col("t") * pl.col("n") / pl.col("r"))
        .drop("age")
    )
