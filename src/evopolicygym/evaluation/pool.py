"""The warm Evaluators that all threads and Runs of this process share, in the order in which they ask."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ..execution.backend import Execution
from ..program import Program
from .cancelling import POLL_SECONDS, raise_if_cancelled
from .cores import usable_cores
from .evaluator import Evaluator


class EvaluatorPool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all Evaluators, as a fork must: they stay its parent's."""
        self._size = max(4, len(usable_cores()))  # even on few cores, one slow Episode must not stop the rest
        self._lock = threading.Lock()
        self._queue: deque[threading.Event] = deque()
        self._idle: list[Evaluator] = []  # the one that was used last comes last
        self._lent: dict[Evaluator, int] = {}  # to which thread
        self._retired: set[Evaluator] = set()  # lent when the pool was closed

    @property
    def wanted(self) -> bool:
        """Whether a thread waits for an Evaluator."""
        return bool(self._queue)

    @contextmanager
    def borrow(self, execution: Execution, program: Program, cancel: threading.Event) -> Iterator[Evaluator]:
        """A fault in the block ends the Evaluator's processes."""
        evaluator = self._wait_for_one(execution, program, cancel)
        try:
            yield evaluator
        except BaseException:
            evaluator.close()
            raise
        finally:
            self._take_back(evaluator)

    def close(self) -> None:
        with self._lock:
            self._retired.update(self._lent)
            idle, self._idle = self._idle, []
        for evaluator in idle:
            evaluator.close()

    def _wait_for_one(self, execution: Execution, program: Program, cancel: threading.Event) -> Evaluator:
        called = threading.Event()
        try:
            with self._lock:
                self._queue.append(called)
            while True:
                raise_if_cancelled(cancel)
                with self._lock:
                    # A Benchmark that evaluates inside an Evaluation would wait for itself.
                    nested = threading.get_ident() in self._lent.values()
                    if nested or (self._queue[0] is called and len(self._lent) < self._size):
                        return self._lend(execution, program)
                    called.clear()
                called.wait(POLL_SECONDS)
        finally:
            with self._lock:
                self._queue.remove(called)
                self._call_next()

    def _lend(self, execution: Execution, program: Program) -> Evaluator:
        fitting = [evaluator for evaluator in reversed(self._idle) if evaluator.execution == execution]
        if fitting:
            evaluator = max(fitting, key=lambda evaluator: evaluator.runtime.holds(program))
            self._idle.remove(evaluator)
        else:
            evaluator = Evaluator(execution)
        self._lent[evaluator] = threading.get_ident()
        return evaluator

    def _take_back(self, evaluator: Evaluator) -> None:
        with self._lock:
            if self._lent.pop(evaluator, None) is None:
                return  # it was lent before a fork
            self._idle.append(evaluator)
            surplus = self._remove_surplus()
            self._call_next()
        for spare in surplus:
            spare.close()

    def _remove_surplus(self) -> list[Evaluator]:
        """The Evaluators that were used last stay, while there is room for them and for their workers."""
        surplus: list[Evaluator] = []
        kept, workers = len(self._lent), 0
        for evaluator in reversed(self._idle):
            crowded = workers > 0 and evaluator.workers > max(0, self._size - workers)
            if evaluator in self._retired or kept >= self._size or crowded:
                surplus.append(evaluator)
            else:
                kept += 1
                workers += evaluator.workers
        self._idle = [evaluator for evaluator in self._idle if evaluator not in surplus]
        self._retired.difference_update(surplus)
        return surplus

    def _call_next(self) -> None:
        if self._queue:
            self._queue[0].set()


POOL = EvaluatorPool()
os.register_at_fork(after_in_child=POOL.reset)


@atexit.register
def close_pool() -> None:
    """End the warm processes that Evaluations share; those in use, once they are given back.

    The next Evaluation starts new ones.
    """
    POOL.close()
