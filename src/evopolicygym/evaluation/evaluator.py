"""Warm processes, and the choice of where Episodes are played: in the Host, or on workers."""

import math
import time
from collections.abc import Callable

from ..execution.backend import Execution
from .cores import count_free
from .crew import Crew
from .local import EvaluationSetup, playing
from .policies.runtime import Runtime
from .tally import Tally
from .worker import NotPortable

# Work that pays for starting one more worker, and for handing a plan to warm ones.
_WORTH_A_START_SECONDS = 1.0
_WORTH_A_HANDOVER_SECONDS = 0.03


class Evaluator:
    """Holds templates and workers between Evaluations. It serves one thread at a time."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.runtime = Runtime(execution)
        self._crew = Crew(execution)
        self._pace = ("", 0.0)  # a Benchmark, and the seconds that its Episodes took last
        self._missed_seconds = 0.0  # of play that workers could have shared

    @property
    def workers(self) -> int:
        return len(self._crew)

    def play(self, setup: EvaluationSetup, tally: Tally, workers: int | None) -> None:
        """Play for as long as `tally` wants more."""
        self._crew.dismiss_if_outdated()
        if workers and workers > 1:
            self._crew.play(setup, tally, min(workers, len(tally.pending)))
            return
        if not workers and getattr(setup.benchmark, "parallel_safe", False) and len(self._crew.cores) > 1:
            try:
                self._play_as_it_pays(setup, tally)
            except NotPortable:
                self._crew.close()
                self._missed_seconds = -math.inf
        self._play_here(setup, tally, lambda: False)

    def _play_as_it_pays(self, setup: EvaluationSetup, tally: Tally) -> None:
        """Play here while workers would not be quicker, or are still starting."""
        count, pending = 1, tally.pending

        def workers_are_quicker(own_cores: int = 1) -> bool:
            nonlocal count
            ahead = len(pending) * self._pace[1] if self._pace[0] == setup.benchmark.spec.id else 0
            if len(pending) < 2 or ahead < _WORTH_A_HANDOVER_SECONDS:
                return False
            count = min(count_free(self._crew.cores) + own_cores, len(self._crew.cores), len(pending))
            if count < 2:
                return False  # another Run has the other cores
            self._missed_seconds += self._pace[1]
            if (worthwhile := max(self._missed_seconds + ahead, 0) / _WORTH_A_START_SECONDS) >= 2:
                self._crew.hire(setup, min(count, int(worthwhile)))
            return self._crew.ready() == len(self._crew) > 1

        if not workers_are_quicker(own_cores=0):
            self._play_here(setup, tally, workers_are_quicker)
        if tally.wants_more():
            self._crew.play(setup, tally, min(len(self._crew), count))

    def _play_here(self, setup: EvaluationSetup, tally: Tally, enough: Callable[[], bool]) -> None:
        if not tally.wants_more():
            return
        spool, name = tally.spools[0], setup.benchmark.spec.id
        with playing(setup, self.runtime, spool.descriptor, tally.cancel) as play:
            start, count = time.monotonic(), 0
            while tally.wants_more():
                position, planned = tally.pending.popleft()
                tally.keep(position, play(planned), spool)
                count += 1
                self._pace = name, (time.monotonic() - start) / count
                if enough():
                    return

    def close(self) -> None:
        self._crew.close()
        self.runtime.close()
