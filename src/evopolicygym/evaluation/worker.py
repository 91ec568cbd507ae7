"""A worker: a warm process that plays Episodes for the Host. Both ends of the conversation are here.

The Host sends a EvaluationSetup and a spool, then Episodes one by one, then None. The worker answers each.
"""

import os
import pickle
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle

from .._base.children import Child, join_parent
from .._base.forks import keep_from_forks
from .._base.numerics import one_thread
from .._base.simulators import Surroundings, ending_forks, loading_a_simulator
from ..errors import EvaluationError
from ..execution.backend import Execution
from .cancelling import NEVER
from .episode import Planned
from .likeness import Fingerprints, fingerprints, users_modules
from .local import EvaluationSetup, playing
from .policies.runtime import Runtime
from .spool import Spool
from .watchdog import Hung

_BEAT_SECONDS = 0.5


class NotPortable(Exception):
    """The Benchmark cannot be copied into a worker."""

    def __str__(self) -> str:
        return f"the Benchmark cannot be copied to a worker process ({self.args[0]}); use workers=1"


class FaultInWorker(Exception):
    """The Benchmark raised `original` in a worker."""

    def __init__(self, original: BaseException) -> None:
        self.original = original


class Imported(NamedTuple):
    new_modules: list[str]
    fingerprints: Fingerprints


class Worker(Child):
    """The Host's end."""

    def __init__(self, execution: Execution, cores: set[int]) -> None:
        super().__init__("evaluation.worker", output=2)  # the Host's stdout is for results
        if sys.platform == "linux":
            os.sched_setaffinity(self.process.pid, cores)
        self.connection.send(execution)
        self.warm = False
        """Whether it has finished a EvaluationSetup, and so is past its imports."""

    def fileno(self) -> int:
        return self.connection.fileno()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def require_alive(self) -> None:
        """A process that it has started may keep its connection open."""
        if not self.alive and not self.connection.poll():
            raise self._death()

    def _death(self) -> EvaluationError:
        return EvaluationError(f"a worker process died with {self.ending()}, while it ran the Benchmark")

    def begin(self, setup: bytes, spool: Spool) -> None:
        with suppress(ConnectionError):  # `receive` reports its death
            self.connection.send_bytes(setup)
            with _socket(self.connection) as channel:  # `send_handle` would wait for the worker to start
                socket.send_fds(channel, [b"."], [spool.descriptor])

    def send(self, planned: Planned | None) -> None:
        with suppress(ConnectionError):
            self.connection.send(planned)

    def receive(self) -> tuple[str, Any]:
        """Return "alive", "ready", "done", or "imported" or "played" with its content."""
        try:
            kind, content = self.connection.recv()
        except (EOFError, ConnectionError) as error:
            raise self._death() from error
        self.warm |= kind == "done"
        if kind != "raised":
            return kind, content
        pickled, text, final = content
        try:
            raised = pickle.loads(pickled)
        except Exception:  # an exception with its own constructor
            raised = RuntimeError(text.rstrip().rpartition("\n")[2])
        raised.add_note(f"In a worker process:\n{text}")
        raise raised if final else FaultInWorker(raised)


def pack(setup: EvaluationSetup) -> bytes:
    try:
        return pickle.dumps((Surroundings.here(), cloudpickle.dumps(setup)))
    except Exception as error:
        raise NotPortable(str(error)) from error


def _unpack(packed: bytes) -> EvaluationSetup:
    surroundings, setup = pickle.loads(packed)
    try:
        surroundings.adopt()
        with loading_a_simulator(), one_thread():
            return pickle.loads(setup)  # type: ignore[no-any-return]
    except Exception as error:
        raise NotPortable(str(error)) from error


class _Answers:
    """The worker's end. Its watchdog's thread sends signs of life between the answers."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock, self._last = connection, threading.Lock(), 0.0
        self._modules: set[str] = set()
        self._users_modules: list[str] = []

    def send(self, kind: str, content: object = None) -> None:
        with self._lock:
            self._connection.send((kind, content))
            self._last = time.monotonic()

    def beat(self) -> None:
        if time.monotonic() - self._last > _BEAT_SECONDS:
            self.send("alive")

    def tell_imports(self, *, again: bool = False) -> None:
        """Name the modules that are new. With `again`, all of the user's are fingerprinted."""
        if again or len(sys.modules) != len(self._modules):
            known, self._modules = self._modules, set(sys.modules)
            new = list(self._modules - known)
            self._users_modules += (users := users_modules(new))
            self.send("imported", Imported(new, fingerprints(self._users_modules if again else users)))


def main() -> None:
    connection = keep_from_forks(join_parent())
    answers, runtime = _Answers(connection), Runtime(connection.recv())
    try:
        with ending_forks():
            while True:
                _play_one_setup(connection, answers, runtime)
    except BaseException as error:
        runtime.close()
        pickled = b""
        with suppress(Exception):
            pickled = cloudpickle.dumps(error)
        with suppress(ConnectionError):
            final = isinstance(error, EvaluationError | NotPortable) or isinstance(error.__cause__, Hung)
            answers.send("raised", (pickled, traceback.format_exc(), final))


def _socket(connection: Connection) -> socket.socket:
    return socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)


def _play_one_setup(connection: Connection, answers: _Answers, runtime: Runtime) -> None:
    setup = _unpack(connection.recv_bytes())
    with _socket(connection) as channel:
        _, (spool,), _, _ = socket.recv_fds(channel, 1, 1)
    answers.tell_imports(again=True)
    with playing(setup, runtime, spool, NEVER, answers.beat) as play:
        answers.send("ready")
        for planned in iter(connection.recv, None):
            played = play(planned)
            answers.tell_imports()
            answers.send("played", played)
    os.close(spool)
    sys.stdout.flush()
    answers.send("done")
