"""A long vector travels packed, and nobody can tell."""

import io

import gymnasium
import numpy as np
import pytest
from toys import Till, play

from evopolicygym.authoring import BenchmarkFixture, EpisodeSpec, Step, check_benchmark
from evopolicygym.errors import EvaluationError
from evopolicygym.gym import GymBenchmark


def readings(dtype):
    return (np.arange(4 * 600).reshape(4, 600) / 7).astype(dtype)


class Sensors(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, dtype, flaw=None):
        self.observation_space = gymnasium.spaces.Box(0, np.inf, (600,), dtype)
        self.readings = readings(dtype)
        if flaw:
            self.readings[1, 5] = np.nan

    def reset(self, *, seed=None, options=None):
        self.rows = iter(self.readings)
        return next(self.rows), {}

    def step(self, action):
        return next(self.rows), 1.0, False, False, {}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_policy_the_step_and_the_trace_have_the_same_numbers(dtype):
    benchmark, rows = GymBenchmark(Sensors, max_episode_steps=3, dtype=dtype), readings(dtype)
    result = play("print(type(observation).__name__, observation[-1]); return 0", benchmark, workers=1)
    assert result.episodes[0].output.splitlines() == [f"list {row[-1]}" for row in rows[:3].tolist()]
    traced = np.load(io.BytesIO(result.feedback.artifacts[0].content))["observations"]
    assert traced.dtype == dtype and (traced == rows).all()
    environment = benchmark.make_environment(EpisodeSpec(0))
    environment.reset()
    assert environment.step(0) == Step(rows[1].tolist(), 1.0, False)


def test_an_episode_of_them_is_found_to_repeat():
    fixture = BenchmarkFixture(EpisodeSpec(0), [0, 1])
    benchmark = GymBenchmark(Sensors, max_episode_steps=3, dtype="float64")
    assert check_benchmark(benchmark, fixtures=[fixture]).passed


def test_each_entry_is_still_checked():
    with pytest.raises(EvaluationError, match=r"observation\[5\] is nan"):
        play("return 0", GymBenchmark(Sensors, max_episode_steps=3, dtype="float32", flaw=True), workers=1)


def test_a_policy_cannot_send_one():
    body = """
        import array, os
        from evopolicygym._base.wire import encode
        message = encode(array.array("d", [1.0]))
        os.write(5, len(message).to_bytes(4, "little") + message)
        os._exit(0)
    """
    assert "packed vector" in play(body, Till(steps=1)).episodes[0].detail
