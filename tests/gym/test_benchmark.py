"""`GymBenchmark` on real environments, and on one that nobody described."""

import io
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gym_toys import play, varied
from gymnasium.envs.registration import EnvSpec

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.errors import BenchmarkError, ConfigError, EvaluationError
from evopolicygym.gym import GymBenchmark


class Toll(gymnasium.Env):
    """Every step costs."""

    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, cost=1.0, seen=0.0):
        self.cost, self.seen = cost, seen

    def reset(self, *, seed=None, options=None):
        np.random.RandomState(seed)  # as many environments do; it takes only 32 bits
        return np.zeros(1), {}

    def step(self, action):
        return [self.seen], np.float32(-self.cost), np.False_, False, {"is_success": action}


TOLL = EnvSpec("Toll-v0", Toll)


@pytest.mark.parametrize(("id", "action"), [("CartPole-v1", 1), ("Pendulum-v1", [2.0]), ("Taxi-v4", 4)])
def test_scores_and_traces_are_those_of_plain_gymnasium(id, action):
    if id not in gymnasium.registry:
        pytest.skip(f"this Gymnasium has no {id}")
    benchmark = GymBenchmark(id)
    feedback = play(benchmark, action, episodes=2).feedback
    for position, episode in enumerate(benchmark.episodes("validation", seed=0, count=2)):
        env = gymnasium.make(id)
        observations, rewards, ends = [env.reset(seed=episode.environment_seed)[0]], [], ()
        while not any(ends):
            observation, reward, *ends, _ = env.step(np.float32(action) if id == "Pendulum-v1" else action)
            observations.append(observation)
            rewards.append(float(reward))
        trace = np.load(io.BytesIO(feedback.artifacts[position].content))
        assert np.array_equal(trace["observations"], observations)
        assert trace["actions"].tolist() == [action] * len(rewards)
        assert trace["rewards"].tolist() == rewards
        assert feedback.content["scores"][position] == pytest.approx(sum(rewards))


@pytest.mark.parametrize("cost", [1e-3, 1e7])
def test_crashing_never_pays_at_an_unknown_scale(cost):
    benchmark = GymBenchmark(TOLL, cost=cost, max_episode_steps=20)
    legal, early, late = (play(benchmark, a).feedback.score for a in ("0", "1 / 0", "2 * (self.steps == 20)"))
    assert early == late == 2 * legal < 0


def test_crashing_never_dodges_a_cost_that_only_good_play_meets():
    def pay(self, action):
        self.code = [*getattr(self, "code", []), action]
        return -1e6 if self.code[:-1] == [3, 1, 4] else 0.0

    benchmark = varied(action_space=gymnasium.spaces.Discrete(9), pay=pay)
    assert play(benchmark, "[3, 1, 4][self.steps - 1]").feedback.score == -2e6


def test_crashing_never_beats_holding_the_costliest_action():
    tolls = gymnasium.spaces.Discrete(10)
    benchmark = varied({"max_episode_steps": 50}, action_space=tolls, pay=lambda _, a: -(a == 3))
    assert play(benchmark, "1 / 0").feedback.score == -100


def test_one_failure_leaves_the_mean_readable():
    benchmark = varied(see=lambda self: np.random.random(2))
    content = play(benchmark, "0 if o[0] < 0.9 else 1 / 0", episodes=8).feedback.content
    assert set(content["scores"]) == {0, 4}


@pytest.mark.parametrize(
    ("id", "options", "score"),
    [
        ("CartPole-v1", {}, 0),
        ("MountainCar-v0", {}, -201),
        ("MountainCar-v0", {"max_episode_steps": 1000}, -1001),
        ("CartPole-v1", {"sutton_barto_reward": True}, None),
        ("CartPole-v1", {"failure_score": -3}, -3),
        (EnvSpec("Ranged-v0", type("Ranged", (Toll,), {"reward_range": (-2, 0)})), {}, -2001),
    ],
)
def test_the_failure_score_is_as_mild_as_is_safe(id, options, score):
    assert GymBenchmark(id, **options).spec.metadata["failure_score"] == score


def test_an_environment_with_no_limit_gets_a_stated_one():
    benchmark = GymBenchmark(TOLL, success="Action 1 comes last.")
    result = play(benchmark, "1")
    assert result.episodes[0].steps == benchmark.spec.max_episode_steps == 1000
    assert benchmark.spec.description == "Every step costs."
    assert result.feedback.content["success_rate"] == 1


def test_an_action_out_of_bounds_fails_with_the_reason():
    (episode,) = play(GymBenchmark("Pendulum-v1"), "[2.5]").episodes
    assert (episode.failure, episode.steps) == ("invalid_action", 0)
    assert "outside the bounds -2.0 to 2.0" in episode.detail


