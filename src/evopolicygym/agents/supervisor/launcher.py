"""One warm process forks all of a Host's wardens: a fresh Python would cost more than most commands do."""

import atexit
import os
import signal
import socket
import subprocess
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from ..._base.children import python_command
from ...errors import AgentRunError
from . import warden
from .messages import FromHost, FromWarden, Hello


class WardenLink:
    """The Host's end of a warden.

    The warden holds `lock` while any part of the Agent lives, so that a resumed Run never meets the old one.
    """

    def __init__(self, lock: int, leftovers: Path | None = None) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            _LAUNCHER.fork([theirs.fileno(), lock])
        self._connection = Connection(os.dup(self._socket.fileno()))
        self.tell(Hello(os.getpid(), dict(os.environ), str(leftovers) if leftovers else None))

    def fileno(self) -> int:
        """Readable when there is something to `receive`."""
        return self._socket.fileno()

    def tell(self, message: FromHost) -> None:
        with suppress(ConnectionError):
            self._connection.send(message)

    def receive(self) -> FromWarden:
        try:
            return self._connection.recv()  # type: ignore[no-any-return]
        except (EOFError, ConnectionError) as error:
            raise AgentRunError("the process that guards the Agent has died; resume the Run") from error

    def close(self) -> None:
        """Returns when the Agent, all that it started and the warden are gone."""
        with self._socket, self._connection, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)  # a fork of the Host may hold the descriptor too
            while self._socket.recv(4096):
                pass


class _Launcher:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def fork(self, descriptors: list[int]) -> None:
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._control, theirs = socket.socketpair()
                with theirs:
                    self._process = subprocess.Popen(
                        python_command("agents.supervisor.launcher"),
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        cwd="/",
                        start_new_session=True,
                    )
            socket.send_fds(self._control, [b"."], descriptors)

    def close(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                self._control.shutdown(socket.SHUT_WR)
                self._control.close()
                process.wait()


_LAUNCHER = _Launcher()
os.register_at_fork(after_in_child=_LAUNCHER.forget)
atexit.register(_LAUNCHER.close)


def main() -> None:
    control, host = socket.socket(fileno=0), os.getppid()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # wardens need no reaping
    while os.getppid() == host:
        if not wait([control], 1):
            continue
        _, descriptors, _, _ = socket.recv_fds(control, 1, 2)
        if not descriptors:
            return
        if not os.fork():
            _become_warden(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _become_warden(connection: int, lock: int) -> None:
    host = Connection(connection)  # it closes last, which tells the Host that the lock is free
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        warden.serve(host)
    except Exception:
        traceback.print_exc()
    finally:
        os.close(lock)
        os._exit(0)
