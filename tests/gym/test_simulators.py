"""Environments as people write them."""

import io
import math
import random
import sys
import types

import gymnasium
import numpy as np
import pytest
from gym_toys import Plain, play, returns, varied
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from gymnasium.wrappers import TimeLimit, TransformReward

from evopolicygym import evaluate
from evopolicygym.authoring import EpisodeSpec, check_benchmark, open_environment, quick_check
from evopolicygym.errors import BenchmarkError, ConfigError, EvaluationError
from evopolicygym.gym import GymBenchmark
from evopolicygym.starter import starter_program

GOALS = Box(0, 1, ())
DRAWS = {
    "random": lambda self, _: random.random(),
    "numpy": lambda self, _: np.random.normal(),
    "a space": lambda self, _: float(self.observation_space.sample()[0]),
    "a space of its own": lambda self, _: float(self.goals.sample()),
    "a generator that reset() forgot": lambda self, _: self.np_random.random(),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_unseeded_draws_repeat_and_leave_the_callers_generators_alone(draw):
    def callers_next_draws(meanwhile):
        random.seed(1)
        np.random.seed(1)
        np.random.normal()  # which keeps a second draw in hand
        return meanwhile(), (random.random(), np.random.normal(), np.random.normal())

    benchmark = varied(pay=draw, goals=GOALS)
    first, after = callers_next_draws(lambda: returns(benchmark, episodes=2))
    assert after == callers_next_draws(list)[1]
    assert returns(benchmark, episodes=2) == first and first[0] != first[1]
    assert quick_check(benchmark).passed


def test_check_agrees_with_the_host_on_global_generators():
    assert check_benchmark(varied(pay=lambda self, _: random.random() + np.random.random())).passed


def test_torchs_generator_is_seeded_though_the_environment_loads_it(monkeypatch):
    class Generator(random.Random):  # torch's names; it is too large a package for these tests
        manual_seed, get_state, set_state = random.Random.seed, random.Random.getstate, random.Random.setstate

    torch = types.SimpleNamespace(default_generator=Generator())

    def make(episode):
        monkeypatch.setitem(sys.modules, "torch", torch)
        return types.SimpleNamespace(drawn=torch.default_generator.random(), close=list)

    def drawn(seed):
        with open_environment(make, EpisodeSpec(seed)) as environment:
            return environment.drawn

    assert drawn(1) == drawn(1) != drawn(2)


def test_a_space_that_its_author_seeded_keeps_that_seed():
    def build(self):
        self.goals = Box(0, 1, (), seed=3)

    benchmark = varied({"max_episode_steps": 1}, __init__=build, pay=DRAWS["a space of its own"])
    assert returns(benchmark) == [float(Box(0, 1, (), seed=3).sample())]


def first_step(benchmark):
    with open_environment(benchmark.make_environment, EpisodeSpec(0)) as environment:
        environment.reset()
        return environment.step(0)


def seeing(space, later):
    return varied(observation_space=space, see=lambda self: later if self.t else space.sample())


@pytest.mark.parametrize("shape", [(2,), (100,), (2, 2)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinity_inside_the_space_arrives_as_the_largest_value(shape, dtype):
    reading = np.ones(shape, dtype)
    reading.flat[:2] = np.inf, -np.inf
    benchmark = seeing(Box(-np.inf, np.inf, shape, dtype), reading)
    seen = np.asarray(first_step(benchmark).observation).ravel()
    assert seen.tolist() == [np.finfo(dtype).max, np.finfo(dtype).min, *[1] * (reading.size - 2)]
    assert "largest finite value" in benchmark.spec.metadata["values"]


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Box(0, 9, (2,)), [1, np.inf], "the observation[1] is inf, outside the bounds"),
        (Box(0, np.inf, (2,)), [1, -np.inf], "the observation[1] is -inf, outside the bounds"),
        (Dict(a=Box(0, 9, (1, 2))), {"a": [[0, np.nan]]}, "the observation['a'][0][1] is nan"),
        (Box(0, 255, (1, 2), np.uint8), [[0, 0.9]], "[0][1] is 0.9, which its space's dtype, uint8,"),
        (Box(0, 255, (1, 1), np.uint8), [[300]], "is 300, which its space's dtype, uint8,"),
        (Box(0, 9, (1,), np.int32), [-1.5], "is -1.5, which its space's dtype, int32,"),
        (Box(0, 9, (2,)), np.zeros(3, np.float32), "has the shape (3,), but its space declares"),
        (Box(0, 9, (2, 2)), np.zeros(4, np.float32), "has the shape (4,)"),
        (Box(0, 9, (2,)), [1, None], "is [1, None], but its space declares float32 numbers"),
        (Box(0, 9, (2,)), [1, [2]], "is [1, [2]]"),
        (Discrete(3), np.array([1, 2]), "is array([1, 2]), but its space declares one integer"),
        (Discrete(3), 0.7, "is 0.7, but its space declares one integer"),
        (Tuple([Discrete(3)]), (1, 2), "a tuple of length 1"),
        (Dict(a=Discrete(3)), {"b": 1}, "is {'b': 1}, but its space declares a dict with the keys ['a']"),
    ],
)
def test_an_observation_unlike_its_space_is_named(space, observation, message):
    with pytest.raises(BenchmarkError) as fault:
        first_step(seeing(space, observation))
    assert message in str(fault.value)


