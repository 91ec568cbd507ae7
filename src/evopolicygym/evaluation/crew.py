"""The workers of one Evaluator, which share out a plan's Episodes."""

import os
import sys
import time
from collections import deque
from multiprocessing.connection import wait
from threading import Event
from types import ModuleType
from typing import Any

from ..execution.backend import Execution
from .cancelling import POLL_SECONDS, raise_if_cancelled
from .cores import usable_cores
from .local import EvaluationSetup
from .spool import Spool
from .tally import Tally
from .worker import Worker, pack

_START_SECONDS = 300  # for a worker's imports, before which it gives no sign of life
_GRACE_SECONDS = 2  # for a worker to report a hung Environment by itself


class Crew:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self.cores = usable_cores()
        self._workers: list[Worker] = []
        self._surroundings: object = None
        self._modules: dict[str, object] = {}

    def __len__(self) -> int:
        return len(self._workers)

    def dismiss_if_outdated(self) -> None:
        """Workers must see the code and settings that the Host sees, also after a reload in a notebook."""
        self.cores = usable_cores()  # read now: `hire` may be called while the Host keeps to one core
        if self._workers and (
            self._surroundings != _surroundings(self.cores)
            or not all(worker.alive for worker in self._workers)
            or any(_spec(sys.modules.get(name)) is not spec for name, spec in self._modules.items())
        ):
            self.close()

    def hire(self, setup: EvaluationSetup, count: int) -> None:
        """Start workers until there are `count`. They warm up on `setup` in the background."""
        if count <= len(self):
            return
        packed, first_new = pack(setup), len(self)
        self._surroundings = _surroundings(self.cores)
        self._modules = {name: _spec(module) for name, module in sys.modules.copy().items()}
        while len(self) < count:
            self._workers.append(Worker(self._execution, self.cores))
        for worker in self._workers[first_new:]:
            worker.begin(packed, Spool())
            worker.send(None)

    def ready(self) -> int:
        """How many workers are warm."""
        for worker in self._workers:
            while not worker.warm and _readable([worker], 0):
                worker.receive()
        return sum(worker.warm for worker in self._workers)

    def _wait_until_ready(self, cancel: Event) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.ready() < len(self):
            raise_if_cancelled(cancel)
            if time.monotonic() > deadline:
                raise TimeoutError(f"a worker process did not start within {_START_SECONDS} s")
            _readable([worker for worker in self._workers if not worker.warm], POLL_SECONDS)

    def play(self, setup: EvaluationSetup, tally: Tally, count: int) -> None:
        """Play on `count` workers for as long as `tally` wants more."""
        self.hire(setup, count)
        self._wait_until_ready(tally.cancel)
        pending = tally.pending
        packed, workers = pack(setup), self._workers[:count]
        spools = {worker: tally.spools[number] for number, worker in enumerate(workers)}
        given: dict[Worker, deque[int]] = {worker: deque() for worker in workers}
        heard = dict.fromkeys(workers, time.monotonic())

        def feed(worker: Worker) -> None:
            # One Episode ahead hides the round trip, but near the end it would leave others idle.
            while tally.wants_more() and len(given[worker]) < (2 if len(pending) > 2 * count else 1):
                position, planned = pending.popleft()
                given[worker].append(position)
                worker.send(planned)
            if not given[worker]:
                worker.send(None)

        for worker in workers:
            worker.begin(packed, spools[worker])
        patience = setup.limits.environment_seconds + _GRACE_SECONDS
        while heard:
            raise_if_cancelled(tally.cancel)
            for worker in _readable(list(heard), POLL_SECONDS):
                kind, played = worker.receive()
                heard[worker] = time.monotonic()
                if kind == "played":
                    position = given[worker].popleft()
                    tally.keep(position, played, spools[worker])
                    feed(worker)
                elif kind == "ready":
                    feed(worker)
                elif kind == "done":
                    del heard[worker]
            if any(time.monotonic() - last > patience and not _readable([w], 0) for w, last in heard.items()):
                raise setup.limits.hung()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()


def _readable(workers: list[Any], seconds: float) -> list[Any]:
    return wait(workers, seconds)


def _surroundings(cores: set[int]) -> object:
    return os.getcwd(), dict(os.environ), list(sys.path), cores


def _spec(module: object) -> object:
    """A module gets a new spec each time that it is loaded. Lazy modules must not notice the look."""
    return vars(module).get("__spec__") if type(module) is ModuleType else None
