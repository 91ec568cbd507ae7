"""Seeds, scores, traces and pictures of `SimpleBenchmark`."""

import io
import json
import tracemalloc
from collections.abc import Sequence

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from evopolicygym.authoring import EpisodeRecord, EpisodeSpec, SimpleBenchmark, Step, Transition
from evopolicygym.errors import BenchmarkError, ConfigError
from evopolicygym.policy import TensorValue


class Counter:
    def __init__(self, seed):
        self.count = 0

    def reset(self):
        return 0

    def step(self, action):
        self.count += 1
        return Step(self.count, action, False)


class Drawn(Counter):
    def render(self):
        return np.full((20, 40, 3), 10 * self.count, np.uint8)


def simple(environment=Counter, **options):
    described = {"id": "count", "description": "Counts.", "observation_space": None, "action_space": None}
    return SimpleBenchmark(environment, **described | {"max_episode_steps": 22, **options})


def record(rewards, failure=None, observations=None, metrics=None):
    first, *rest = observations or range(len(rewards) + 1)
    steps = [Transition(r, Step(o, r, False, metrics=metrics)) for r, o in zip(rewards, rest, strict=True)]
    return EpisodeRecord(EpisodeSpec(1), 2, first, steps, failure)


def load(artifact):
    return dict(np.load(io.BytesIO(artifact.content)))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 2**64 - 1), min_size=3, max_size=3), st.sampled_from([31, 32, 64]))
def test_splits_cannot_overlap_whatever_their_seeds(seeds, bits):
    benchmark = simple(seed_bits=bits)
    for number, (split, seed) in enumerate(zip(("train", "validation", "test"), seeds, strict=True)):
        plan = benchmark.episodes(split, seed=seed, count=50)
        assert plan[:7] == benchmark.episodes(split, seed=seed, count=7)
        assert len(set(plan)) == 50
        assert all(e.environment_seed % 4 == number and e.environment_seed < 2**bits for e in plan)


def test_one_splits_seeds_tell_nothing_of_anothers():
    train, test = (simple().episodes(split, seed=0, count=200) for split in ("train", "test"))
    assert len({a.environment_seed ^ b.environment_seed for a, b in zip(train, test, strict=True)}) == 200


def test_an_unknown_split_gets_a_suggestion():
    with pytest.raises(ConfigError, match="Did you mean 'validation'"):
        simple().episodes("valid", seed=0, count=1)


def test_the_step_limit_is_supplied():
    environment = simple(max_episode_steps=2).make_environment(EpisodeSpec(0))
    environment.reset()
    assert [environment.step(1).truncated for _ in range(2)] == [False, True]
    environment.close()


def test_a_failed_episode_stays_in_the_mean_with_the_published_score():
    benchmark = simple(failure_score=-10)
    feedback = benchmark.feedback([record([1, 3]), record([100], "timeout")])
    assert benchmark.spec.metadata["failure_score"] == -10
    assert (feedback.score, feedback.content["scores"]) == (-3, [4, -10])
    assert (feedback.content["completed_mean_return"], feedback.content["policy_failures"]) == (4, 1)


def test_a_failure_does_not_pay_even_if_the_failure_score_is_too_high():
    benchmark = simple(failure_score=-10)
    assert benchmark.feedback([record([-50]), record([], "exception")]).content["scores"] == [-50, -50]
    assert benchmark.feedback([record([-50], "exception")]).score == -50


def test_a_range_gives_the_failure_score_and_stays_out_of_the_spec():
    benchmark = simple(score_range=(-5, 22), target=20)
    assert (benchmark.target, benchmark.score_range, benchmark.failure_score) == (20, (-5, 22), -5)
    assert benchmark.spec == simple(failure_score=-5).spec
    assert (simple().target, simple().score_range) == (None, (-np.inf, np.inf))


def test_a_policy_is_not_blamed_for_an_observation_of_another_shape():
    benchmark = simple(observation_space={"type": "box", "shape": [2]}, failure_score=0)
    with pytest.raises(BenchmarkError, match=r"the observation of step 1 is \[0, 0, 0\]"):
        benchmark.feedback([record([1], "exception", observations=[[0, 0], [0, 0, 0]])])


def test_a_failed_episode_is_no_success():
    won = {"success": True}
    records = [
        record([1], metrics=won),
        record([1]),
        record([1], "timeout", metrics=won),
        record([], "timeout"),
    ]
    content = simple(success="Wins.").feedback(records).content
    assert (content["success_rate"], content["successes"]) == (0.25, [True, False, False, False])


def test_traces_split_containers_and_keep_irregular_values_as_json():
    observations = [{"at": (n, [0.5, n]), "say": "é" * n, "hand": [1] * n, "raw": b"\0"} for n in range(3)]
    trace = load(simple().feedback([record([1.0, 2.0], observations=observations)]).artifacts[0])
    assert trace["rewards"].tolist() == trace["actions"].tolist() == [1, 2]
    assert trace["observations.at.1"].tolist() == [[0.5, 0], [0.5, 1], [0.5, 2]]
    assert trace["observations.say"].tolist() == ["", "é", "éé"]
    assert [json.loads(text) for text in trace["observations.hand"]] == [[], [1], [1, 1]]
    assert json.loads(trace["observations.raw"][0]) == {"$type": "bytes", "base64": "AA=="}


class Frames(Sequence):
    """Makes each frame when asked, as the Host's records do."""

    def __len__(self):
        return 200

    def __getitem__(self, index):
        if index >= len(self):
            raise IndexError(index)
        return Transition(
            index, Step(TensorValue("uint8", (480, 640, 3), bytes([index + 1]) * 921_600), 1, False)
        )


def test_large_frames_are_thinned_out_in_bounded_memory():
    large = record([], observations=[TensorValue("uint8", (480, 640, 3), bytes(921_600))])
    object.__setattr__(large, "transitions", Frames())
    tracemalloc.start()
    trace = load(simple().feedback([large]).artifacts[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * 2**20
    assert trace["actions"].tolist() == list(range(200))
    assert trace["observations"][:, 0, 0, 0].tolist() == trace["observation_steps"].tolist()
    assert trace["observation_steps"].tolist() == [*range(18), *range(32, 201, 16)]  # its opening is whole


def test_ten_thousand_episodes_all_count_and_the_first_are_traced():
    feedback = simple().feedback([record([1.0])] * 10_000)
    assert len(feedback.content["scores"]) == 10_000
    assert len(feedback.artifacts) == feedback.content["traced_episodes"] == 256


def test_a_contact_sheet_runs_from_the_start_to_the_last_step():
    feedback = simple(Drawn, contact_sheet=1).feedback([record([1] * 22)] * 2)
    assert [a.name for a in feedback.artifacts] == ["traces/0000.npz", "traces/0001.npz", "pictures/0000.png"]
    sheet = np.asarray(Image.open(io.BytesIO(feedback.artifacts[-1].content)))
    assert sheet[100::176, 100::322, 0].ravel().tolist() == list(range(0, 240, 20))


def test_an_environment_that_cannot_draw_says_so():
    with pytest.raises(BenchmarkError, match=r"needs a render\(\) method"):
        simple(contact_sheet=1)
