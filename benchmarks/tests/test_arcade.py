"""Arcade's own rules: what its text promises, and that the evidence reaches the Agent."""

from itertools import product
from statistics import fmean

import numpy as np
import pytest

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.authoring.traces import KEPT_BYTES, MAX_EPISODES
from evopolicygym_benchmarks.worlds import LEVELS, Dice
from evopolicygym_benchmarks.worlds.arcade import Arcade
from evopolicygym_benchmarks.worlds.arcade.expert import Catcher
from evopolicygym_benchmarks.worlds.arcade.screen import flight


def play(rules, believed):
    episode, policy = Arcade.environment(rules, Dice(0)), Catcher(believed)
    observation, rewards = episode.reset(), []
    for _ in range(200):
        step = episode.step(policy.act(observation))
        observation = step.observation
        rewards.append(step.reward)
        if step.terminated:
            break
    return episode, rewards


def test_the_traces_have_room_for_every_frame():
    benchmark = Arcade(task=0)
    frame = benchmark.make_environment(EpisodeSpec(0)).reset()
    assert len(frame.data) * (benchmark.spec.max_episode_steps + 1) * MAX_EPISODES <= KEPT_BYTES


@pytest.mark.parametrize("level", LEVELS)
def test_half_of_each_shape_is_good_so_that_blind_play_gains_nothing(level):
    for task in range(20):
        waves = Arcade.draw(Dice(task), level)["waves"]
        for shape in (shape for wave in waves for shape in wave["shapes"]):
            values = [range(2 if name in ("facing", "side", "lamp") else 4) for name in shape["traits"]]
            table = np.reshape(shape["worth"], [4] * len(values))
            assert fmean(table[traits] for traits in product(*values)) == 0


@pytest.mark.parametrize(
    ("wraps", "facing", "columns"),
    [(False, 0, [30, 32, 24, 22]), (True, 0, [30, 32, 7, 9]), (True, 1, [30, 28, 32, 30])],
)
def test_a_sprite_sways_meets_the_edge_and_jumps_in_the_fog(wraps, facing, columns):
    wave = {"shapes": [{"sway": [0, 2, 4, 6], "wraps": wraps}], "jumps": [0, 6]}
    path = flight(wave, {"shape": 0, "facing": facing, "colour": 1}, 30)
    assert path == list(zip([0, 10, 20, 30], columns, strict=True))


def test_rewards_come_in_blurred_lumps_whose_total_is_exact():
    rules = Arcade.draw(Dice(1), 2)
    episode, blurred = play(rules, rules)
    _, exact = play(rules | {"blur": 0}, rules)
    assert episode.wave == 5
    assert all(step % 40 == 0 for step, reward in enumerate(blurred, 1) if reward)
    assert blurred != exact
    assert sum(blurred) == sum(exact)


def test_bad_catches_bring_no_new_wave_and_end_at_the_floor():
    rules, believed = Arcade.draw(Dice(1), 1), Arcade.draw(Dice(1), 1)
    for shape in rules["waves"][0]["shapes"]:
        shape["worth"] = [-1] * 4
    episode, rewards = play(rules | {"payday": 1000}, believed)
    assert episode.wave == 0
    episode.purse.earned = -45
    last = episode.step(0)
    assert (last.terminated, sum(rewards) + last.reward) == (True, -40)
