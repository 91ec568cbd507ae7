"""A worker: a warm process that plays Episodes for the Host. Both ends of the conversation are here.

The Host sends a Job and a spool, then Episodes one by one, then None. The worker answers each.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

import cloudpickle

from .._python import die_with_parent, python_command
from ..errors import EvaluationError
from ..execution.modes import Execution
from ..execution.runtime import Runtime
from .episode import Planned
from .local import Job, playing
from .spool import Spool

_BEAT_SECONDS = 0.5


class NotPortable(Exception):
    """The Benchmark cannot be copied into a worker."""

    def __str__(self) -> str:
        return f"the Benchmark cannot be copied to a worker process ({self.args[0]}); use workers=1"


class Worker:
    """The Host's end."""

    def __init__(self, execution: Execution, cores: set[int]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python_command("evaluation.worker"), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,  # the Host's stdout is for results
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        if sys.platform == "linux":
            os.sched_setaffinity(self._process.pid, cores)
        self._connection = Connection(ours.detach())
        self._connection.send((sys.path, execution))
        self.warm = False
        """Whether it has finished a Job, and so is past its imports."""

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def begin(self, job: bytes, spool: Spool) -> None:
        with suppress(ConnectionError):  # `receive` reports its death
            self._connection.send_bytes(job)
            send_handle(self._connection, spool.descriptor, self._process.pid)

    def send(self, planned: Planned | None) -> None:
        with suppress(ConnectionError):
            self._connection.send(planned)

    def receive(self) -> tuple[str, Any]:
        """Return "alive", "ready", "done", or "played" with the result; raise what the worker raised."""
        try:
            kind, content = self._connection.recv()
        except (EOFError, ConnectionError) as error:
            status = self._process.wait()
            how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
            raise EvaluationError(f"a worker process died with {how}") from error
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

    def close(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # its templates notice and end
        self._connection.close()
        self._process.communicate()


def pack(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)  # type: ignore[no-any-return]
    except Exception as error:
        raise NotPortable(str(error)) from error


def _unpack(job: bytes) -> Job:
    try:
        return pickle.loads(job)  # type: ignore[no-any-return]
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
    die_with_parent()
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    answers = _Answers(connection)
    sys.path[:], execution = connection.recv()
    runtime = Runtime(execution)
    try:
        while True:
            job, spool = _unpack(connection.recv_bytes()), recv_handle(connection)
            with playing(job, runtime, spool, answers.beat) as play:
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
