"""Recursive Bayesian baselines: what each of many entities usually does, folded hour by hour. NumPy only.

Each hour is judged by the posterior of the hours before it, and then becomes part of the prior for the next.
Old hours fade, an entity's group stands in for the history that it lacks, and what was judged odd is not
learned. Entities, groups and values are integer codes from 0; rows must be sorted by hour.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

#: Hours that must have passed before anything is judged: one whole day of habits.
WARM_UP = 24
#: Hours after which an observation counts half.
HALF_LIFE = 14 * 24
#: How many of an entity's own hours its group's habits are worth.
BORROWED = 3.0
_LEAST_KNOWN = 12  # active hours, of the entity and its group together
_LEAST_CROWD = 5
_LEAST_SPREAD = 0.5  # of a logarithm: nothing is known better than to a factor of 1.6


class Amounts(NamedTuple):
    """For each row: whether it is odd, its distance in standard deviations, and what it was judged by."""

    odd: np.ndarray
    deviation: np.ndarray
    usual: np.ndarray
    most: np.ndarray
    hours: np.ndarray


def judge_amounts(
    hour: np.ndarray, entity: np.ndarray, group: np.ndarray, amount: np.ndarray, limit: float = 4.0
) -> Amounts:
    """Find hours in which an amount was far above its baseline. An entity has at most one row an hour.

    The logarithm of the amount is normal, with a normal-inverse-gamma prior from the group. A row is odd if
    it lies ``limit`` deviations above the predicted mean, and is thrice the most of any accepted hour.
    """
    x = np.log1p(amount.astype(float))
    own, pooled = np.zeros((3, _count(entity))), np.zeros((3, _count(group)))  # sums of 1, x and x²
    peak = np.zeros(_count(entity))
    result = Amounts(np.zeros(len(x), bool), *np.zeros((4, len(x))))
    for rows, fading, age in _hours(hour):
        own, pooled, peak = own * fading, pooled * fading, peak * fading
        who, kin = entity[rows], pooled[:, group[rows]]
        weight, total, squares = own[:, who] + kin * np.minimum(BORROWED / np.maximum(kin[0], 1e-9), 1)
        weight = np.maximum(weight, 1e-9)
        mean = total / weight
        variance = np.maximum(squares / weight - mean**2, _LEAST_SPREAD**2) * (1 + 1 / weight)
        deviation = (x[rows] - mean) / np.sqrt(variance)
        odd = (age >= WARM_UP) & (kin[0] >= _LEAST_KNOWN) & (deviation > limit) & (amount[rows] > 3 * peak[who])
        odd &= ~_shared_by_many(odd, group[rows])
        for column, values in zip(result, (odd, deviation, np.expm1(mean), peak[who], own[0, who]), strict=True):
            column[rows] = values
        learned = np.array([np.ones(len(who)), x[rows], x[rows] ** 2]) * ~odd
        own[:, who] += learned
        pooled += [np.bincount(group[rows], sums, pooled.shape[1]) for sums in learned]
        peak[who] = np.maximum(peak[who], amount[rows] * ~odd)
    return result


class Habits(NamedTuple):
    """For each row: whether it is odd, its chance, the entity's known hours, and who else has the value."""

    odd: np.ndarray
    chance: np.ndarray
    hours: np.ndarray
    others: np.ndarray


def judge_habits(
    hour: np.ndarray, entity: np.ndarray, group: np.ndarray, value: np.ndarray, limit: float = 0.05
) -> Habits:
    """Find values, such as ports or programs, that nobody would have expected. No two rows may be the same.

    A value is *news* if the entity has not used it, and under a tenth of its group has. Hours with news are
    beta-Bernoulli, with the group's rate as the prior, and news is odd where its chance was below ``limit``.
    An odd value stays odd until the group takes it up. Any other is forgotten after four half-lives unused.
    """
    pair = np.unique(entity.astype(np.int64) * _count(value) + value, return_inverse=True)[1]
    shared = np.unique(group.astype(np.int64) * _count(value) + value, return_inverse=True)[1]
    group_of = np.zeros(_count(entity), int)
    group_of[entity] = group
    used, learned_at = np.zeros(_count(pair), bool), np.full(_count(pair), -np.inf)
    users = np.zeros(_count(shared))
    own = np.zeros((2, _count(entity)))  # active hours, and those with news
    result = Habits(np.zeros(len(hour), bool), *np.zeros((3, len(hour))))
    for rows, fading, age in _hours(hour):
        own *= fading
        who, which = entity[rows], pair[rows]
        np.add.at(users, shared[rows][~used[which]], 1)
        others = users[shared[rows]] - 1
        members, hours, rate = (np.bincount(group_of, sums)[group[rows]] for sums in (own[0] > 0, *own))
        chance = (own[1, who] + BORROWED * (rate + 1) / (hours + 2)) / (own[0, who] + BORROWED)
        news = (age - learned_at[which] > 4 * HALF_LIFE) & (others <= members / 10)
        refused = used[which] & np.isinf(learned_at[which])
        odd = news & (refused | (age >= WARM_UP) & (hours >= _LEAST_KNOWN) & (chance < limit))
        for column, values in zip(result, (odd, chance, own[0, who], others), strict=True):
            column[rows] = values
        used[which] = True
        learned_at[which[~odd]] = age
        own[0, who] += 1
        own[1, who[news & ~odd]] += 1
    return result


def _shared_by_many(odd: np.ndarray, group: np.ndarray) -> np.ndarray:
    """What a quarter of a group does in the same hour, such as coming back on Monday, is a change of routine."""
    many = np.bincount(group, odd)
    return ((many >= _LEAST_CROWD) & (many >= np.bincount(group) / 4))[group]


def _count(codes: np.ndarray) -> int:
    return int(codes.max(initial=0)) + 1


def _hours(hour: np.ndarray) -> Iterator[tuple[slice, float, int]]:
    """The rows of each hour, how much the past fades before it, and the hours since the first.

    A gap counts as half a day at most: it is no history, and an old baseline should still serve.
    """
    hours, starts = np.unique(hour, return_index=True)
    gaps = np.diff(hours, prepend=hours[:1]).clip(max=12)
    for gap, age, start, end in zip(gaps, gaps.cumsum(), starts, [*starts[1:], len(hour)], strict=False):
        yield slice(start, end), 0.5 ** (gap / HALF_LIFE), age
