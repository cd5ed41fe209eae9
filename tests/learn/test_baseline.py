import numpy as np

from vedette.learn.baseline import judge_amounts, judge_habits


def grid(hours, entities):
    hour, entity = np.divmod(np.arange(hours * entities), entities)
    return hour, entity, np.zeros_like(entity)


def amounts(count):
    return np.random.default_rng(0).lognormal(10, 0.5, count)


def test_a_lasting_attack_is_not_learned_as_normal():
    hour, entity, group = grid(400, 3)
    attack = (entity == 0) & (hour >= 100)
    assert (judge_amounts(hour, entity, group, amounts(1200) * np.where(attack, 200, 1)).odd == attack).all()


def test_slow_growth_is_followed():
    hour, entity, group = grid(3000, 1)
    assert not judge_amounts(hour, entity, group, amounts(3000) * 100 ** (hour / 3000)).odd.any()


def test_a_newcomer_is_judged_by_its_group():
    hour, entity, group = grid(50, 5)
    entity[-2:] = 5, 6
    amount = amounts(250)
    amount[-1] *= 500
    assert np.flatnonzero(judge_amounts(hour, entity, group, amount).odd).tolist() == [249]


def test_nothing_is_claimed_on_the_first_day():
    hour, entity, group = grid(20, 50)
    assert not judge_amounts(hour, entity, group, np.where(hour == 19, 1e12, 1)).odd.any()
    assert not judge_habits(hour, entity, group, np.arange(1000) == 999).odd.any()


def test_a_new_value_is_odd_unless_the_group_has_it():
    hour, entity, group = grid(60, 30)
    value = np.where(entity >= 15, 1, 0)
    value[(entity == 0) & (hour >= 50)] = 2
    value[(entity == 1) & (hour >= 50)] = 1
    assert (judge_habits(hour, entity, group, value).odd == (value == 2)).all()


def test_an_entity_that_always_does_new_things_is_left_alone():
    hour, entity, group = grid(100, 10)
    assert not judge_habits(hour, entity, group, np.where(entity == 0, hour + 1, 0)).odd.any()


def test_no_rows():
    nothing = np.array([], int)
    assert judge_amounts(*[nothing] * 4).odd.size == judge_habits(*[nothing] * 4).odd.size == 0
