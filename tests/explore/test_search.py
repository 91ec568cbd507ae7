import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest
from explore.games import GAMES, Blind, Economy, Maze, Menus, Safe, Settings, Toy

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    EvolutionConfig,
    ExploreConfig,
    Observation,
    explore,
    infer,
    play,
    replay,
    shrink,
)

every_strategy = pytest.mark.parametrize("strategy", ["coverage", "random", "evolution"])


def search(game, **settings):
    shape = {"horizon": game.horizon, "environment_seed_count": game.seed_count}
    return explore(game, ExploreConfig(action_count=game.action_count, **shape | settings))


class Slope(Toy):
    """No bug. The reward is for going right up to 500, and left from there on."""

    action_count, horizon, broken = 3, 12, False

    def start(self, seed):
        self.x = 0

    def move(self, action):
        self.x += 100
        return action == (2 if self.x <= 500 else 0)

    features = property(lambda self: [self.x])


@pytest.mark.parametrize("name", GAMES)
def test_the_default_finds_the_bug_in_each_kind_of_game(name):
    (trace,) = search(GAMES[name](), max_steps=40_000, max_findings=1, max_shrink_steps=1000).findings
    assert replay(trace, GAMES[name]()).finding == "planted"


def test_random_play_does_not():
    assert not search(Safe(), max_steps=20_000, strategy="random").findings


@every_strategy
@pytest.mark.parametrize("max_steps", [1, 33, 1000])
def test_the_budget_is_spent_exactly(strategy, max_steps):
    game, seen = Economy(), []
    config = ExploreConfig(action_count=6, horizon=7, max_steps=max_steps, strategy=strategy)
    report = explore(game, config, progress=seen.append)
    assert report.steps == game.steps_taken == max_steps
    assert seen[-1].steps == max_steps and seen[-1].episodes == report.episodes
    assert report.coverage == ("towers:0",)
    assert replay(report.best, game) == report.best and len(report.best.steps) <= 7


@every_strategy
def test_equal_inputs_give_equal_reports(strategy):
    first, again, other = (
        search(Slope(), max_steps=400, strategy=strategy, search_seed=n) for n in (5, 5, 6)
    )
    assert first == again != other


def test_reports_do_not_depend_on_the_hash_seed():
    script = (
        "from games import GAMES; from evopolicygym.explore import *;"
        "print(explore(GAMES['maze, noisy'](), ExploreConfig(action_count=4, max_steps=1500)))"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parent,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(printed) == 1


def test_one_finding_for_each_text_up_to_the_limit():
    class Buttons:
        def reset(self, seed):
            return Observation(legal_actions=range(5))

        def step(self, action, dt):
            return Observation(outcome="failure", finding=f"button {action}")

    config = ExploreConfig(action_count=5, max_steps=100)
    findings = explore(Buttons(), config).findings
    assert sorted((t.finding, t.actions) for t in findings) == [(f"button {n}", (n,)) for n in range(5)]
    report = explore(Buttons(), dataclasses.replace(config, max_findings=2))
    assert report.findings == findings[:2] and report.steps < 100


@every_strategy
def test_a_failure_at_reset_is_a_finding_and_does_not_hang(strategy):
    class BadLevel(Slope):
        broken = property(lambda self: self.seed == 2**64 - 1)

        def start(self, seed):
            self.x, self.seed = 0, seed

    settings = {"environment_seed": 2**64 - 1, "strategy": strategy, "max_steps": 200}
    alone, among_others = (search(BadLevel(), environment_seed_count=n, **settings) for n in (1, 3))
    assert (alone.steps, among_others.steps) == (0, 200)
    assert alone.findings == among_others.findings
    assert [(t.environment_seed, t.actions) for t in alone.findings] == [(2**64 - 1, ())]


@pytest.mark.parametrize("strategy", ["coverage", "evolution"])
def test_good_play_is_found_and_learned(strategy):
    report = search(Slope(), max_steps=10_000, strategy=strategy)
    assert report.best.total_reward == 12
    for observation, action in zip(report.best.observations, report.best.actions, strict=False):
        assert infer(report.policy, observation)[action] > 0.5


def test_evolution_follows_its_settings():
    copying = EvolutionConfig(population=2, elites=1, random_chance=0, network_chance=0, width=3)
    report = search(Slope(), max_steps=600, strategy="evolution", evolution=copying)
    assert report.best == search(Slope(), max_steps=24, strategy="evolution", evolution=copying).best
    assert [len(layer) for layer in report.policy.layers] == [2, 4, 4]


@pytest.mark.parametrize(
    ("game", "shortest"), [(Safe, 12), (Maze, 46), (Settings, 13), (Blind, 5), (Menus, 8)]
)
def test_findings_come_at_their_shortest(game, shortest):
    (trace,) = search(game(), max_findings=1).findings
    assert len(trace.actions) == shortest


def test_shrinking_keeps_actions_legal_and_has_its_own_limit():
    trace = play(Economy(), [0, 1, 5, 0, 0, 0] + [0, 0, 1, 1, 2, 3] * 9 + [4] * 3)
    assert len(shrink(trace, Economy()).actions) == 48  # a Toy refuses an illegal action
    game = Economy()
    assert shrink(trace, game, max_steps=300).finding == "planted"
    assert game.steps_taken <= 300 + 2 * len(trace.actions)


def test_a_long_trace_loses_the_actions_that_have_no_bearing():
    class Counter(Blind):
        broken = property(lambda self: self.ones == 200)

        def start(self, seed):
            self.ones = 0

        def move(self, action):
            self.ones += action == 1

    assert shrink(play(Counter(), [0, 2, 3, 1] * 200), Counter(), max_steps=5000).actions == (1,) * 200


def test_shrinking_does_not_slip_to_another_finding():
    class Sum:
        def reset(self, seed):
            self.total = 0
            return self.step(0, 0)

        def step(self, action, dt):
            self.total += action
            finding = {3: "three", 5: "five"}.get(self.total, "")
            return Observation((), range(4), outcome="failure" if finding else "running", finding=finding)

    shrunk = shrink(play(Sum(), [0, 1, 1, 0, 2, 1]), Sum())
    assert (shrunk.finding, shrunk.actions) == ("five", (2, 3))


def test_there_is_nothing_to_shrink_without_a_finding():
    with pytest.raises(ConfigError, match="does not end in a failure"):
        shrink(play(Safe(), [0]), Safe())
