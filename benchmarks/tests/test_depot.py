"""Depot's own rules, on a depot whose numbers are set here."""

import pytest

from evopolicygym.authoring import InvalidAction
from evopolicygym_benchmarks.worlds import Dice
from evopolicygym_benchmarks.worlds.depot import Depot
from evopolicygym_benchmarks.worlds.depot.yard import Bay, Order, loaded, pleases

IDLE = [10] * 4
ONLY_BAY_0 = {"fork": ("size", [1, 2, 3]), "then": [("bay", [0])], "otherwise": []}
RULES = Depot.draw(Dice(0), 1) | {
    "paces": [[2] * 6] * 4,
    "families": [0, 0, 1, 1, 2, 2],
    "setups": [[0, 3, 1], [1, 0, 1], [1, 1, 0]],
    "stamina": [7] * 4,
    "margins": [[1.5] * 6] * 4,
    "demands": [[ONLY_BAY_0] * 4] * 3,
    "delays": [3] * 4,
}


def shift(order):
    """An Episode with this one order, and no new ones."""
    episode = Depot.environment(RULES, Dice(0))
    episode.trade = [0] * 4
    episode.slots[0] = order
    return episode


def test_loading_takes_its_units_the_set_up_and_the_wear():
    order = Order(size=2, goods=2, client=0, grade=0, deadline=99)
    bay = loaded(RULES, Bay(0), order, 0)
    assert bay.free_at == 2 * 2 + 3
    assert loaded(RULES, bay, order, 8).free_at == 8 + 2 * 3
    assert loaded(RULES, bay, order, 9).free_at == 9 + 2 * 2


def test_the_order_chooses_between_two_lists_of_conditions():
    demand = {"fork": ("size", [1]), "then": [("bay", [1])], "otherwise": [("bay's last goods", [4])]}
    rules = RULES | {"demands": [[demand]]}
    bays, orders = (Bay(1), Bay(0, goods=4)), [Order(size, 0, 0, 0, 9) for size in (1, 2)]
    assert [pleases(rules, bay, order, 0) for order in orders for bay in bays] == [True, False, False, True]


@pytest.mark.parametrize(
    ("action", "deadline", "reward", "grade"),
    [([0, 0, 10, 10], 4, 2 * 3 * 1.5, 2), ([0, 10, 10, 10], 3, -1.5, 0), ([10, 0, 10, 10], 4, -1.5, 0)],
    ids=["pleased", "late", "in the wrong bay"],
)
def test_only_a_pleased_client_pays_and_comes_back(action, deadline, reward, grade):
    episode = shift(Order(size=2, goods=0, client=3, grade=1, deadline=deadline))
    steps = [episode.step(action)] + [episode.step(IDLE) for _ in range(6)]
    assert [sum(step.observation["busy"]) for step in steps] == [1, 1, 1, 0, 0, 0, 0]
    assert [step.reward for step in steps] == [0, 0, 0, reward, 0, 0, 0]
    assert [step.observation["grade"][0] for step in steps] == [0] * 6 + [grade]


def test_an_order_that_is_due_leaves_at_no_cost():
    episode = shift(Order(size=2, goods=0, client=0, grade=0, deadline=2))
    steps = [episode.step(IDLE) for _ in range(2)]
    assert [(step.observation["size"][0], step.reward) for step in steps] == [(2, 0), (0, 0)]


@pytest.mark.parametrize("action", [[0, 0, 0, 11], [0, 0, 0, -1], [0.0] * 4, [True] * 4, [0] * 3])
def test_an_action_names_a_slot_for_each_bay(action):
    with pytest.raises(InvalidAction):
        shift(None).step(action)
