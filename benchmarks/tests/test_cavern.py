"""Cavern's own rules: what its text promises, and that each hidden rule matters."""

import copy

import pytest

from evopolicygym_benchmarks.worlds import LEVELS, Dice
from evopolicygym_benchmarks.worlds.cavern import Cavern
from evopolicygym_benchmarks.worlds.cavern.cave import Glyph, moved, safe_moves
from evopolicygym_benchmarks.worlds.cavern.environment import Roamer, breaks, dig
from evopolicygym_benchmarks.worlds.cavern.expert import Explorer

NORTH, EAST, SOUTH, WEST, WAIT = range(5)


def descent(**around):
    """An Episode that stands on safe ground 1 with these glyphs around it, and no creature."""
    rules = Cavern.draw(Dice(0), 2)
    rules["grounds"][1]["burns"] = "never"
    episode = Cavern.environment(rules, Dice(1))
    episode.reset()
    episode.cell, episode.roamers = (5, 5), []
    episode.cave[5, 5] = 1
    for move, side in enumerate(("north", "east", "south", "west")):
        episode.cave[moved((5, 5), move)] = around.get(side, Glyph.ROCK)
    return episode


@pytest.mark.parametrize(
    ("shape", "runes", "right", "wrong"),
    [
        ("order", [2, 0, 1], [3, 2, 0, 1], [2, 0, 3, 1]),
        ("toggles", [0, 3], [3, 1, 0, 1], [3, 1, 0]),
        ("dials", [0, 0, 2], [2, 1, 0, 2, 0, 2, 2, 2], [0, 0, 1, 2]),
    ],
)
def test_a_seal_breaks_as_its_shape_says(shape, runes, right, wrong):
    seal = {"shape": shape, "runes": runes}
    assert breaks(seal, runes)
    assert breaks(seal, right)
    assert not breaks(seal, wrong)


@pytest.mark.parametrize(
    ("burns", "detail", "moves", "lost"),
    [
        ("always", 0, [EAST, WAIT, WEST], 1),
        ("along", 1, [EAST, WEST, NORTH, SOUTH], 2),
        ("beside", 1, [NORTH, SOUTH], 2),
        ("beside", 3, [NORTH, SOUTH], 0),
        ("pulse", 1, [EAST, WAIT, WEST], 0),
        ("pulse", 1, [WAIT, EAST], 1),
    ],
)
def test_ground_burns_as_its_rule_says(burns, detail, moves, lost):
    episode = descent(north=2, east=2)
    episode.rules["grounds"][2] = {"burns": burns, "detail": detail, "period": 2}
    assert [episode.step(move) for move in moves][-1].observation["health"] == 12 - lost


def test_a_seal_pays_once_and_only_open_stairs_hurt():
    episode = descent(north=Glyph.RUNE, east=Glyph.STAIRS + 1)
    episode.rules["floors"][0] |= {"seals": [{"shape": "order", "runes": [0]}] * 4, "stairs": [0] * 4}
    assert episode.step(EAST).observation["health"] == 12
    assert episode.step(NORTH).reward == 1
    episode.rules["creatures"][0]["does"] = "reseals"
    episode.roamers = [Roamer(0, (5, 5), 0)]
    assert episode.step(WAIT).observation["open"] == 0
    again = episode.step(NORTH)
    assert (again.reward, again.observation["open"]) == (0, 1)
    assert [episode.step(EAST).terminated for _ in range(2)] == [False, True]


@pytest.mark.parametrize("level", LEVELS)
def test_every_thing_stands_beside_ground_that_is_safe_to_reach_and_to_leave(level):
    for task in range(10):
        rules = Cavern.draw(Dice(task), level)
        for floor in range(1, len(rules["floors"]) + 1):
            cave, reachable = dig(rules, floor, Dice(task, floor))
            steps = {(cell, target) for cell in reachable for _, target in safe_moves(rules, cave, cell)}
            assert steps == {(target, cell) for cell, target in steps}
            things = {cell for cell, glyph in cave.items() if glyph >= Glyph.RUNE}
            assert 10 <= len(things) <= 13
            assert things <= {moved(cell, move) for cell in reachable for move in range(4)}


@pytest.mark.parametrize("known", [3, 7])
def test_the_descent_ends_at_the_first_riddle_that_is_not_known(known):
    rules = Cavern.draw(Dice(3), 2)
    believed = copy.deepcopy(rules)
    for floor in believed["floors"][known:]:
        floor["stairs"] = [(stairs + 1) % 4 for stairs in floor["stairs"]]
    episode, policy = Cavern.environment(rules, Dice(0)), Explorer(believed)
    step = episode.step(policy.act(episode.reset()))
    while not step.terminated:
        step = episode.step(policy.act(step.observation))
    assert step.observation["floor"] == min(known + 1, 7)
    assert step.metrics == {"success": known == 7}
