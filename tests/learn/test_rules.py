from datetime import datetime, timedelta

import numpy as np
import polars as pl

from vedette.learn.rules import Rule, breaches, learn_rules, total_scores


def test_the_score_is_the_sum_of_t_n_over_r():
    rules = [Rule((0,), (1,), 1, (5, 6), n=100, quiet=7), Rule((), (), 1, (5, 6, 7, 8), n=400, quiet=0)]
    events = np.array([[1, 5], [1, 7], [2, 7], [1, 9]])
    assert total_scores(rules, events, np.array([0])).tolist() == [0, 9 * 50, 0, 2 * 50 + 4 * 100]


def test_a_rule_that_still_meets_new_values_is_dropped():
    events = np.column_stack([np.zeros(300, int), np.arange(300) // 10])
    assert {rule.target for rule in learn_rules(events, 200, 3, np.random.RandomState(0))} == {0}


def sightings(addresses):
    times = [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in range(len(addresses))]
    return pl.DataFrame({"user": "ann", "address": addresses, "start": times, "end": times, "count": 10})


def test_a_breach_is_judged_by_what_came_before_it():
    found = breaches(sightings(["a", "b"] * 50 + ["c", "a", "c"]).reverse(), ["user"], "address")
    breach = found.filter(address="c").row(0, named=True)
    assert (breach["n"], breach["r"], breach["t"], breach["count"]) == (1000, 2, 99 * 3600, 20)
    assert breach["score"] == 99 * 3600 * 1000 / 2


def test_a_value_soon_after_another_new_one_breaks_no_trusted_rule():
    assert breaches(sightings(["a"] * 100 + ["b", "c"]), ["user"], "address")["address"].to_list() == ["b"]