def test_a_nan_observation_is_no_policy_failure():
    class Broken(Toll):
        def step(self, action):
            return [np.nan], 0, False, False, {}

    with pytest.raises(EvaluationError) as fault:
        play(GymBenchmark(EnvSpec("Broken-v0", Broken)), "0")
    assert "observation[0] is nan" in str(fault.value.__cause__)


def test_arguments_reach_the_environment_and_its_digest():
    plain, light = GymBenchmark("Pendulum-v1"), GymBenchmark("Pendulum-v1", g=np.float64(1))
    assert dict(light.spec.environment_parameters) == {"g": 1.0}
    assert light.spec.environment_digest != plain.spec.environment_digest
    assert play(light, "[0]").feedback.score != play(plain, "[0]").feedback.score


@pytest.mark.parametrize(
    ("id", "options", "message"),
    [
        ("CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("CartPole-v1", {"gravty": 1}, "unexpected keyword argument 'gravty'"),
        ("CartPole-v1", {"max_episode_steps": 0}, "positive int"),
        ("CartPole-v1", {"failure_score": "low"}, "finite number"),
        ("CartPole-v1", {"score_range": (1, 0)}, "two numbers"),
        ("CartPole-v1", {"contact_sheet": 99}, "from 0 to 16"),
    ],
)
def test_bad_input_is_refused_at_once(id, options, message):
    with pytest.raises((BenchmarkError, ConfigError), match=message):
        GymBenchmark(id, **options)


def test_an_environment_registered_at_run_time_reaches_a_fresh_process():
    make = """
import cloudpickle, gymnasium, sys
from evopolicygym.gym import GymBenchmark
class Own(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(9)
    def reset(self, *, seed=None, options=None):
        return 7, {}
gymnasium.register("Own-v0", Own)
benchmark = GymBenchmark("Own-v0")
cloudpickle.dump((benchmark, benchmark.episodes("test", seed=0, count=1)[0]), sys.stdout.buffer)
"""
    use = "import pickle, sys; b, e = pickle.load(sys.stdin.buffer); print(b.make_environment(e).reset())"
    pickled = subprocess.check_output([sys.executable, "-c", make])
    assert subprocess.check_output([sys.executable, "-c", use], input=pickled) == b"7\n"


def test_a_rendered_environment_plays_like_the_scoring_one():
    benchmark = GymBenchmark("CartPole-v1")
    plain, drawn = (
        benchmark.make_environment(EpisodeSpec(3)),
        benchmark.make_rendered_environment(EpisodeSpec(3)),
    )
    assert plain.reset() == drawn.reset()
    frame = drawn.render()
    assert (frame.shape, frame.dtype, frame.std() > 0) == ((400, 600, 3), np.uint8, True)
    assert plain.step(1) == drawn.step(1)
    drawn.close()


def test_a_missing_graphics_library_is_named_even_if_closing_fails_too():
    class Blind(Toll):
        metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

        def __init__(self, render_mode=None):
            self.viewer = None

        def render(self):
            self.viewer = object()
            raise RuntimeError("no OpenGL context")

        def close(self):
            if self.viewer:
                self.viewer.free()

    with pytest.raises(BenchmarkError, match=r"no OpenGL context.*apt install libegl1"):
        GymBenchmark(EnvSpec("Blind-v0", Blind), contact_sheet=1)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"reset": lambda self, **_: np.zeros(1)}, r"must return \(observation, info\)"),
        ({"reset": lambda self, **_: (0.0, 0.0)}, r"must return \(observation, info\)"),
        ({"step": lambda self, action: ([0.0], 0.0, False, {})}, "reward, terminated, truncated, info"),
    ],
)
def test_the_old_gym_interface_is_refused(members, message):
    with pytest.raises(EvaluationError, match=message):
        play(GymBenchmark(EnvSpec("Old-v0", type("Old", (Toll,), members))), "0")


@pytest.mark.parametrize("members", [{}, {"__init__": object.__init__}, {"__init__": lambda self, **_: None}])
def test_drawing_says_what_the_class_needs(members):
    with pytest.raises(BenchmarkError, match="must take render_mode"):
        GymBenchmark(EnvSpec("Blind-v0", type("Blind", (Toll,), members)), contact_sheet=1)


def test_text_is_refused_for_a_flag_only():
    with pytest.raises(ConfigError, match=r"is_slippery .* write true or false"):
        GymBenchmark("FrozenLake-v1", is_slippery="no")
    assert GymBenchmark("FrozenLake-v1", is_slippery=False, map_name="8x8").observation_space.n == 64
