"""Every Core16 task conforms, and is found and played like any other Benchmark."""

import math
import re
import subprocess
import sys
import tomllib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.authoring import EpisodeSpec
from evopolicygym.catalog import expand_suites, installed, load_benchmark
from evopolicygym.errors import BenchmarkError
from evopolicygym.starter import starter_program
from evopolicygym_benchmarks import CATALOG, CORE16
from evopolicygym_benchmarks.family import FamilyBenchmark

ROOT = Path(__file__).parents[1]


def test_the_suite_passes_its_check_without_a_warning_or_a_stray_file(run_tidily):
    printed = run_tidily("-m", "evopolicygym", "check", "core16")
    assert printed.splitlines() == [f"{id}: passed" for id in CORE16]


@pytest.mark.parametrize("id", CORE16)
def test_the_task_states_its_limit(id):
    spec = load_benchmark(id).spec
    assert re.search(rf"after {spec.max_episode_steps:,} steps", " ".join(spec.description.split()))
    assert spec.metadata["failure_score"] >= -20_001


@pytest.mark.parametrize("id", CORE16)
def test_the_target_lies_in_the_score_range_above_a_failure(id):
    benchmark = load_benchmark(id)
    low, high = benchmark.score_range
    assert low in (benchmark.failure_score, -math.inf)
    assert benchmark.failure_score < benchmark.target <= high
    assert gymnasium.spec(id).reward_threshold in (benchmark.target, None)


@pytest.mark.parametrize("id", CORE16)
def test_the_target_and_the_score_range_stay_out_of_the_spec(id):
    benchmark = load_benchmark(id)
    other = replace(benchmark.family, target=12345, score_range=(-54321, 54321))
    assert FamilyBenchmark(other, id).spec == benchmark.spec


def test_an_option_makes_another_task_with_no_target_or_range():
    benchmark = load_benchmark("FetchPush-v4", {"max_episode_steps": 100})
    assert (benchmark.target, benchmark.score_range) == (None, (-math.inf, math.inf))


def test_the_score_range_holds_a_failure_score_of_the_users_own():
    assert load_benchmark("Acrobot-v1", {"failure_score": -999}).score_range == (-999, 0)


@pytest.mark.parametrize("id", ["Reacher-v5", "MiniGrid-FourRooms-v0", "roundabout-v0", "FetchPush-v4"])
def test_workers_give_the_same_episodes(id):
    benchmark = load_benchmark(id)
    program = starter_program(benchmark.spec)
    one, two = (evaluate(program, benchmark, config=EvaluationConfig(episodes=2, workers=n)) for n in (1, 2))
    assert one == two
    assert one.feedback.content["policy_failures"] == 0


@pytest.mark.parametrize("id", ["BipedalWalker-v3", "Reacher-v5", "MiniGrid-FourRooms-v0", "parking-v0"])
def test_the_simulator_draws_with_no_screen(id):
    environment = load_benchmark(id).make_rendered_environment(EpisodeSpec(0))
    environment.reset()
    frame = environment.render()
    environment.close()
    assert (frame.shape[2], frame.dtype) == (3, np.uint8)
    assert len(np.unique(frame)) > 3


def test_a_random_policy_agrees_with_the_paper_on_the_quick_tasks():
    quick = ["MountainCarContinuous-v0", "Reacher-v5", "Ant-v5", "Pusher-v5", "MiniGrid-FourRooms-v0"]
    subprocess.run([sys.executable, ROOT / "random_row.py", *quick], check=True)


def test_the_suite_is_registered_and_listed():
    assert expand_suites(["core16"]) == list(CORE16)
    assert {installed()[id] for id in CORE16} == {"evopolicygym-benchmarks"}


def test_every_row_has_an_extra_and_its_texts():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    texts = {path.stem for path in ROOT.glob("src/*/texts/*.md")}
    assert {family.extra for family in CATALOG.families} == set(extras) - {"core16"}
    assert {text for family in CATALOG.families for text in family.own_texts + family.texts} == texts


def test_a_missing_family_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "crafter", None)
    with pytest.raises(BenchmarkError, match=r'pip install "./benchmarks\[crafter\]"'):
        load_benchmark("CrafterReward-v1")


def test_a_family_that_its_extra_cannot_install_says_why_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "nle", None)
    with pytest.raises(BenchmarkError, match=r"\ANetHackScore-v0 needs nle. It has no wheel for .*\Z"):
        load_benchmark("NetHackScore-v0")


def test_a_misspelt_member_of_a_family_gets_a_suggestion():
    with pytest.raises(BenchmarkError, match="Did you mean 'MiniGrid-FourRooms-v0'"):
        load_benchmark("MiniGrid-4Rooms-v0")


def test_an_argument_that_may_change_the_rewards_has_the_failure_score_measured():
    spec = load_benchmark("parking-v0", {"config": {"collision_reward": -1e6}}).spec
    assert spec.metadata["failure_score"] is None
    assert "environment parameters override it" in spec.description


def test_the_camera_follows_a_robot_that_walks_away():
    benchmark, made = load_benchmark("HalfCheetah-v5"), []
    make = benchmark.make_gymnasium
    benchmark.make_gymnasium = lambda seed, **extra: made.append(make(seed, **extra)) or made[-1]
    with closing(benchmark.make_rendered_environment(EpisodeSpec(0))) as drawn:
        drawn.reset()
        drawn.render()
        robot = made[0].unwrapped
        robot.set_state(robot.data.qpos + 20 * np.eye(9)[0], robot.data.qvel)
        red, _, blue = drawn.render().astype(int).T
    assert (red > blue + 30).mean() > 0.005  # only the robot has a colour
