"""`check_benchmark` finds each mistake that an author can make, and passes a Benchmark without them."""

import dataclasses
import gzip
import itertools
import json
import random
import statistics
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from evopolicygym.authoring import (
    Artifact,
    BenchmarkFixture,
    BenchmarkSpec,
    EpisodeSpec,
    Feedback,
    InvalidAction,
    Step,
    check_benchmark,
    quick_check,
)
from evopolicygym.errors import BenchmarkError

EXAMPLE = Path(__file__).parents[2] / "examples" / "third_party_benchmark"


class Walk:
    def __init__(self, seed):
        self.random, self.left = random.Random(seed), 4

    def reset(self):
        return self.random.random()

    def step(self, action):
        if action not in ("left", "right"):
            raise InvalidAction("left or right")
        self.left -= 1
        return Step(self.random.random(), -1.0 - (action == "left"), self.left == 0)

    def close(self):
        pass


class Sound:
    """Written by hand, with a space in a format of its own."""

    environment, direction = Walk, "maximize"

    @property
    def spec(self):
        actions = {"values": ["left", "right"]}
        return BenchmarkSpec("walk/v1", "Walk.", None, actions, {}, 4, "mean_return", self.direction)

    def episodes(self, split, *, seed, count):
        rng = random.Random(f"{split}/{seed}")
        return [EpisodeSpec(rng.getrandbits(64)) for _ in range(count)]

    def make_environment(self, episode):
        return self.environment(episode.environment_seed)

    def score(self, records):
        return statistics.fmean(-8 if record.policy_failure else record.total_reward for record in records)

    def feedback(self, episodes):
        return Feedback(self.score(episodes))


def variant(base, **members):
    return type(base.__name__, (base,), members)


def with_environment(**members):
    return {"environment": variant(Walk, **members)}


def publishing(show):
    return {"feedback": lambda self, records: Feedback(self.score(records), *show(records[0]))}


def offset_plan(self, split, *, seed, count):
    return [
        EpisodeSpec(seed + {"train": 0, "validation": 1000, "test": 2000}[split] + n) for n in range(count)
    ]


def small_plan(self, split, *, seed, count):
    return [EpisodeSpec(3 * n + ["train", "validation", "test"].index(split)) for n in range(count)]


def hashed_plan(self, split, *, seed, count):
    return [EpisodeSpec((hash(split) + n) % 2**64) for n in range(count)]


def one_generator(self, seed, shared=random.Random()):  # noqa: B008
    shared.seed(seed)
    self.random, self.left = shared, 4


def global_generator(self, seed):
    self.random, self.left = random, 4


def fixed_series(self, seed):
    self.random, self.left = random.Random(0), 4


def counting(self, counter=itertools.count()):  # noqa: B008
    return next(counter)


def without_failures(self, records):
    return statistics.fmean([record.total_reward for record in records if not record.policy_failure] or [-8])


MISTAKES = [
    ("overlapping_splits", {"episodes": offset_plan}),
    (
        "invalid_plan",
        {"episodes": lambda self, split, seed, count: [EpisodeSpec(zlib.crc32(split.encode()))]},
    ),
    ("invalid_spec", {"spec": {"id": "walk"}}),
    ("nondeterministic", with_environment(reset=lambda self: random.SystemRandom().random())),
    ("nondeterministic", with_environment(reset=counting)),
    ("nondeterministic", {"episodes": hashed_plan}),
    ("nondeterministic", publishing(lambda record: [random.SystemRandom().random()])),
    ("shared_state", with_environment(__init__=one_generator)),
    ("same_episode", with_environment(__init__=fixed_series)),
    ("step_limit", with_environment(step=lambda self, action: Step(0, 0.0, False))),
    ("environment_error", with_environment(step=lambda self, action: (0, 0.0, False))),
    ("environment_error", with_environment(close=lambda self: 1 / 0)),
    ("feedback_error", publishing(lambda record: [record.transitions[-1].step.reward])),
    ("feedback_error", {"feedback": lambda self, records: 1.0}),
    ("seed_in_feedback", publishing(lambda record: [{"seed": record.episode.environment_seed}])),
    ("seed_in_feedback", publishing(lambda record: [f"seed {record.policy_seed:#x}"])),
    ("seed_in_feedback", {"episodes": small_plan, **publishing(lambda r: [r.episode.environment_seed])}),
    (
        "seed_in_feedback",
        publishing(lambda r: [None, [Artifact("a.gz", "a/b", gzip.compress(repr(r).encode(), mtime=0))]]),
    ),
    ("failure_outscores_legal_play", {"score": lambda self, records: sum(r.total_reward for r in records)}),
    ("failure_outscores_legal_play", {"score": without_failures}),
    ("failure_outscores_legal_play", {"direction": "minimize"}),
    ("not_parallel_safe", {"parallel_safe": True, "handle": (n for n in ())}),
]