def test_whole_floats_serve_as_integers():
    assert first_step(seeing(Discrete(3), np.float32(2))).observation == 2
    assert first_step(seeing(Box(0, 255, (1, 1), np.uint8), [[255.0]])).observation.data == b"\xff"


# Compiled here, as pytest would give this assert a message.
exec("def insisting(self, action):\n    assert action == 7", BARE := {})


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"pay": lambda *_: np.ones(2)}, "the reward must be one number, not array([1., 1.])"),
        ({"pay": lambda *_: None}, "the reward must be one number, not None"),
        ({"pay": BARE["insisting"]}, "in insisting() at"),
        ({"step": lambda self, _: (self.see(), 0, np.ones(2), False, {})}, "must each be one bool"),
    ],
)
def test_a_fault_names_its_value_or_its_line(members, message):
    with pytest.raises(EvaluationError) as fault:
        play(varied(**members), "0")
    assert message in str(fault.value)


def test_a_mask_becomes_the_legal_actions():
    taxi, plain = GymBenchmark("Taxi-v4", action_mask=True), gymnasium.make("Taxi-v4")
    state, info = plain.reset(seed=5)
    legal = np.flatnonzero(info["action_mask"]).tolist()
    assert taxi.spec.action_space["legal"] == "legal_actions"
    assert taxi.make_environment(EpisodeSpec(5)).reset() == {"observation": state, "legal_actions": legal}
    assert evaluate(starter_program(taxi.spec), taxi).feedback.score >= -200  # no illegal move, at -10


def test_a_mask_may_come_from_a_method_and_must_come():
    masked = varied({"action_mask": True}, action_masks=lambda self: [False, True])
    assert first_step(masked).observation["legal_actions"] == [1]
    with pytest.raises(BenchmarkError, match="action_mask needs"):
        varied({"action_mask": True})
    with pytest.raises(ConfigError, match="needs Discrete Actions"):
        GymBenchmark("Pendulum-v1", action_mask=True)


@pytest.mark.parametrize("id", ["Taxi-v4", "CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_the_text_promises_no_info_and_no_ndarray(id):
    text = GymBenchmark(id).spec.description
    assert not [word for word in ("ndarray", "`info", "action_mask") if word in text]
    assert "## Action Space" in text and ("The action is an int" in text) == (id != "Pendulum-v1")


def test_named_numbers_of_info_reach_feedback():
    def tell(self):
        return {"energy": np.float32(self.t), "secret": 9} | ({"bump": True} if self.t == 2 else {})

    feedback = play(varied({"info_keys": "energy, bump"}, tell=tell), "0").feedback
    figures = {"energy": {"sum": [10], "last": [4]}, "bump": {"sum": [1], "last": [1]}}
    assert feedback.content["info"] == figures
    trace = np.load(io.BytesIO(feedback.artifacts[0].content))
    np.testing.assert_equal(trace["info.bump"], [math.nan, 1, math.nan, math.nan])
    assert "info.secret" not in trace


class Wearing(Plain):
    uses = 0

    def pay(self, action):
        self.uses += 1
        return self.uses


BUILT = TimeLimit(TransformReward(Wearing(), lambda reward: -reward), 2)


@pytest.mark.parametrize(
    "source", [lambda: TimeLimit(TransformReward(Wearing(), lambda r: -r), 2), lambda: BUILT, BUILT]
)
def test_a_wrapped_environment_is_a_benchmark_and_fresh_each_time(source):
    benchmark = GymBenchmark(source)
    assert (benchmark.spec.id, benchmark.spec.max_episode_steps) == ("Wearing", 2)
    assert returns(benchmark, episodes=2) == [-3, -3]


def test_a_function_takes_arguments_and_draws():
    def heavy(g):
        return TransformReward(gymnasium.make("Pendulum-v1", g=g), abs)

    benchmark = GymBenchmark(heavy, g=20.0)
    assert (benchmark.spec.id, dict(benchmark.spec.environment_parameters)) == ("heavy", {"g": 20})
    assert "TransformReward" in benchmark.spec.description
    with open_environment(benchmark.make_rendered_environment, EpisodeSpec(0)) as drawn:
        drawn.reset()
        assert drawn.render().shape == (500, 500, 3)


@pytest.mark.parametrize(
    ("id", "options", "target", "score_range"),
    [
        ("CartPole-v1", {}, 475, (0, 500)),
        ("CartPole-v1", {"target": 9, "max_episode_steps": 10, "failure_score": -1}, 9, (-1, 10)),
        ("CartPole-v1", {"sutton_barto_reward": True}, 475, (-math.inf, math.inf)),
        ("Acrobot-v1", {}, -100, (-501, 0)),
        ("Pendulum-v1", {}, None, (-3257, 0)),
        ("Blackjack-v1", {"natural": True, "sab": False}, None, (-2, 1.5)),
        ("Taxi-v4", {"score_range": (-3000, 20)}, 8, (-3000, 20)),
    ],
)
def test_the_target_and_the_range_stay_out_of_the_spec(id, options, target, score_range):
    benchmark = GymBenchmark(id, **options)
    assert (benchmark.target, benchmark.score_range) == (target, score_range)
    assert not {"target", "score_range"} & {*benchmark.spec.metadata, *benchmark.spec.environment_parameters}


def test_an_environments_own_target_is_its_own():
    benchmark = varied({"target": 3}, __init__=lambda self, target: None)
    assert (benchmark.target, dict(benchmark.spec.environment_parameters)["target"]) == (None, 3)
