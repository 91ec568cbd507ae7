"""Evaluations on the shared pool: what `evaluate`, Submissions, Validation and Assessment all do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Event

from .._base.fields import unchecked
from .._base.simulators import running_a_simulator
from ..authoring.contract import EpisodeRecord
from ..errors import BenchmarkError
from ..execution.backend import Execution
from ..program import Program
from ..results import EvaluationResult, Feedback
from .cancelling import NEVER, raise_if_cancelled
from .episode import Planned, Played
from .evaluator import Evaluator
from .faults import trusted
from .local import EvaluationSetup
from .policies.runtime import LoadedProgram
from .pool import POOL
from .spool import Spool, Transitions
from .tally import OnEpisode, Tally, ignore_episodes


@dataclass(frozen=True)
class PlayedEvaluation:
    result: EvaluationResult
    records: tuple[EpisodeRecord, ...]
    policy_seconds: tuple[float, ...]
    """The Policy's own time in each Episode. It varies, so it is no part of the result."""
    logs: tuple[Callable[[], bytes], ...]
    """Each reads what the Policy printed in an Episode."""


def play_plan(
    setup: EvaluationSetup,
    plan: Sequence[Planned],
    execution: Execution,
    workers: int | None,
    progress: OnEpisode = ignore_episodes,
    cancel: Event = NEVER,
) -> PlayedEvaluation:
    tally = Tally(plan, progress, cancel, others_wait=lambda: POOL.wanted)
    with trusted("an Episode"):
        while tally.pending:
            with _borrowed(execution, setup.program, cancel) as evaluator:
                tally.begin_turn()
                evaluator.play(setup, tally, workers)
        for spool in tally.spools.values():
            spool.seal()
    outcomes = [tally.results[position] for position in range(len(plan))]
    records = tuple(_record(planned, *outcome) for planned, outcome in zip(plan, outcomes, strict=True))
    with trusted("Benchmark.feedback"), running_a_simulator():
        feedback = setup.benchmark.feedback(records)
        if not isinstance(feedback, Feedback):
            raise BenchmarkError(f"it returned a {type(feedback).__name__}, not a Feedback")
    spec = setup.benchmark.spec
    episodes = [played for played, _ in outcomes]
    summaries = tuple(played.summary for played in episodes)
    result = EvaluationResult(spec.id, spec.environment_digest, setup.program.digest, feedback, summaries)
    seconds = tuple(played.policy_seconds for played in episodes)
    logs = tuple(partial(spool.read, *played.log) for played, spool in outcomes)
    return PlayedEvaluation(result, records, seconds, logs)


@contextmanager
def loaded(program: Program, execution: Execution, cancel: Event = NEVER) -> Iterator[LoadedProgram]:
    """The compiled Program. Keep the block short, as it holds an Evaluator."""
    with trusted("loading a Program"), _borrowed(execution, program, cancel) as evaluator:
        yield evaluator.runtime.load(program, cancel)


@contextmanager
def _borrowed(execution: Execution, program: Program, cancel: Event) -> Iterator[Evaluator]:
    with POOL.borrow(execution, program, cancel) as evaluator:
        try:
            yield evaluator
        except Exception:
            raise_if_cancelled(cancel)  # what it interrupts looks like a fault
            raise


def _record(planned: Planned, played: Played, spool: Spool) -> EpisodeRecord:
    record: EpisodeRecord = unchecked(
        EpisodeRecord,
        episode=planned.episode,
        policy_seed=planned.policy_seed,
        transitions=Transitions(spool, played.place),
        policy_failure=played.summary.failure,
        total_reward=played.total_reward,
    )
    return record
