"""How a record describes its Benchmark and its sandbox, and whether they are still the same."""

import dataclasses

import msgspec

from .._base.json_values import to_json
from ..authoring.contract import Benchmark
from ..authoring.opening import open_environment
from ..authoring.replay import Diverged, replay
from ..errors import BenchmarkError
from ..evaluation.evaluator import trusted
from ..execution.modes import Execution, ProcessExecution, SandboxExecution
from ..record.events import Confined, StoredBenchmark
from ..record.reader import Record, Trajectory
from .stages import Stages


def stored_benchmark(benchmark: Benchmark) -> StoredBenchmark:
    spec = benchmark.spec
    return StoredBenchmark(**to_json(spec.as_dict()), environment_digest=spec.environment_digest)


def stored_execution(execution: Execution) -> Confined:
    sandbox = dataclasses.asdict(execution) if isinstance(execution, SandboxExecution) else None
    return Confined(sandbox, execution.enforced)


def recorded_execution(stored: Confined) -> Execution:
    return ProcessExecution.unsafe() if stored.sandbox is None else SandboxExecution(**stored.sandbox)


def require_same_spec(record: Record, benchmark: Benchmark) -> None:
    recorded, given = (
        msgspec.structs.asdict(b) for b in (record.state.started.benchmark, stored_benchmark(benchmark))
    )
    for name, value in recorded.items():
        if given[name] != value:
            raise _changed(f"its {name} was {value!r:.80} and is {given[name]!r:.80}")


def require_same_episodes(record: Record, stages: Stages) -> None:
    if stages.pool_digest != record.state.started.pool_digest:
        raise _changed("it plans other training Episodes")


def require_same_rewards(record: Record, benchmark: Benchmark) -> None:
    """Equal specs can hide other dynamics, so the Actions of the latest recorded Episode are played again."""
    if not (latest := next(reversed(record.state.submissions.values()), None)):
        return
    trajectory = next(record.trajectories(latest.evaluation))
    # A Benchmark that never repeats itself differs in a new way each time, and has not changed.
    if (difference := _difference(benchmark, trajectory)) and difference == _difference(
        benchmark, trajectory
    ):
        raise _changed(f"the Actions of {latest.submission_id} now earn other rewards: {difference}")


def _difference(benchmark: Benchmark, trajectory: Trajectory) -> str | None:
    with (
        trusted("an Episode"),
        open_environment(benchmark.make_environment, trajectory.episode) as environment,
    ):
        environment.reset()
        try:
            steps = replay(environment, trajectory.actions, trajectory.rewards)
            for step, reward in zip(steps, trajectory.rewards, strict=True):
                if step.reward != reward:
                    break  # only rounding, as on another processor; from here it may grow
        except Diverged as error:
            return str(error)
    return None


def _changed(how: str) -> BenchmarkError:
    return BenchmarkError(f"this is not the Benchmark that the Run began with: {how}")
