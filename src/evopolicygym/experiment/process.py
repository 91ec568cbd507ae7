"""A process for each job: a simulator may crash, and a hung one is stopped by a signal to its main thread."""

import os
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from .._python import die_with_parent, python_command
from ..errors import EvoPolicyGymError
from .jobs import Job

_POLL_SECONDS = 0.1


def perform(job: Job, unwanted: Callable[[], bool]) -> str | None:
    """Wait for the job's process, or kill it once `unwanted()`. Return why it failed, if it did."""
    if not job.folder.seed.exists():
        return f"{socket.gethostname()} cannot see {job.folder.path}; every worker needs it at that same path"
    job.log.parent.mkdir(parents=True, exist_ok=True)
    ours, theirs = socket.socketpair()
    with Connection(ours.detach()) as connection:
        with theirs, job.log.open("ab") as log:
            process = subprocess.Popen(
                [*python_command("experiment.process"), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        with process:
            try:
                with suppress(EOFError, ConnectionError):
                    connection.recv()  # from now on it dies with us
                    connection.send(sys.path)
                    connection.send(job)
                    while not connection.poll(_POLL_SECONDS) and process.poll() is None:
                        if unwanted():
                            return None
                    if connection.poll():
                        return connection.recv()  # type: ignore[no-any-return]
                status = process.wait()
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)  # a simulator's threads may keep it from ending
    how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return f"its process died with {how}; see {job.log}"


def main() -> None:
    die_with_parent()
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    connection.send(None)
    sys.path[:] = connection.recv()
    failure = None
    try:
        job: Job = connection.recv()
        os.chdir(job.directory)
        job.perform()
    except Exception as error:
        traceback.print_exc()
        failure = str(error) if isinstance(error, EvoPolicyGymError) else f"{type(error).__name__}: {error}"
    sys.stdout.flush()
    connection.send(failure)
