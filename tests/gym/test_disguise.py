"""A disguise hides which task it is, and changes nothing else."""

import io
import math
import re

import numpy as np
import pytest
from gym_toys import play, varied
from gymnasium.spaces import Box, Dict, Discrete

from evopolicygym import evaluate
from evopolicygym.authoring import EpisodeSpec, check_benchmark
from evopolicygym.catalog import load_benchmark
from evopolicygym.errors import ConfigError
from evopolicygym.gym import GymBenchmark
from evopolicygym.starter import starter_program

NUMBER = 123456789


def trace(benchmark, action):
    return np.load(io.BytesIO(play(benchmark, action).feedback.artifacts[0].content))


def test_the_episode_is_the_plain_one_with_its_entries_mixed():
    disguised = GymBenchmark("Pendulum-v1", disguise=7)
    (bound,) = disguised.spec.action_space["high"]
    hidden = trace(disguised, f"[{bound / 2}]")
    plains = (trace(GymBenchmark("Pendulum-v1"), torque) for torque in ("[1.0]", "[-1.0]"))
    (plain,) = (one for one in plains if np.array_equal(one["rewards"], hidden["rewards"]))
    mixing = np.linalg.lstsq(plain["observations"], hidden["observations"])[0].round(9)
    # Fixed values: a stored Run needs the same disguise on every machine and in every release.
    assert (bound, mixing.tolist()) == (2.125, [[0, 0, -0.484375], [-1.875, 0, 0], [0, 0.59375, 0]])


def test_discrete_values_are_renumbered():
    plain = trace(GymBenchmark("CliffWalking-v1", max_episode_steps=3), "0")
    disguised = GymBenchmark("CliffWalking-v1", max_episode_steps=3, disguise=7)
    firsts = [disguised.make_environment(EpisodeSpec(0)) for _ in range(4)]
    assert {environment.reset() for environment in firsts} != {plain["observations"][0]}
    rewards = [environment.step(action).reward for action, environment in enumerate(firsts)]
    assert sorted(rewards) == [-100, -1, -1, -1] and rewards.index(-100) != 1


def test_the_bounds_of_an_action_lead_to_the_tasks_own():
    taken = []
    space = Box(np.float32([0.1, 3, -np.inf, -np.inf]), np.float32([0.7, np.inf, -2, np.inf]))
    benchmark = varied({"disguise": 1}, action_space=space, pay=lambda _, action: taken.append(action) or 0)
    environment = benchmark.make_environment(EpisodeSpec(0))
    environment.reset()
    for bound in (benchmark.action_space.low, benchmark.action_space.high):
        environment.step(bound.clip(-1e300, 1e300).tolist())
    assert all(map(space.contains, taken))
    assert np.min(taken, axis=0)[:2].tolist() == space.low[:2].tolist()
    assert np.max(taken, axis=0)[[0, 2]].tolist() == space.high[[0, 2]].tolist()


def test_nothing_names_the_task_or_the_number():
    options = {"g": 9.5, "contact_sheet": 1, "success": "It is upright.", "info_keys": "upright"}
    benchmark = load_benchmark("Pendulum-v1", {"disguise": NUMBER, **options})
    feedback = evaluate(starter_program(benchmark.spec), benchmark).feedback
    told = repr((benchmark.spec, feedback.content))
    assert not re.findall(rf"(?i)pendulum|torque|upright|{NUMBER}|-3257|'g'|pictures", told)
    assert [artifact.name for artifact in feedback.artifacts] == ["traces/0000.npz"]
    assert benchmark.spec.observation_space["high"] == [None] * 3
    assert benchmark.private_options == {"disguise": NUMBER}
    assert benchmark.label == "Pendulum-v1, g=9.5, disguised"


def test_the_scale_is_that_of_the_plain_task():
    plain, disguised = GymBenchmark("Acrobot-v1"), GymBenchmark("Acrobot-v1", disguise=0)
    assert (disguised.target, disguised.score_range) == (plain.target, plain.score_range)
    assert play(disguised, "1 / 0").feedback.score == -501
    assert disguised.spec.metadata["reward_threshold"] is None
    assert (plain.private_options, plain.label) == ({}, "Acrobot-v1")


def test_a_secret_number_is_drawn_and_rebuilds_the_task():
    one, other = (GymBenchmark("CartPole-v1", disguise=True) for _ in range(2))
    again = GymBenchmark("CartPole-v1", **one.private_options)
    first = [benchmark.make_environment(EpisodeSpec(0)).reset() for benchmark in (one, again, other)]
    assert first[0] == first[1] != first[2]


def test_a_dict_loses_its_keys():
    space = Dict(goal=Box(0, 1, (2,)), gear=Discrete(3))
    benchmark = varied({"disguise": 1}, observation_space=space, see=lambda self: space.sample())
    assert benchmark.spec.observation_space["shape"] == [5]
    assert all(map(math.isfinite, benchmark.make_environment(EpisodeSpec(0)).reset()))


def test_a_mask_follows_the_disguise():
    taxi = GymBenchmark("Taxi-v4", disguise=3, action_mask=True)
    assert evaluate(starter_program(taxi.spec), taxi).feedback.score >= -200  # no illegal move, at -10


def test_a_disguised_task_passes_its_check():
    assert check_benchmark(GymBenchmark("CartPole-v1", disguise=5)).passed


def test_what_cannot_be_disguised_is_refused():
    with pytest.raises(ConfigError, match="cannot be disguised"):
        varied({"disguise": 1}, observation_space=Box(0, 255, (8, 8, 3), np.uint8))
    with pytest.raises(ConfigError, match="must be an integer") as refusal:
        GymBenchmark("CartPole-v1", disguise=str(NUMBER))
    assert str(NUMBER) not in str(refusal.value)
