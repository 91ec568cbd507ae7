"""The descriptions are true: what they say is written out here, and compared with the simulators."""

import math
import re
from collections import Counter
from contextlib import closing
from random import Random

import numpy as np
import pytest
from pytest import approx

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.catalog import load_benchmark
from evopolicygym_benchmarks import CORE16


def play(id, act, seed=1, steps=math.inf):
    """(observation before, Action, Step) for each step of an Episode."""
    environment = load_benchmark(id).make_environment(EpisodeSpec(seed))
    observation, played = environment.reset(), []
    while len(played) < steps and not (played and played[-1][2].done):
        action = act(observation)
        played.append((observation, action, step := environment.step(action)))
        observation = step.observation
    environment.close()
    return played


def stated(id, pattern):
    """The numbers in the task's own text, where the groups of `pattern` find them."""
    found = re.search(pattern, " ".join(load_benchmark(id).spec.description.split()))
    assert found, f"the text of {id} no longer has {pattern!r}"
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", " ".join(found.groups()))]


def simulator(id):
    return closing(load_benchmark(id).make_gymnasium(0).unwrapped)


def squares(values):
    return float(np.square(values).sum())


def walker(before, action, after):
    metres = after[2] / 0.12 * 0.02
    return 4.33 * metres - 5 * (abs(after[0]) - abs(before[0])) - 0.028 * sum(map(abs, action))


def parking(before, action, after):
    gap = np.abs(np.subtract(after["achieved_goal"], after["desired_goal"]))
    return -math.sqrt(gap @ [1, 0.3, 0, 0, 0.02, 0.02])


def fetch(before, action, after):
    block = after["observation"][3:6]
    assert after["observation"][6:9] == approx(np.subtract(block, after["observation"][:3]))
    return -float(math.dist(block, after["desired_goal"]) > 0.05)


def pusher(before, action, o):
    return -math.dist(o[17:20], o[20:]) - math.dist(o[14:17], o[17:20]) / 2 - 0.1 * squares(action)


# The reward's formula, and how far it may be off where it takes a velocity for a distance moved.
REWARDS = {
    "MountainCarContinuous-v0": (lambda _, a, o: -0.1 * squares(a), 1e-6),
    "BipedalWalker-v3": (walker, 0.02),
    "Reacher-v5": (lambda _, a, o: -math.hypot(*o[8:]) - squares(a), 1e-6),
    "HalfCheetah-v5": (lambda b, a, o: (b[8] + o[8]) / 2 - 0.1 * squares(a), 0.2),
    "Ant-v5": (lambda b, a, o: (b[13] + o[13]) / 2 + 1 - 0.5 * squares(a) - 0.0005 * squares(o[27:]), 0.2),
    "Pusher-v5": (pusher, 1e-6),
    "parking-v0": (parking, 1e-6),
    "FetchPush-v4": (fetch, 0),
}


@pytest.mark.parametrize("id", REWARDS)
def test_the_reward_follows_its_formula(id):
    (formula, tolerance), rng = REWARDS[id], Random(0)
    (size,) = load_benchmark(id).action_space.shape
    played = play(id, lambda _: [rng.uniform(-0.3, 0.3) for _ in range(size)], steps=30)
    errors = [abs(step.reward - formula(before, action, step.observation)) for before, action, step in played]
    assert np.mean(errors) <= tolerance


def test_mountain_car_moves_as_described():
    played = play("MountainCarContinuous-v0", lambda o: [math.copysign(1, o[1])])
    for (position, velocity), (force,), step in played[:30]:
        velocity += 0.0015 * force - 0.0025 * math.cos(3 * position)
        assert step.observation == approx([position + velocity, velocity], abs=1e-6)
    assert played[-1][2].metrics == {"success": True}


def test_acrobot_ends_above_the_line():
    *_, last = play("Acrobot-v1", lambda o: 2 * (o[5] > 0))[-1]
    cos_a, sin_a, cos_b, sin_b = last.observation[:4]
    assert -cos_a - (cos_a * cos_b - sin_a * sin_b) > 1
    assert (last.reward, last.metrics) == (0, {"success": True})


def test_ants_actions_start_with_the_fourth_leg():
    def speeds(action):
        return np.array(play("Ant-v5", lambda _: action, steps=1)[0][2].observation[19:27])

    hips = [
        np.argmax((speeds(np.eye(8)[entry].tolist()) - speeds([0] * 8))[::2]) + 1 for entry in (0, 2, 4, 6)
    ]
    assert hips == [4, 1, 2, 3]


def test_the_pushers_cylinder_starts_where_described():
    starts = np.array([play("Pusher-v5", lambda _: [0] * 7, seed, 1)[0][0][17:19] for seed in range(12)])
    assert (starts >= [0.25, -0.35]).all() and (starts <= [0.65, -0.05]).all()


def test_the_racing_car_is_where_described_and_steers_right():
    played = play("CarRacing-v3", lambda _: [1.0, 0.0, 0.0], steps=55)
    picture = np.asarray(played[-1][2].observation).astype(int)
    rows, columns = np.nonzero((picture[:84, :, 0] > 180) & (picture[:84, :, 1] < 30))
    assert (rows.mean(), columns.mean()) == approx((72, 48), abs=2)
    assert (np.abs(picture[62, :, 1] - 102) < 20).sum() == approx(21, abs=2)
    assert picture[88, 50:56, 1].min() > 200 and picture[88, 40:46].max() == 0


