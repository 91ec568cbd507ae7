"""What every World promises. `-k Plant` picks one.

A change of rules is a new version of the World. Until one is released, this writes its pins anew:

    python benchmarks/tests/test_worlds.py Plant
"""

import hashlib
import io
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.authoring import EpisodeSpec, InvalidAction, check_benchmark
from evopolicygym.catalog import expand_suites, load_benchmark
from evopolicygym.errors import ConfigError
from evopolicygym.starter import starter_program
from evopolicygym_benchmarks.worlds import LEVELS, NAMES, Canvas, Dice

PINS = Path(__file__).parent / "world_pins"
PINNED_TASKS = (0, 17, 2**63 - 1)
SECRET = 7_340_912_558_104_663_219

each_world = pytest.mark.parametrize("name", NAMES)
each_level = pytest.mark.parametrize("level", LEVELS)


def world(name, **options):
    return load_benchmark(f"worlds/{name}-v1", options)


def play(program, benchmark, episodes):
    result = evaluate(program, benchmark, config=EvaluationConfig(episodes=episodes, workers=1))
    assert [episode.detail for episode in result.episodes if episode.failure] == []
    return result


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def pins(name, level):
    """For each pinned task, digests of its rules and of all that happens in an Episode of its expert."""
    found = {}
    for task in PINNED_TASKS:
        benchmark = world(name, task=task, level=level)
        artifacts = play(benchmark.expert(), benchmark, 1).feedback.artifacts
        (trace,) = (artifact for artifact in artifacts if artifact.name.endswith(".npz"))
        arrays = np.load(io.BytesIO(trace.read_bytes()))
        found[f"task {task}"] = {
            "rules": digest(benchmark.rules().encode()),
            "episode": digest(b"".join(arrays[key].tobytes() for key in sorted(arrays))),
        }
    return found


@each_level
@each_world
def test_it_conforms(name, level):
    check_benchmark(world(name, task=3, level=level)).raise_for_errors()


@each_level
@each_world
def test_the_expert_passes_the_sandbox_and_beats_random_play(name, level):
    benchmark = world(name, task=5, level=level)
    expert, random = (play(p, benchmark, 4) for p in (benchmark.expert(), starter_program(benchmark.spec)))
    assert expert.feedback.score > random.feedback.score
    low, high = benchmark.score_range
    assert all(low <= episode.reward <= high for episode in expert.episodes + random.episodes)
    assert benchmark.failure_score == low


@each_level
@each_world
def test_tasks_differ_in_their_rules_and_in_nothing_public(name, level):
    tasks = [world(name, task=task, level=level) for task in (*range(8), SECRET)]
    assert len({task.rules() for task in tasks}) == len(tasks)
    assert all((task.spec, task.score_range) == (tasks[0].spec, tasks[0].score_range) for task in tasks)
    assert tasks[0].spec.environment_parameters == {"level": level}


@each_world
def test_the_task_number_is_in_the_private_options_alone(name):
    benchmark = world(name, task=SECRET)
    assert benchmark.private_options == {"task": SECRET}
    expert = benchmark.expert()
    shown = [benchmark, benchmark.spec, benchmark.rules(), play(expert, benchmark, 1).feedback.content]
    assert str(SECRET) not in repr([*shown, *map(expert.read_bytes, expert.files)])
    assert pickle.loads(pickle.dumps(benchmark)).rules() == benchmark.rules()


@each_level
@each_world
def test_it_draws_a_picture(name, level):
    environment = world(name, task=1, level=level).make_rendered_environment(EpisodeSpec(0))
    environment.reset()
    frame = environment.render()
    assert (frame.ndim, frame.shape[2], frame.dtype) == (3, 3, np.uint8)
    assert len(np.unique(frame.reshape(-1, 3), axis=0)) > 3


@each_world
def test_a_contact_sheet_replays_an_episode(name):
    benchmark = world(name, task=1, contact_sheet=1)
    artifacts = play(benchmark.expert(), benchmark, 1).feedback.artifacts
    assert "pictures/0000.png" in [artifact.name for artifact in artifacts]


@each_world
def test_an_action_of_another_kind_is_refused(name):
    benchmark = world(name, task=1)
    for action in (None, True, -(2**40), 0.5, b"", [], [None] * 4, {"": 0}):
        environment = benchmark.make_environment(EpisodeSpec(0))
        environment.reset()
        with pytest.raises(InvalidAction):
            environment.step(action)


@each_level
@each_world
def test_the_pinned_tasks_have_not_changed(name, level):
    assert pins(name, level) == json.loads((PINS / f"{name.lower()}.json").read_text())[f"level {level}"]


def test_the_suite_has_all_eight():
    assert expand_suites(["worlds"]) == [f"worlds/{name}-v1" for name in NAMES]
    assert len(NAMES) == 8


def test_without_a_task_a_secret_one_is_drawn():
    one, other = world("Plant"), world("Plant")
    assert one.private_options != other.private_options
    assert one.level == 2
    assert world("Plant", **one.private_options).rules() == one.rules()


@pytest.mark.parametrize(
    ("option", "value"),
    [("task", value) for value in (-1, 2**63, True, 1.0, str(SECRET), [SECRET])]
    + [("level", value) for value in (0, 4, True, 2.0, "2", SECRET)],
)
def test_a_bad_option_is_named_and_not_shown(option, value):
    with pytest.raises(ConfigError, match=f"{option} must be") as caught:
        world("Plant", **{option: value})
    assert str(SECRET) not in str(caught.value)


def test_dice_give_the_draws_that_their_names_say():
    dice = Dice("test")
    assert {dice.integer(2, 4) for _ in range(99)} == {2, 3, 4}
    assert {dice.weighted("abc", [1, 0, 3]) for _ in range(99)} == {"a", "c"}
    assert sorted(dice.shuffled(range(9))) == list(range(9))
    draws = [dice.normal(5, 2) for _ in range(9999)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((5, 2), abs=0.06)


def test_a_canvas_cuts_off_what_falls_outside():
    canvas = Canvas(20, 20, (0, 0, 0))
    white = (255, 255, 255)
    canvas.rectangle(-9, -9, 5, 5, white)
    canvas.disc(-9, 5, 3, white)
    canvas.line(-5, -5, 30, -5, white, 3)
    canvas.text(0, -9, "é gone")
    assert not canvas.pixels.any()
    canvas.rectangle(-2, 18, 5, 5, white)
    assert canvas.pixels.all(axis=2).sum() == 3 * 2


if __name__ == "__main__":
    for name in sys.argv[1:]:
        written = {f"level {level}": pins(name, level) for level in LEVELS}
        (PINS / f"{name.lower()}.json").write_text(json.dumps(written, indent=2) + "\n")
