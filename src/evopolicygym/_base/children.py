"""Start one of this package's own modules in a fresh interpreter."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from .endings import die_with_writer, ending
from .forks import keep_from_forks


def python_command(module: str, *flags: str) -> list[str]:
    """The command that calls `main()` of a module of this very copy of the package, wherever it lies."""
    home = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({home!r}); from evopolicygym.{module} import main; main()"
    return [sys.executable, "-P", *flags, "-c", code]


class Child:
    """A process group that dies with this process. Its module's `main()` begins with `join_parent()`."""

    def __init__(self, module: str, output: int | IO[bytes], python: str | None = None) -> None:
        """Another `python` uses its own copy of this package, and its own import path."""
        own = [python, "-P", "-c", f"from evopolicygym.{module} import main; main()"] if python else None
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [*(own or python_command(module)), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection = keep_from_forks(Connection(ours.detach()))
        assert self.process.stdin
        keep_from_forks(self.process.stdin)
        self.connection.send(None if python else sys.path)

    def ending(self) -> str:
        """Wait for its end, and put that in words."""
        return ending(self.process.wait())

    def close(self) -> None:
        if self.process.returncode is None:  # else its id may be another's; closing stdin ends the rest
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.connection.close()
        self.process.communicate()


def join_parent() -> Connection:
    die_with_writer(0, -os.getpid())
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    sys.path[:] = connection.recv() or sys.path
    return connection
