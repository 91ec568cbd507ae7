import dataclasses
import math
import pickle

import pytest

from evopolicygym import EvaluationConfig
from evopolicygym.authoring import (
    Artifact,
    BenchmarkSpec,
    EpisodeRecord,
    EpisodeSpec,
    Feedback,
    Step,
    Transition,
)
from evopolicygym.execution import ProcessExecution, SandboxExecution
from evopolicygym.policy import PolicyContext
from evopolicygym.results import EpisodeSummary
from evopolicygym.run import RunConfig


def artifact(name):
    return Artifact(name, "text/plain", b"")


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: EvaluationConfig(episodes=0), "episodes"),
        (lambda: EvaluationConfig(episodes=True), "episodes"),
        (lambda: EvaluationConfig(episodes=10**9), "episodes"),
        (lambda: EvaluationConfig(seed=2**64), "seed"),
        (lambda: EvaluationConfig(episode_timeout_seconds=math.nan), "episode_timeout_seconds"),
        (lambda: RunConfig(validation=16), "validation"),
        (lambda: RunConfig(finish_budget_policy="never"), "finish_budget_policy"),
        (
            lambda: RunConfig(
                episode_pool_size=2, max_submissions=2, finish_budget_policy="require_budget_exhaustion"
            ),
            "spend",
        ),
        (lambda: Step(None, math.inf, True), "reward"),
        (lambda: Step(None, 0, 1), "terminated"),
        (lambda: Feedback(math.nan), "score"),
        (lambda: Feedback(0, artifacts=[artifact("a"), artifact("a")]), "twice"),
        (lambda: Feedback(0, artifacts=[artifact("a"), artifact("a/b")]), "folder"),
        (lambda: artifact("../a"), "safe"),
        (lambda: Artifact("a", "text/plain", "text"), "bytes"),
        (lambda: artifact("/a"), "safe"),
        (lambda: EpisodeSummary("policy_failed", 1.0, 0, "timeout"), "reward"),
        (lambda: ProcessExecution(), "unsafe"),
        (lambda: SandboxExecution(packages=["no_such_package"]), "no_such_package"),
        (lambda: SandboxExecution(paths="/usr"), "list"),
        (lambda: SandboxExecution(hosts=["two words"]), "host"),
    ],
)
def test_a_bad_field_is_named(make, named):
    with pytest.raises(ValueError, match=named):
        make()


def test_authors_can_build_compare_and_copy_records():
    step = Step([1], 2, False)
    record = EpisodeRecord(
        EpisodeSpec(1),
        2,
        None,
        [Transition(0, step), Transition(0, dataclasses.replace(step, truncated=True))],
    )
    assert (record.total_reward, record.steps, record.transitions[-1].step.done) == (4, 2, True)
    assert pickle.loads(pickle.dumps(record)) == record
    with pytest.raises(dataclasses.FrozenInstanceError):
        step.reward = 3


def test_the_environment_digest_ignores_key_order_but_not_types():
    def digest(parameters):
        return BenchmarkSpec("a", "b", None, None, {}, 1, "m", "maximize", parameters).environment_digest

    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})
    assert len({digest({"a": value}) for value in (1, 1.0, True, "1", b"1", [1], (1,))}) == 7


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (BenchmarkSpec("a", "b", {"k": [1]}, None, {}, 1, "m", "maximize"), "observation_space"),
        (BenchmarkSpec("a", "b", None, None, {"k": [1]}, 1, "m", "maximize"), "metadata"),
        (BenchmarkSpec("a", "b", None, None, {}, 1, "m", "maximize", {"k": [1]}), "environment_parameters"),
        (EpisodeSpec(0, {"k": [1]}), "scenario"),
        (Step({"k": [1]}, 0, False), "observation"),
        (Step(0, 0, False, metrics={"k": [1]}), "metrics"),
        (Transition({"k": [1]}, Step(0, 0, False)), "action"),
        (EpisodeRecord(EpisodeSpec(0), 0, {"k": [1]}, ()), "initial_observation"),
        (Feedback(0, {"k": [1]}), "content"),
        (PolicyContext({"k": [1]}, None, {}, {}, 0), "observation_space"),
        (PolicyContext(None, None, {"k": [1]}, {}, 0), "metadata"),
    ],
)
def test_changing_what_was_read_leaves_the_value_as_it_was(value, field):
    getattr(value, field)["k"].append(2)
    assert getattr(value, field) == {"k": [1]}
