"""The workers of one Evaluator, which share out a plan's Episodes."""

import sys
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import wait
from threading import Event
from types import ModuleType
from typing import Any

from .._base.activity import Patience
from ..execution.backend import Execution
from .cancelling import POLL_SECONDS, raise_if_cancelled
from .cores import usable_cores
from .likeness import first_difference
from .local import EvaluationSetup
from .spool import Spool
from .tally import Tally
from .watchdog import GRACE_SECONDS
from .worker import NotPortable, Worker, pack

_START_SECONDS = 300  # for a worker's imports, during which it gives no sign of life


class Crew:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self.cores = usable_cores()
        self._workers: list[Worker] = []
        self._modules: dict[str, object] = {}  # the Host's spec of each module that a worker has imported

    def __len__(self) -> int:
        return len(self._workers)

    def dismiss_if_outdated(self) -> None:
        """Workers must see the code that the Host sees, also after a reload in a notebook."""
        before, self.cores = self.cores, usable_cores()  # now: later the Host may keep to one core
        if (
            before != self.cores
            or not all(worker.alive for worker in self._workers)
            or any(_spec(name) is not spec for name, spec in self._modules.items())
        ):
            self.close()

    def hire(self, setup: EvaluationSetup, count: int) -> None:
        """Start workers until there are `count`. They warm up on `setup` in the background."""
        if count <= len(self):
            return
        packed, first_new = pack(setup), len(self)
        while len(self) < count:
            self._workers.append(Worker(self._execution, self.cores))
        for worker in self._workers[first_new:]:
            worker.begin(packed, Spool())
            worker.send(None)

    def ready(self) -> int:
        """How many workers are warm."""
        for worker in self._workers:
            while not worker.warm and _readable([worker], 0):
                self._receive(worker)
        return sum(worker.warm for worker in self._workers)

    def play(
        self, setup: EvaluationSetup, tally: Tally, count: int, enough: Callable[[], bool], *, compare: bool
    ) -> None:
        """Play on `count` workers while `tally` wants more, and until `enough()` after an Episode.

        With `compare`, a worker whose modules differ from the Host's raises `NotPortable`.
        """
        self.hire(setup, count)
        self._wait_until_warm(self._workers[:count], tally.cancel)
        packed, workers = pack(setup), self._workers[:count]
        spools = {worker: tally.spools[number] for number, worker in enumerate(workers)}
        given: dict[Worker, deque[int]] = {worker: deque() for worker in workers}
        patience = {worker: Patience(worker.process.pid, _START_SECONDS) for worker in workers}
        limit, stopping = setup.limits.environment_seconds + GRACE_SECONDS, False

        def feed(worker: Worker) -> None:
            # One Episode ahead hides the round trip, but near the end it would leave others idle.
            ahead = 2 if len(tally.pending) > 2 * count or count == 1 else 1
            while not stopping and tally.wants_more() and len(given[worker]) < ahead:
                position, planned = tally.pending.popleft()
                given[worker].append(position)
                worker.send(planned)
            if not given[worker]:
                worker.send(None)

        for worker in workers:
            worker.begin(packed, spools[worker])
        while patience:
            raise_if_cancelled(tally.cancel)
            for worker in _readable(list(patience), POLL_SECONDS):
                kind, content = self._receive(worker)
                patience[worker] = Patience(worker.process.pid, limit)
                if kind == "played":
                    tally.keep(given[worker].popleft(), content, spools[worker])
                    stopping = stopping or enough()
                    feed(worker)
                elif kind == "ready":
                    feed(worker)
                elif kind == "done":
                    del patience[worker]
                elif kind == "imported" and compare and (name := first_difference(content.fingerprints)):
                    raise NotPortable(f"{name} has changed since it was imported")
            for worker, its_patience in patience.items():
                worker.require_alive()
                if its_patience.is_over() and not _readable([worker], 0):
                    raise setup.limits.hung()

    def _wait_until_warm(self, workers: list[Worker], cancel: Event) -> None:
        for worker in workers:
            patience = Patience(worker.process.pid, _START_SECONDS)
            while not worker.warm:
                raise_if_cancelled(cancel)
                worker.require_alive()
                if _readable([worker], POLL_SECONDS):
                    self._receive(worker)
                elif patience.is_over():
                    raise TimeoutError(f"a worker process did not start within {_START_SECONDS} s")

    def _receive(self, worker: Worker) -> tuple[str, Any]:
        kind, content = worker.receive()
        if kind == "imported":
            self._modules |= {name: spec for name in content.new_modules if (spec := _spec(name))}
            self._modules |= {name: _spec(name) for name in content.fingerprints}  # also those it lacks
        return kind, content

    def close(self) -> None:
        self._modules = {}
        while self._workers:
            self._workers.pop().close()


def _readable(workers: list[Any], seconds: float) -> list[Any]:
    return wait(workers, seconds)


def _spec(name: str) -> object:
    """A module gets a new spec each time that it is loaded. Lazy modules must not notice the look."""
    module = sys.modules.get(name)
    return vars(module).get("__spec__") if type(module) is ModuleType else None
