"""Start one of this package's own modules in a fresh interpreter."""

import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO


def python_command(module: str, *flags: str) -> list[str]:
    """The command that calls `main()` of a module of this very copy of the package, wherever it lies."""
    home = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({home!r}); from evopolicygym.{module} import main; main()"
    return [sys.executable, "-P", *flags, "-c", code]


class Child:
    """A process group that dies with this process. Its module's `main()` begins with `join_parent()`."""

    def __init__(self, module: str, output: int | IO[bytes]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [*python_command(module), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.connection.send(sys.path)

    def close(self) -> None:
        if self.process.returncode is None:  # else its id may be another's; closing stdin ends the rest
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.connection.close()
        self.process.communicate()


def join_parent() -> Connection:
    if sys.platform == "linux":
        # The kernel kills this group when the parent's end of stdin closes, even in native code.
        fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        sys.exit(1)  # it has closed already
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    sys.path[:] = connection.recv()
    return connection


def ending(status: int) -> str:
    """A process's exit code in words."""
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
