"""An Episode depends on its EpisodeSpec and its Actions, and on nothing else."""

import dataclasses
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from ...policy import PolicyValue
from ..contract import Benchmark, Environment, EpisodeRecord, Step, Transition
from ..generators import seeded_globals
from . import plans
from .play import POLICY_SEED, opened, step
from .report import BenchmarkFixture, Fault, calling

_SECONDS = 1.0  # of one replay; a slow simulator is compared on its first steps only
_TRAVELLING_STEPS = 200
_SHARED = "Episodes share state, such as a generator of the module's own, a class attribute or one simulator"


def check_fixture(benchmark: Benchmark, fixture: BenchmarkFixture) -> None:
    transitions: list[Transition] = []
    with opened(benchmark, fixture.episode) as (environment, observation):
        for number, action in enumerate(fixture.actions, 1):
            if transitions and transitions[-1].step.done:
                raise Fault("invalid_fixture", f"the Episode had ended before the fixture's Action {number}")
            if not isinstance(result := step(environment, action), Step):
                raise Fault("invalid_fixture", f"the fixture's Action {number} was refused: {result}")
            if number >= benchmark.spec.max_episode_steps and not result.done:
                raise Fault("step_limit", f"an Episode did not end within max_episode_steps, {number}")
            transitions.append(Transition(action, result))
    record = EpisodeRecord(fixture.episode, POLICY_SEED, observation, transitions)
    if difference := first_difference(benchmark, record, seconds=float("inf")):
        raise Fault("nondeterministic", f"a fixture played twice gave {difference}")


def check_repeats(benchmark: Benchmark, record: EpisodeRecord) -> None:
    if difference := first_difference(benchmark, record):
        raise Fault(
            "nondeterministic",
            f"the same Episode and Actions gave {difference}. Either some randomness does not come from "
            "environment_seed, or state is shared with the Episodes before it",
        )


def check_independence(benchmark: Benchmark, records: Sequence[EpisodeRecord]) -> None:
    # The last Episode is replayed straight after itself, the first after others, and then beside another.
    check_repeats(benchmark, records[-1])
    if len(records) > 1 and (difference := first_difference(benchmark, records[0])):
        raise Fault("shared_state", f"after other Episodes, an Episode gave {difference}. {_SHARED}")
    with opened(benchmark, records[-1].episode) as (neighbour, _):
        its_steps = (_step_aside(neighbour, action) for action in records[-1].actions[:20])
        if difference := first_difference(benchmark, records[0], between=its_steps):
            raise Fault("shared_state", f"beside another Episode, an Episode gave {difference}. {_SHARED}")


def _step_aside(neighbour: Environment, action: PolicyValue) -> object:
    with seeded_globals(0):  # the Host gives each Episode the global generators for itself
        return step(neighbour, action)


def check_another_process(benchmark: Benchmark, record: EpisodeRecord) -> None:
    """Catches what only differs between processes, such as `hash("text")` or the order of a set."""
    parallel = getattr(benchmark, "parallel_safe", False)
    record = dataclasses.replace(record, transitions=record.transitions[:_TRAVELLING_STEPS])
    try:
        with calling("pickling the Benchmark, which is parallel_safe,", "not_parallel_safe"):
            job = cloudpickle.dumps((benchmark, plans.sample(benchmark), record))
        difference = _run_elsewhere(job)
    except Fault:
        if parallel:
            raise
        return  # no promise was made that this Benchmark can leave its process
    if difference:
        raise Fault(
            "nondeterministic",
            f"another process gave {difference}. Look for hash(), the order of a set, or shared state",
        )


def _run_elsewhere(job: bytes) -> str:
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": hash_seed}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")  # not stdout, to which simulators print
        command = [sys.executable, "-c", f"from {__name__} import _answer; _answer()", str(answer)]
        done = subprocess.run(command, input=job, env=variables, capture_output=True)
        if not answer.exists():
            text = done.stderr.decode(errors="replace")
            raise Fault("not_parallel_safe", "the Benchmark is parallel_safe, but fails in a worker", text)
        return answer.read_text("utf-8")


def _answer() -> None:
    benchmark, plan, record = pickle.load(sys.stdin.buffer)
    difference = first_difference(benchmark, record) if plans.sample(benchmark) == plan else "another plan"
    Path(sys.argv[1]).write_text(difference, "utf-8")


def first_difference(
    benchmark: Benchmark, record: EpisodeRecord, seconds: float = _SECONDS, between: Iterable[Any] = ()
) -> str:
    """Play the record's Actions again. Says what differs first, or "" if nothing does."""
    with opened(benchmark, record.episode) as (environment, observation):
        if observation != record.initial_observation:
            return f"another first observation ({observation!r:.60}, not {record.initial_observation!r:.60})"
        deadline, disturbances = time.monotonic() + seconds, iter(between)
        for number, transition in enumerate(record.transitions, 1):
            next(disturbances, None)
            if not isinstance(result := step(environment, transition.action), Step):
                return f"a refusal at step {number} ({result})"
            for name in (field.name for field in dataclasses.fields(Step)):
                if (new := getattr(result, name)) != (old := getattr(transition.step, name)):
                    return f"another value of {name} at step {number} ({new!r:.60}, not {old!r:.60})"
            if time.monotonic() > deadline:
                break
    return ""
