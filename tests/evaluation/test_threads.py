"""Evaluations on several of the caller's threads."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from toys import program

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.authoring import SimpleBenchmark, Step

TWO = {"type": "discrete", "n": 2}


@pytest.mark.parametrize("draw", [random.random, numpy.random.random])
def test_an_environment_that_draws_from_a_global_generator_scores_as_it_does_alone(draw):
    class Lottery:
        def __init__(self, seed):
            pass

        def reset(self):
            return 0

        def step(self, action):
            return Step(0, draw(), False)

    spaces = {"observation_space": TWO, "action_space": TWO}
    lottery = SimpleBenchmark(Lottery, id="l", description="A lottery.", max_episode_steps=50, **spaces)

    def score(seed):
        return evaluate(program(), lottery, config=EvaluationConfig(episodes=20, seed=seed)).score

    alone = [score(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(score, range(3))) == alone
