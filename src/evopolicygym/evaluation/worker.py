"""A worker: a warm process that plays Episodes for the Host. Both ends of the conversation are here.

The Host sends a EvaluationSetup and a spool, then Episodes one by one, then None. The worker answers each.
"""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

import cloudpickle

from .._base.children import Child, ending, join_parent
from ..errors import EvaluationError
from ..execution.backend import Execution
from .cancelling import NEVER
from .episode import Planned
from .local import EvaluationSetup, playing
from .policies.runtime import Runtime
from .spool import Spool

_BEAT_SECONDS = 0.5


class NotPortable(Exception):
    """The Benchmark cannot be copied into a worker."""

    def __str__(self) -> str:
        return f"the Benchmark cannot be copied to a worker process ({self.args[0]}); use workers=1"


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

    def begin(self, setup: bytes, spool: Spool) -> None:
        with suppress(ConnectionError):  # `receive` reports its death
            self.connection.send_bytes(setup)
            send_handle(self.connection, spool.descriptor, self.process.pid)

    def send(self, planned: Planned | None) -> None:
        with suppress(ConnectionError):
            self.connection.send(planned)

    def receive(self) -> tuple[str, Any]:
        """Return "alive", "ready", "done", or "played" with the result; raise what the worker raised."""
        try:
            kind, content = self.connection.recv()
        except (EOFError, ConnectionError) as error:
            raise EvaluationError(f"a worker process died with {ending(self.process.wait())}") from error
        self.warm |= kind == "done"
        if kind != "raised":
            return kind, content
        pickled, text = content
        try:
            raised = pickle.loads(pickled)
        except Exception:  # an exception with its own constructor
            raised = RuntimeError(text.rstrip().rpartition("\n")[2])
        raised.add_note(f"In a worker process:\n{text}")
        raise raised


def pack(setup: EvaluationSetup) -> bytes:
    try:
        return cloudpickle.dumps(setup)  # type: ignore[no-any-return]
    except Exception as error:
        raise NotPortable(str(error)) from error


def _unpack(setup: bytes) -> EvaluationSetup:
    try:
        return pickle.loads(setup)  # type: ignore[no-any-return]
    except Exception as error:
        raise NotPortable(str(error)) from error


class _Answers:
    """The worker's end. Its watchdog's thread sends signs of life between the answers."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock, self._last = connection, threading.Lock(), 0.0

    def send(self, kind: str, content: object = None) -> None:
        with self._lock:
            self._connection.send((kind, content))
            self._last = time.monotonic()

    def beat(self) -> None:
        if time.monotonic() - self._last > _BEAT_SECONDS:
            self.send("alive")


def main() -> None:
    connection = join_parent()
    answers, runtime = _Answers(connection), Runtime(connection.recv())
    try:
        while True:
            setup, spool = _unpack(connection.recv_bytes()), recv_handle(connection)
            with playing(setup, runtime, spool, NEVER, answers.beat) as play:
                answers.send("ready")
                for planned in iter(connection.recv, None):
                    answers.send("played", play(planned))
            os.close(spool)
            sys.stdout.flush()
            answers.send("done")
    except BaseException as error:
        runtime.close()
        pickled = b""
        with suppress(Exception):
            pickled = cloudpickle.dumps(error)
        with suppress(ConnectionError):
            answers.send("raised", (pickled, traceback.format_exc()))
