"""The layers of Plant and Market work as their texts say, and the script that measures Worlds runs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.catalog import load_benchmark


def steps(name, task, action):
    """An Episode at level 2 with one Action held down."""
    environment = load_benchmark(f"worlds/{name}-v1", {"task": task}).make_environment(EpisodeSpec(0))
    environment.reset()
    played = [environment.step(action)]
    while not played[-1].done:
        played.append(environment.step(action))
    return played


@pytest.mark.parametrize("task", range(5))
def test_a_plant_that_is_left_alone_trips_and_all_of_it_stops(task):
    last = steps("Plant", task, [0] * 13)[-1]
    assert last.terminated
    assert (last.observation["status"], last.observation["gauges"]) == ([2] * 12, [0] * 12)


@pytest.mark.parametrize("task", range(5))
def test_a_plant_pays_only_on_paydays_and_when_it_trips(task):
    *played, _ = steps("Plant", task, [0] * 13)
    assert all(step.observation["clock"] % 20 == 0 for step in played if step.reward)


@pytest.mark.parametrize("task", range(5))
def test_giving_goods_away_earns_no_renown(task):
    played = steps("Market", task, [1] * 8)
    *hidden, first = sorted(np.mean([step.observation["visitors"] for step in played], axis=0))
    assert first > 5
    assert max(hidden) < 0.5
    assert [step.reward for step in played] == [sum(step.observation["sales"]) for step in played]


def test_the_script_finds_each_expert_clear_of_random_play():
    script = Path(__file__).parents[1] / "check_worlds.py"
    command = [sys.executable, script, "Plant", "Market", "--levels", "1", "--tasks", "0:4"]
    table = subprocess.run(command, capture_output=True, text=True).stdout
    assert "| Plant | 1 | 4 of 4 |" in table
    assert "| Market | 1 | 4 of 4 |" in table
