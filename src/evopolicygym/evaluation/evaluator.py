"""Evaluations on warm processes: what `evaluate`, Submissions, Validation and Assessment share."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .._base.fields import unchecked
from ..authoring.contract import EpisodeRecord
from ..errors import BenchmarkError, EvaluationError
from ..execution.backend import Execution
from ..results import EvaluationResult, Feedback
from .cores import count_free
from .episode import Planned, Played
from .local import EvaluationSetup, playing
from .policies.runtime import Runtime
from .pool import Keep, Pending, WorkerPool
from .spool import Spool, Transitions
from .worker import NotPortable

# Work that pays for starting one more worker, and for handing a plan to warm ones.
_WORTH_A_START_SECONDS = 1.0
_WORTH_A_HANDOVER_SECONDS = 0.03

OnProgress = Callable[[int], None]


def ignore_progress(done: int) -> None:
    """The OnProgress of a caller that wants none."""


@dataclass(frozen=True)
class PlayedEvaluation:
    result: EvaluationResult
    records: tuple[EpisodeRecord, ...]


@contextmanager
def trusted(activity: str) -> Iterator[None]:
    """Turn a fault of the Benchmark or the Host into `EvaluationError`, so that it never becomes a score."""
    try:
        yield
    except EvaluationError:
        raise
    except (Exception, SystemExit) as error:
        raise EvaluationError(f"{activity} failed: {type(error).__name__}: {error}") from error


class Evaluator:
    """Holds templates and workers between Evaluations. It serves one thread at a time."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.runtime = Runtime(execution)
        self._pool = WorkerPool(execution)
        self._pace = ("", 0.0)  # a Benchmark, and the seconds that its Episodes took last
        self._missed_seconds = 0.0  # of play that workers could have shared

    def evaluate(
        self, setup: EvaluationSetup, plan: Sequence[Planned], workers: int | None, progress: OnProgress
    ) -> PlayedEvaluation:
        """A fault ends every process of this Evaluator. The next Evaluation starts new ones."""
        results: dict[int, tuple[Played, Spool]] = {}

        def keep(position: int, played: Played, spool: Spool) -> None:
            results[position] = played, spool
            progress(len(results))

        try:
            with trusted("an Episode"):
                self._play(setup, plan, workers, keep)
                for spool in {spool for _, spool in results.values()}:
                    spool.seal()
            records = tuple(_record(planned, *results[position]) for position, planned in enumerate(plan))
            with trusted("Benchmark.feedback"):
                feedback = setup.benchmark.feedback(records)
                if not isinstance(feedback, Feedback):
                    raise BenchmarkError(f"it returned a {type(feedback).__name__}, not a Feedback")
        except BaseException:
            self.close()
            raise
        spec, summaries = (
            setup.benchmark.spec,
            [results[position][0].summary for position in range(len(plan))],
        )
        result = EvaluationResult(
            spec.id, spec.environment_digest, setup.program.digest, feedback, tuple(summaries)
        )
        return PlayedEvaluation(result, records)

    def _play(self, setup: EvaluationSetup, plan: Sequence[Planned], workers: int | None, keep: Keep) -> None:
        pending = deque(enumerate(plan))
        self._pool.dismiss_if_outdated()
        if workers and workers > 1:
            self._pool.play(setup, pending, min(workers, len(plan)), keep)
        elif not workers and getattr(setup.benchmark, "parallel_safe", False) and len(self._pool.cores) > 1:
            try:
                self._play_as_it_pays(setup, pending, keep)
            except NotPortable:
                self._pool.close()
                self._missed_seconds = -math.inf
        self._play_here(setup, pending, keep, lambda: False)

    def _play_as_it_pays(self, setup: EvaluationSetup, pending: Pending, keep: Keep) -> None:
        """Play here while workers would not be quicker, or are still starting."""
        count = 1

        def workers_are_quicker(own_cores: int = 1) -> bool:
            nonlocal count
            ahead = len(pending) * self._pace[1] if self._pace[0] == setup.benchmark.spec.id else 0
            if len(pending) < 2 or ahead < _WORTH_A_HANDOVER_SECONDS:
                return False
            count = min(count_free(self._pool.cores) + own_cores, len(self._pool.cores), len(pending))
            if count < 2:
                return False  # another Run has the other cores
            self._missed_seconds += self._pace[1]
            if (worthwhile := max(self._missed_seconds + ahead, 0) / _WORTH_A_START_SECONDS) >= 2:
                self._pool.hire(setup, min(count, int(worthwhile)))
            return self._pool.ready() == len(self._pool) > 1

        if not workers_are_quicker(own_cores=0):
            self._play_here(setup, pending, keep, workers_are_quicker)
        if pending:
            self._pool.play(setup, pending, min(len(self._pool), count), keep)

    def _play_here(
        self, setup: EvaluationSetup, pending: Pending, keep: Keep, enough: Callable[[], bool]
    ) -> None:
        if not pending:
            return
        spool, name = Spool(), setup.benchmark.spec.id
        with playing(setup, self.runtime, spool.descriptor) as play:
            start, count = time.monotonic(), 0
            while pending:
                position, planned = pending.popleft()
                keep(position, play(planned), spool)
                count += 1
                self._pace = name, (time.monotonic() - start) / count
                if enough():
                    return

    def close(self) -> None:
        self._pool.close()
        self.runtime.close()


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
