"""A process for each job: a simulator may crash, and a hung one is stopped by a signal to its main thread."""

import os
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from .._base.children import Child, join_parent
from .._base.supervision import supervised
from ..errors import EvoPolicyGymError
from .jobs import Job

_POLL_SECONDS = 0.1


def perform(job: Job, unwanted: Callable[[], bool]) -> str | None:
    """Wait for the job's process, or kill it once `unwanted()`. Return why it failed, if it did."""
    if not job.folder.seed.exists():
        return f"{socket.gethostname()} cannot see {job.folder.path}; every worker needs it at that same path"
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as log, closing(Child("experiment.job_process", log, job.python)) as child:
        with suppress(EOFError, ConnectionError):
            child.connection.send(job)
            while not child.connection.poll(_POLL_SECONDS) and child.process.poll() is None:
                if unwanted():
                    return None
            if child.connection.poll():
                return child.connection.recv()  # type: ignore[no-any-return]
        return f"its process died with {child.ending()}; see {job.log}"


def main() -> None:
    connection = join_parent()
    supervised(lambda: _perform_here(connection), lambda cause: connection.send(f"its process died: {cause}"))


def _perform_here(connection: Connection) -> None:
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
