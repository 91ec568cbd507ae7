"""How a record describes its Benchmark and its sandbox, and whether they are still the same."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from .._base.fields import finite
from .._base.intervals import Bounds
from .._base.json_values import to_json
from ..authoring import SimpleBenchmark
from ..authoring.contract import Benchmark, BenchmarkSpec
from ..authoring.opening import open_environment
from ..authoring.replay import Diverged, replay
from ..errors import BenchmarkError
from ..evaluation.faults import trusted
from ..execution.backend import Execution
from ..execution.linux.sandbox import SandboxExecution
from ..record.events import Confined, Origin, StoredBenchmark
from ..record.reader import Record, Trajectory
from ..record.redaction import conceal
from .provenance import provenance
from .stages import Stages


def stored_benchmark(spec: BenchmarkSpec) -> StoredBenchmark:
    return StoredBenchmark(**to_json(spec.as_dict()), environment_digest=spec.environment_digest)


def private_options(benchmark: Benchmark) -> dict[str, int]:
    return dict(getattr(benchmark, "private_options", {}))


def score_range(benchmark: Benchmark) -> Bounds:
    low, high = getattr(benchmark, "score_range", None) or (-math.inf, math.inf)
    return (float(low) if math.isfinite(low) else None, float(high) if math.isfinite(high) else None)


def target(benchmark: Benchmark) -> float | None:
    value = getattr(benchmark, "target", None)
    return None if value is None else finite(value, "Benchmark.target")


def stored_origin(origin: Origin, benchmark: Benchmark) -> Origin:
    """With no key, and no private option."""
    private = private_options(benchmark)
    options = {name: value for name, value in origin.options.items() if name not in private}
    return Origin(**conceal(msgspec.structs.asdict(origin) | {"options": options}))


def stored_execution(execution: Execution) -> Confined:
    settings = execution.settings()
    defaults = tuple(
        name for name, value in (settings or {}).items() if value == getattr(type(execution), name, None)
    )
    return Confined(settings, execution.enforced, execution.name, defaults)


def sandbox_for(record: Record) -> SandboxExecution:
    """For playing a record's Programs again: its Policies' limits, and no trust in what else it says."""
    recorded = record.state.executions[-1].sandbox or {}
    names = ("packages", "memory_bytes", "file_bytes", "disk_bytes", "threads")
    return SandboxExecution(**{name: recorded[name] for name in names if name in recorded})


def changes_since(record: Record, benchmark: Benchmark) -> list[str]:
    """How this machine and its packages differ from those of the Run's Hosts."""
    now = provenance(benchmark)
    changes = [change for was in record.state.provenances if was for change in was.differences(now)]
    return list(dict.fromkeys(changes))


def with_changes(record: Record, benchmark: Benchmark, difference: str) -> str:
    """Another simulator or processor is the likelier cause of a difference, so it comes first."""
    if changes := changes_since(record, benchmark):
        return f"{'; '.join(changes)}. That may be why {difference}"
    if None in record.state.provenances:
        return f"{difference}. The record does not say which versions of Python and the simulator made it"
    return difference


@contextmanager
def naming_changes(record: Record, benchmark: Benchmark) -> Iterator[None]:
    try:
        yield
    except BenchmarkError as error:
        raise BenchmarkError(with_changes(record, benchmark, str(error))) from error


def as_recorded(record: Record, benchmark: Benchmark) -> Benchmark:
    """A Run keeps the failure score that it began with."""
    spec = record.state.started.benchmark
    if not (spec.has_stand_in_failure_score and isinstance(benchmark, SimpleBenchmark)):
        return benchmark
    kept = copy.copy(benchmark)
    kept.failure_score = spec.metadata["failure_score"]
    return kept


def require_same_spec(record: Record, benchmark: Benchmark) -> None:
    given = stored_benchmark(benchmark.spec).essentials()
    for name, value in record.state.started.benchmark.essentials().items():
        if given[name] != value:
            raise _changed(f"its {name} was {value!r:.80} and is {given[name]!r:.80}")
    if private_options(benchmark) != (private := record.state.started.private_options):
        names = " and ".join(private or private_options(benchmark))
        raise _changed(f"it has another {names}; recorded_benchmark(Record(path)) builds the recorded one")


def require_same_episodes(record: Record, stages: Stages) -> None:
    if stages.pool_digest != record.state.started.pool_digest:
        raise _changed("it plans other training Episodes")


def require_same_rewards(record: Record, benchmark: Benchmark) -> None:
    """Equal specs can hide other dynamics, so the Actions of the latest recorded Episode are played again."""
    if not (latest := next(reversed(record.state.submissions.values()), None)):
        return
    trajectory = next(record.trajectories(latest.evaluation))
    difference = other_rewards(benchmark, trajectory)
    # A Benchmark that never repeats itself differs in a new way each time, and has not changed.
    if difference and difference == other_rewards(benchmark, trajectory):
        raise _changed(f"the Actions of {latest.submission_id} now earn other rewards: {difference}")


def other_rewards(benchmark: Benchmark, trajectory: Trajectory) -> str | None:
    """How the Actions of a recorded Episode now earn other rewards, if they do."""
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
