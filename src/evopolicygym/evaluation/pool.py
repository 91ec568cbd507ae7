"""The workers of one Evaluator, which share out a plan's Episodes."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import wait
from types import ModuleType
from typing import Any

from ..execution.backend import Execution
from .cores import usable_cores
from .episode import Planned, Played
from .local import EvaluationSetup
from .spool import Spool
from .worker import Worker, pack

_START_SECONDS = 300  # for a worker's imports, before which it gives no sign of life
_GRACE_SECONDS = 2  # for a worker to report a hung Environment by itself

Pending = deque[tuple[int, Planned]]  # each with its position in the plan
Keep = Callable[[int, Played, Spool], None]


class WorkerPool:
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

    def ready(self, seconds: float = 0) -> int:
        """How many workers are warm, after waiting up to `seconds` for each."""
        for worker in self._workers:
            while not worker.warm and _readable([worker], seconds):
                worker.receive()
        return sum(worker.warm for worker in self._workers)

    def play(self, setup: EvaluationSetup, pending: Pending, count: int, keep: Keep) -> None:
        """Play all that is `pending` on `count` workers. `keep` gets the results as they come."""
        self.hire(setup, count)
        if self.ready(_START_SECONDS) < count:
            raise TimeoutError(f"a worker process did not start within {_START_SECONDS} s")
        packed, workers = pack(setup), self._workers[:count]
        spools = {worker: Spool() for worker in workers}
        given: dict[Worker, deque[int]] = {worker: deque() for worker in workers}
        heard = dict.fromkeys(workers, time.monotonic())

        def feed(worker: Worker) -> None:
            # One Episode ahead hides the round trip, but near the end it would leave others idle.
            while pending and len(given[worker]) < (2 if len(pending) > 2 * count else 1):
                position, planned = pending.popleft()
                given[worker].append(position)
                worker.send(planned)
            if not given[worker]:
                worker.send(None)

        for worker in workers:
            worker.begin(packed, spools[worker])
        patience = setup.limits.environment_seconds + _GRACE_SECONDS
        while heard:
            for worker in _readable(list(heard), 1):
                kind, played = worker.receive()
                heard[worker] = time.monotonic()
                if kind == "played":
                    position = given[worker].popleft()
                    feed(worker)
                    keep(position, played, spools[worker])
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
