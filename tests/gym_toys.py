"""A small Gymnasium environment to vary, and a short way to play one."""

import gymnasium
import numpy as np

from evopolicygym import EvaluationConfig, Program, evaluate
from evopolicygym.gym import GymBenchmark


class Plain(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def see(self):
        return np.zeros(2, np.float32)

    def pay(self, action):
        return 1.0

    def tell(self):
        return {}

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.see(), self.tell()

    def step(self, action):
        self.t += 1
        return self.see(), self.pay(action), False, False, self.tell()


def varied(options=None, **members):
    """`Plain` with other members, as a Benchmark of four steps."""
    return GymBenchmark(type("Varied", (Plain,), members), **{"max_episode_steps": 4, **(options or {})})


def play(benchmark, action, episodes=1):
    source = f"""
class Policy:
    steps = 0
    def act(self, o):
        self.steps += 1
        return {action}
def make_policy(context):
    return Policy()
"""
    config = EvaluationConfig(episodes=episodes, workers=1)
    return evaluate(Program({"policy.py": source.encode()}), benchmark, config=config)


def returns(benchmark, action="0", episodes=1):
    return [episode.reward for episode in play(benchmark, action, episodes).episodes]