@pytest.mark.parametrize(("code", "members"), MISTAKES)
def test_a_mistake_is_found(code, members, monkeypatch):
    if members.get("episodes") is hashed_plan:  # the other process cannot import a test module
        cloudpickle = pytest.importorskip("cloudpickle")
        monkeypatch.setattr(cloudpickle.cloudpickle, "_PICKLE_BY_VALUE_MODULES", {__name__})
    report = check_benchmark(variant(Sound, **members)())
    assert [issue.code for issue in report.issues] == [code]
    with pytest.raises(BenchmarkError, match=code):
        report.raise_for_errors()


@pytest.mark.parametrize(
    "members",
    [
        {},
        {"episodes": small_plan, **publishing(lambda r: [[0, 1, 2, 3]])},
        with_environment(__init__=global_generator),
    ],
)
def test_a_sound_benchmark_passes(members):
    report = check_benchmark(variant(Sound, **members)())
    assert (report.benchmark_id, report.issues, report.passed) == ("walk/v1", (), True)


@pytest.mark.parametrize(
    ("members", "codes"),
    [
        ({}, []),
        ({"__init__": global_generator}, []),
        ({"__init__": fixed_series}, ["same_episode"]),
        ({"reset": counting}, ["nondeterministic"]),
        ({"reset": lambda self: 0, "step": lambda self, _: Step(0, self.random.random() // 0.8, True)}, []),
        ({"step": lambda self, _: 1 / 0}, []),
    ],
)
def test_the_quick_check_tells_whether_only_the_seed_matters(members, codes):
    report = quick_check(variant(Sound, **with_environment(**members))())
    assert [issue.code for issue in report.issues] == codes


def test_only_the_listed_actions_are_played():
    def offer(self):
        self.legal = self.random.randrange(2000)
        return {"legal": [self.legal]}

    def take(self, action):
        if action != self.legal:
            raise InvalidAction
        self.left -= 1
        return Step(offer(self), 0.0, not self.left)

    spec = dataclasses.replace(Sound().spec, action_space={"type": "discrete", "n": 2000, "legal": "legal"})
    assert check_benchmark(variant(Sound, spec=spec, **with_environment(reset=offer, step=take))()).passed


def test_fixtures_are_replayed_and_nothing_else_unless_asked():
    fixtures = [BenchmarkFixture(EpisodeSpec(1), ["left", "right"])]
    overlapping = variant(Sound, episodes=offset_plan)()
    assert check_benchmark(overlapping, fixtures=fixtures).passed
    assert not check_benchmark(overlapping, fixtures=fixtures, thorough=True).passed
    drifting = variant(Sound, **with_environment(reset=counting))()
    assert check_benchmark(drifting, fixtures=fixtures).issues[0].code == "nondeterministic"


@pytest.mark.parametrize("actions", [["up"], ["left"] * 5])
def test_a_fixture_that_cannot_be_played_is_named(actions):
    report = check_benchmark(Sound(), fixtures=[BenchmarkFixture(EpisodeSpec(1), actions)])
    assert [issue.code for issue in report.issues] == ["invalid_fixture"]


def check(name, *flags):
    command = [sys.executable, "-B", "-m", "evopolicygym", "check", name, *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_example_passes():
    done = check(f"{EXAMPLE}/thermostat.py:benchmark", "--json")
    assert json.loads(done.stdout) == {"passed": True, "benchmark_id": "Thermostat-v1", "issues": []}
    assert done.returncode == 0


def test_the_command_shows_the_authors_traceback(tmp_path):
    source = (EXAMPLE / "thermostat.py").read_text("utf-8")
    (tmp_path / "broken.py").write_text(source.replace("2.5 * action", "self.power * action"), "utf-8")
    done = check(f"{tmp_path}/broken.py:benchmark")
    assert done.returncode == 1
    assert 'broken.py", line 17, in step' in done.stdout
    assert "self.power * action" in done.stdout
    assert done.stdout.count('File "') == 1


@pytest.mark.parametrize(
    ("old", "new", "message", "frames"),
    [
        ("return [self.inside, self.outside]", "return [0, 0], {}", "alone, with no info", 0),
        ('"shape": [2]', '"shape": [3]', "numbers in the shape [3]", 0),
        ("return Step(", "return dict(a=1) or Step(", "return Step(observation, reward, terminated)", 0),
        ("    Room,", "    Room(0),", "pass the class", 1),
        ('{"type": "discrete", "n": 2}', '__import__("gymnasium").spaces.Discrete(2)', '"n": 2}', 1),
    ],
)
def test_a_beginners_mistake_is_named_without_our_frames(old, new, message, frames, tmp_path):
    (tmp_path / "slip.py").write_text(
        (EXAMPLE / "thermostat.py").read_text("utf-8").replace(old, new), "utf-8"
    )
    done = check(f"{tmp_path}/slip.py:benchmark")
    printed = done.stdout + done.stderr
    assert (done.returncode, message in printed, printed.count('File "')) == (1, True, frames)


NUMBER = {"type": "box", "shape": [], "low": 5, "high": 6}


@pytest.mark.parametrize(
    ("space", "observation", "codes"),
    [
        (NUMBER, 0.5, []),
        (NUMBER | {"shape": [1, 2]}, [[0, 0.5]], []),
        (NUMBER | {"shape": [None]}, [0.5], []),
        ({"type": "vector", "shape": [3]}, 0.5, []),
        ({"type": "discrete", "values": ["a"]}, "a", []),
        (NUMBER | {"shape": [1, 2]}, [[0.5]], ["wrong_observation"]),
        ({"type": "discrete", "n": 2}, 0.5, ["wrong_observation"]),
        ({"type": "dict", "spaces": {"a": NUMBER}}, {"b": 0.5}, ["wrong_observation"]),
        ({"type": "tuple", "spaces": [NUMBER, {"type": "text"}]}, (0.5, 1), ["wrong_observation"]),
        ({"type": "Discrete", "n": 2}, 1, ["invalid_spec"]),
        ({"type": "tuple", "spaces": [NUMBER | {"type": "MultiBinary"}]}, (1,), ["invalid_spec"]),
    ],
)
def test_observations_are_held_to_a_space_in_our_format(space, observation, codes):
    def step(self, action):
        return Step(observation, self.random.random(), True)

    playing = with_environment(reset=lambda _: observation, step=step)
    spec = dataclasses.replace(Sound().spec, observation_space=space)
    assert [issue.code for issue in check_benchmark(variant(Sound, spec=spec, **playing)()).issues] == codes


@pytest.mark.parametrize("space", [{"type": "Discrete"}, {"type": "box", "shape": [2]}])
def test_a_near_miss_of_the_action_format_is_named(space):
    spec = dataclasses.replace(Sound().spec, action_space=space)
    assert str(check_benchmark(variant(Sound, spec=spec)()).issues[0]).startswith(
        "invalid_spec: action_space"
    )
