"""`evaluate`: an Evaluation outside any Run."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from .._base.fields import Checked, EpisodeCount, Positive, Seconds, Seed, Text, instance_of
from ..authoring.contract import Benchmark
from ..execution.backend import Execution
from ..execution.choice import or_default
from ..program import Program
from ..results import EvaluationResult
from .cancelling import NEVER
from .episode import Limits
from .local import EvaluationSetup
from .plans import evaluation_plan, require_benchmark
from .playing import play_plan

OnProgress = Callable[[int], None]


def ignore_progress(done: int) -> None:
    """The OnProgress of a caller that wants none."""


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig(Checked):
    split: Text = "validation"
    episodes: EpisodeCount = 1
    seed: Seed = 0
    episode_timeout_seconds: Seconds = 30.0
    """The Policy's own time in one Episode."""
    environment_timeout_seconds: Seconds = 60.0
    """One call of the Environment. Past this it counts as hung, which aborts the Evaluation."""
    workers: Positive | None = None
    """Episodes at once. None: as many as pay if the Benchmark is `parallel_safe`, otherwise one."""


def evaluate(
    program: Program,
    benchmark: Benchmark,
    *,
    execution: Execution | None = None,
    config: EvaluationConfig | None = None,
    progress: OnProgress = ignore_progress,
    cancel: Event | None = None,
) -> EvaluationResult:
    """Play each Episode in a fresh Policy process, and have the Benchmark score them.

    A Policy's failure is part of the result; any other fault raises `EvaluationError`.
    `progress` is told how many Episodes are done. Setting `cancel` raises `EvaluationCancelled`.
    """
    config = instance_of(EvaluationConfig)(config or EvaluationConfig(), "config")
    instance_of(Program)(program, "program")
    require_benchmark(benchmark)
    plan = evaluation_plan(benchmark, config.split, config.seed, config.episodes)
    setup = EvaluationSetup(program, benchmark, Limits.of(config))
    cancel = instance_of(Event)(cancel or NEVER, "cancel")
    played = play_plan(
        setup, plan, or_default(execution), config.workers, lambda done, _: progress(done), cancel
    )
    return played.result
