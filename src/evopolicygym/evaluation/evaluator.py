"""Warm processes, and the choice of where Episodes are played: in the Host, or on workers."""

import time
from collections.abc import Callable

from .._base.lifeline import LIFELINE
from ..execution.backend import Execution
from .cores import count_free
from .crew import Crew
from .local import EvaluationSetup, playing
from .policies.runtime import Runtime
from .tally import Tally
from .worker import FaultInWorker, NotPortable

# Work that pays for starting one more worker, and for handing a plan to warm ones.
_WORTH_A_START_SECONDS = 1.0
_WORTH_A_HANDOVER_SECONDS = 0.03

type Enough = Callable[[], bool]  # asked after each Episode


class Evaluator:
    """Holds templates and workers between Evaluations. It serves one thread at a time."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.runtime = Runtime(execution)
        self._crew = Crew(execution)
        self._pace = ("", 0.0)  # a Benchmark, and the seconds that its Episodes took last
        self._missed_seconds = 0.0  # of play that workers could have shared
        self._homebound: set[tuple[str, str]] = set()  # Benchmarks that play only in the Host

    @property
    def workers(self) -> int:
        return len(self._crew)

    def play(self, setup: EvaluationSetup, tally: Tally, workers: int | None) -> None:
        """Play for as long as `tally` wants more."""
        self._crew.dismiss_if_outdated()
        if workers and workers > 1:
            self._play_on_workers(setup, tally, min(workers, len(tally.pending)))
        elif not workers and getattr(setup.benchmark, "parallel_safe", False):
            self._play_where_it_works(setup, tally)
        else:
            self._play_here(setup, tally, _never)

    def _play_on_workers(self, setup: EvaluationSetup, tally: Tally, count: int) -> None:
        try:
            self._crew.play(setup, tally, count, _never, compare=False)
        except FaultInWorker as fault:
            raise fault.original from fault.original.__cause__

    def _play_where_it_works(self, setup: EvaluationSetup, tally: Tally) -> None:
        """A worker may lack what the caller has set up, such as a registration. A true fault recurs here."""
        spec = setup.benchmark.spec
        name = spec.id, spec.environment_digest
        if name not in self._homebound:
            try:
                self._play_as_it_pays(setup, tally)
                return
            except NotPortable, FaultInWorker:
                self._crew.close()
                tally.take_back_unplayed()
        self._play_here(setup, tally, _never)
        self._homebound.add(name)

    def _play_as_it_pays(self, setup: EvaluationSetup, tally: Tally) -> None:
        """Play in one process while more would not be quicker, or are still starting."""
        name, pending, cores = setup.benchmark.spec.id, tally.pending, self._crew.cores
        count, first = 1, None

        def more_are_quicker(own_cores: int) -> bool:
            nonlocal count
            ahead = len(pending) * self._pace[1] if self._pace[0] == name else 0
            if len(pending) < 2 or ahead < _WORTH_A_HANDOVER_SECONDS:
                return False
            count = min(count_free(cores) + own_cores, len(cores), len(pending))
            if count < 2:
                return False  # another Run has the other cores
            self._missed_seconds += self._pace[1]
            if (worthwhile := (self._missed_seconds + ahead) / _WORTH_A_START_SECONDS) >= 2:
                self._crew.hire(setup, min(count, int(worthwhile)))
            return self._crew.ready() == len(self._crew) > 1

        def enough() -> bool:
            nonlocal first
            now, done = time.monotonic(), len(tally.results)
            first = first or (now, done)  # the time of the first Episode holds imports
            if done > first[1]:
                self._pace = name, (now - first[0]) / (done - first[1])
            return more_are_quicker(own_cores=1)

        if not more_are_quicker(own_cores=0):
            if LIFELINE.supervised:
                self._play_here(setup, tally, enough)
            else:  # where a crash of the simulator would take the caller with it
                self._crew.play(setup, tally, 1, enough, compare=True)
        if tally.wants_more():
            self._crew.play(setup, tally, min(len(self._crew), count), _never, compare=True)

    def _play_here(self, setup: EvaluationSetup, tally: Tally, enough: Enough) -> None:
        spool = tally.spools[0]
        with playing(setup, self.runtime, spool.descriptor, tally.cancel) as play:
            while tally.wants_more():
                position, planned = tally.pending.popleft()
                tally.keep(position, play(planned), spool)
                if enough():
                    return

    def close(self) -> None:
        self._crew.close()
        self.runtime.close()


def _never() -> bool:
    return False
