"""Learning in a model. A Run that gets this far takes too long for the suite, so this plays by itself."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np

from evopolicygym.optimizer.learner import Learner
from evopolicygym.optimizer.model import can_model
from evopolicygym.optimizer.source import Writer
from evopolicygym.optimizer.spaces import Actions, Observations
from evopolicygym.optimizer.trials import SeenEpisode

STEPS = 30


def slide(act, start, reward=lambda place, push: -abs(place)):
    """A puck without friction, which is to be brought to zero."""
    rows, pushes, rewards = [[start, 0.0]], [], []
    for _ in range(STEPS):
        (place, speed), (push,) = rows[-1], act(rows[-1])
        rows.append([place + speed, speed + 0.05 * push])
        pushes.append([push])
        rewards.append(reward(place + speed, push))
    return SeenEpisode(np.float32(rows), np.float32(pushes), np.array(rewards), np.zeros(STEPS, bool))


def random_play(**settings):
    rng = np.random.default_rng(0)
    return [slide(lambda _: [rng.uniform(-1, 1)], rng.uniform(-1, 1), **settings) for _ in range(20)]


def distance_after_learning():
    traces = random_play()
    learner = Learner(traces)
    learner.learn(traces, 3)
    box = {"type": "box", "low": -1, "high": 1}
    module = {}
    exec(learner.source(Writer(Observations(box | {"shape": [2]}), Actions(box | {"shape": [1]}))), module)
    policy = module["make_policy"](SimpleNamespace(policy_seed=0))
    return max(np.abs(slide(policy.act, start).features[-5:]).max() for start in (-1, 0.8))


def test_random_play_is_enough_to_learn_to_steer_and_brake():
    assert can_model(random_play())
    # In a process of its own, with one thread as in a Run: more are far slower on a busy machine.
    distance = subprocess.check_output(
        [sys.executable, __file__], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    assert float(distance) < 0.15


def test_rewards_that_give_no_gradient_are_not_modelled():
    assert not can_model(random_play(reward=lambda place, push: float(abs(place) < 0.1)))
    assert not can_model(random_play(reward=lambda place, push: -(push**2)))


if __name__ == "__main__":
    print(distance_after_learning())
