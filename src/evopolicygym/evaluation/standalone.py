"""`evaluate`: an Evaluation outside any Run."""

import atexit
import os
from dataclasses import dataclass

from .._base.fields import Checked, EpisodeCount, Positive, Seconds, Seed, Text, instance_of
from ..authoring.contract import Benchmark
from ..execution.backend import Execution
from ..execution.choice import or_default
from ..program import Program
from ..results import EvaluationResult
from .episode import Limits
from .evaluator import Evaluator, OnProgress, ignore_progress
from .local import EvaluationSetup
from .plans import evaluation_plan, require_benchmark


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
) -> EvaluationResult:
    """Play each Episode in a fresh Policy process, and have the Benchmark score them.

    A Policy's failure is part of the result; any other fault raises `EvaluationError`.
    `progress` is told how many Episodes are done.
    """
    config = instance_of(EvaluationConfig)(config or EvaluationConfig(), "config")
    instance_of(Program)(program, "program")
    require_benchmark(benchmark)
    plan = evaluation_plan(benchmark, config.split, config.seed, config.episodes)
    setup = EvaluationSetup(program, benchmark, Limits.of(config))
    evaluator = _borrow(or_default(execution))
    try:
        return evaluator.evaluate(setup, plan, config.workers, progress).result
    finally:
        _idle.append(evaluator)


# Starting a template takes longer than a hundred short Episodes, so it stays warm for the next call.
_idle: list[Evaluator] = []


def _borrow(execution: Execution) -> Evaluator:
    try:
        while (evaluator := _idle.pop()).execution != execution:
            evaluator.close()
    except IndexError:
        return Evaluator(execution)
    return evaluator


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


os.register_at_fork(after_in_child=_idle.clear)  # they stay the parent's
