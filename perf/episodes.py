"""Time `evaluate()` beside a plain loop, and beside Gymnasium's AsyncVectorEnv with one subprocess.

    python perf/episodes.py [WORKLOAD ...]

All three play the same Policy on the same environment. Only `evaluate()` also starts a sandboxed
process for each Episode, checks every value, records every step and writes traces.
"""

import statistics
import sys
import time
from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import iterate

from evopolicygym import EvaluationConfig, Program, evaluate
from evopolicygym.gym import GymBenchmark


class Slideshow(gymnasium.Env):
    """Shows copies of a few prepared observations, so that nearly all the time is the harness's."""

    action_space = spaces.Discrete(2)

    def __init__(self, kind):
        self.observation_space, self.slides = SLIDES[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.slides[0], {}

    def step(self, action):
        slide = self.slides[self.np_random.integers(len(self.slides))]
        return slide.copy() if isinstance(slide, np.ndarray) else slide, 1.0, False, False, {}


def tree(depth):
    leaf = spaces.Box(-1, 1, (3,))
    return spaces.Dict({"left": tree(depth - 1), "right": tree(depth - 1)}) if depth else leaf


def picture(shift):
    rows, columns, channels = np.indices((480, 640, 3))
    return ((rows // 8 + shift) * (columns // 16) + 40 * channels).astype(np.uint8)


def sampled(space):
    space.seed(0)
    return space, [space.sample() for _ in range(4)]


SLIDES = {
    "text": sampled(spaces.Text(2000, min_length=2000)),
    "list": sampled(spaces.Box(-1, 1, (4000,))),
    "dicts": sampled(tree(6)),
    "frames": (spaces.Box(0, 255, (480, 640, 3), np.uint8), [picture(shift) for shift in range(4)]),
}


def slideshow(kind):
    return EnvSpec(f"{kind}-v0", Slideshow, max_episode_steps=200, kwargs={"kind": kind})


# name: environment, Episodes, the Policy's Action
WORKLOADS = {
    "10,000 short": (gymnasium.spec("CartPole-v1"), 10_000, "0"),
    "cartpole": (gymnasium.spec("CartPole-v1"), 128, "int(o[2] + 0.4 * o[3] + 0.05 * o[1] > 0)"),
    "acrobot": (gymnasium.spec("Acrobot-v1"), 64, "1"),
    "ant": (gymnasium.spec("Ant-v5"), 8, "[0.0] * 8"),
    "text": (slideshow("text"), 64, "o.count('a') % 2"),
    "long list": (slideshow("list"), 16, "int(o[0] > 0)"),
    "deep dicts": (slideshow("dicts"), 16, "len(o) % 2"),
    "640x480": (slideshow("frames"), 8, "0"),
}


def plain_loop(spec, episodes, act):
    for seed in range(episodes):
        env, done = gymnasium.make(spec, disable_env_checker=True), False
        observation, _ = env.reset(seed=seed)
        while not done:
            observation, _, terminated, truncated, _ = env.step(as_action(act(observation)))
            done = terminated or truncated
        env.close()


def vector_loop(spec, episodes, act):
    # Its shared memory does not keep text up to date.
    shared = spec.id != "text-v0"
    envs = gymnasium.vector.AsyncVectorEnv([partial(gymnasium.make, spec, disable_env_checker=True)], shared)
    for seed in range(episodes):
        (observations, _), done = envs.reset(seed=seed), False
        while not done:
            action = act(next(iterate(envs.observation_space, observations)))
            observations, _, terminated, truncated, _ = envs.step(np.array([action]))
            done = terminated[0] or truncated[0]
    envs.close()


def as_action(action):
    return np.array(action) if isinstance(action, list) else action


def seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(spec, episodes, action):
    source = f"class P:\n  def act(self, o):\n    return {action}\ndef make_policy(context):\n  return P()\n"
    exec(source, namespace := {})
    act, program = namespace["P"]().act, Program({"policy.py": source.encode()})
    repeats = 1 if episodes > 1000 else 3
    benchmark = GymBenchmark(spec)

    def ours(workers):
        result = evaluate(program, benchmark, config=EvaluationConfig(episodes=episodes, workers=workers))
        assert not any(episode.failure for episode in result.episodes)

    loops = [partial(loop, spec, episodes, act) for loop in (plain_loop, vector_loop)]
    return [seconds(function, repeats) for function in (*loops, partial(ours, 1), partial(ours, 2))]


if __name__ == "__main__":
    print("| Workload | Plain loop | AsyncVectorEnv | One worker | Two workers |\n" + "| --- " * 5 + "|")
    for name in sys.argv[1:] or WORKLOADS:
        floor, *others = measure(*WORKLOADS[name])
        print(f"| {name} | {floor:.3f} s |", *(f"{other / floor:.1f}x |" for other in others), flush=True)