def test_the_race_track_has_the_stated_colours():
    picture = np.asarray(play("CarRacing-v3", lambda _: [0.0, 0.0, 0.0], steps=55)[-1][2].observation)
    commonest = Counter(map(tuple, picture[:84].reshape(-1, 3).tolist())).most_common(3)
    grass, road = np.array([colour for colour, _ in commonest[:2]]), commonest[2][0]
    assert stated("CarRacing-v3", r"Grass is green, (.*?)\.") == grass.ravel().tolist()
    assert stated("CarRacing-v3", r"Road is grey, near (.*?)\.") == approx(road, abs=3)


@pytest.mark.parametrize("id", [id for id in CORE16 if id.endswith(("-v4", "-v5"))])
def test_a_step_of_mujoco_lasts_as_stated(id):
    with simulator(id) as env:
        assert stated(id, r"A step is (\S+) s") == approx([env.dt])


@pytest.mark.parametrize(
    ("id", "pattern", "read"),
    [
        ("FetchPush-v4", r"height, near (\(.*?\))", lambda seen: seen["observation"][:3]),
        ("FetchPickAndPlace-v4", r"shut, near (\(.*?\))", lambda seen: seen["observation"][:3]),
        ("FetchPush-v4", r"rests at z = (\S+)", lambda seen: seen["achieved_goal"][2:]),
        ("Pusher-v5", r"The goal is at (\(.*?\))", lambda seen: seen[20:]),
        ("Pusher-v5", r"starts at z = (\S+)", lambda seen: seen[19:20]),
        ("roundabout-v0", r"You start at (\(.*?\))", lambda seen: 100 * np.asarray(seen)[0, 1:3]),
    ],
)
def test_things_start_where_stated(id, pattern, read):
    with closing(load_benchmark(id).make_environment(EpisodeSpec(1))) as environment:
        assert stated(id, pattern) == approx(read(environment.reset()), abs=0.006)


@pytest.mark.parametrize(
    ("id", "pattern"),
    [
        ("Ant-v5", r"in units of (\d+) N m"),
        ("Reacher-v5", r"in units of (\d+) N m"),
        ("HalfCheetah-v5", r".*?".join([r"; (\d+)\)"] * 6)),
    ],
)
def test_the_motors_are_as_strong_as_stated(id, pattern):
    with simulator(id) as env:
        assert (env.model.actuator_gear[:, 0] == stated(id, pattern)).all()


def test_minigrids_codes_are_as_stated():
    from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

    codes = OBJECT_TO_IDX | COLOR_TO_IDX | STATE_TO_IDX
    del codes["agent"]  # the player's own view never shows it
    for name, code in codes.items():
        assert stated("MiniGrid-FourRooms-v0", rf"(\d) {name}\b") == [code]


def test_minigrids_view_turns_with_the_player():
    def to_the_goal(observation):
        objects = np.asarray(observation["image"])[:, :, 0]
        for x, y in np.argwhere(objects == 8):
            return 2 if y < 6 else int(x > 3)
        return 0

    last = play("MiniGrid-Empty-5x5-v0", to_the_goal)[-1][2]
    assert (last.reward, last.metrics) == (approx(1 - 0.9 * 5 / 100), {"success": True})


@pytest.mark.parametrize(
    ("id", "size", "own_limit"),
    [("DoorKey-16x16-v0", 16, 2560), ("KeyCorridorS4R3-v0", 10, 480), ("ObstructedMaze-1Q-v1", 16, 720)],
)
def test_minigrids_sizes(id, size, own_limit):
    benchmark = load_benchmark(f"MiniGrid-{id}")
    env = benchmark.make_gymnasium(0).unwrapped
    assert (env.width, env.height, env.max_steps) == (size, size, own_limit)
    assert f"steps / {own_limit}`" in benchmark.spec.description


@pytest.mark.parametrize(("action", "level"), [(0, 1), (1, 1), (3, 2), (4, 0)])
def test_the_roundabouts_reward_and_start(action, level):
    ((before, _, step),) = play("roundabout-v0", lambda _: action, steps=1)
    assert np.asarray(before)[0] == approx([1, 0.02, 0.45, 0, -8 / 15])
    assert step.reward == approx((1 + 0.1 * level - 0.05 * (action == 0)) / 1.2)


def test_the_parking_car_turns_as_described():
    actions = iter([[1, 0], [0, 0.5]])
    (before, _, step) = play("parking-v0", lambda _: next(actions), steps=2)[1]
    first, second = (complex(*seen["observation"][4:]) for seen in (before, step.observation))
    slip = math.atan(math.tan(math.pi / 8) / 2)
    assert np.angle(second / first) == approx(0.2 * 1.0 * math.sin(slip) / 2.5)


def test_a_policy_written_from_the_description_picks_and_places():
    def act(observation):
        state, goal = np.array(observation["observation"]), np.array(observation["desired_goal"])
        to_block = state[6:9]
        if np.linalg.norm(to_block) > 0.015:
            above = [0, 0, 0.05] if np.linalg.norm(to_block[:2]) > 0.015 else 0
            return [*np.clip(15 * (to_block + above), -1, 1).tolist(), 1]
        holding = state[9] < 0.03
        return [*np.clip(10 * (goal - state[3:6]) * holding, -1, 1).tolist(), -1]

    assert all(play("FetchPickAndPlace-v4", act, seed)[-1][2].metrics["success"] for seed in range(3))
