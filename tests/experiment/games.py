"""Small Benchmarks that the tests' Experiment files name. They need no simulator, so Runs start quickly."""

import dataclasses
import os
import random
import signal

from evopolicygym.authoring import Feedback, SimpleBenchmark, Step


class Guess:
    """Three rounds of naming the digit that was shown."""

    def __init__(self, seed, prize):
        self.random, self.prize = random.Random(seed), prize

    def reset(self):
        self.digit = self.random.randrange(4)
        return self.digit

    def step(self, action):
        if self.prize == "crash" and action == self.digit and os.path.exists("broken"):
            os.kill(os.getpid(), signal.SIGKILL)
        prize = 1 if self.prize == "crash" else self.prize
        reward = prize * (action == self.digit) + self.random.random()
        return Step(self.reset(), reward, False)


def guess(prize=1, kind=SimpleBenchmark):
    digit = {"type": "discrete", "n": 4, "start": 0}
    return kind(
        lambda seed: Guess(seed, prize),
        id="Guess",
        description="Name the digit.",
        observation_space=digit,
        action_space=digit,
        max_episode_steps=3,
        failure_score=0,
        environment_parameters={"prize": prize},
    )


class WorstLoss(SimpleBenchmark):
    """Lower is better, and the score is no mean."""

    def feedback(self, episodes):
        return Feedback(max(10 - episode.total_reward for episode in episodes))


def worst_loss():
    benchmark = guess(2, WorstLoss)
    benchmark.spec = dataclasses.replace(benchmark.spec, id="WorstLoss", score_direction="minimize")
    return benchmark
