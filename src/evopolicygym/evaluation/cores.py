"""An Environment and its Policy take turns, so they are fastest on one core.

Waking a second core for each turn costs more than a light step does.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

from .._base.activity import threads
from .._base.forks import keep_from_forks
from ..execution.linux import syscalls


class SharedCore:
    """Keeps the calling thread and a template on a core that no other Evaluation on this machine holds."""

    def __init__(self, template_pid: int) -> None:
        self._template, self._allowed = template_pid, usable_cores()
        self._claim: socket.socket | None = None
        if sys.platform == "linux":
            os.sched_setaffinity(self._template, self._allowed)

    def take(self) -> None:
        """Does nothing if it has a core, or if none is free."""
        if self._claim or sys.platform != "linux":
            return
        here = syscalls.current_core()
        for core in sorted(self._allowed, key=lambda core: core != here):
            if claim := _claim(core):
                self._claim, self._core, self._threads = claim, {core}, _threads()
                for task in (0, self._template):
                    os.sched_setaffinity(task, self._core)
                return

    def release(self) -> None:
        if not self._claim:
            return
        # Threads that the Environment started have inherited the one core.
        for task in (threading.get_native_id(), self._template, *(_threads() - self._threads)):
            with suppress(OSError):
                if os.sched_getaffinity(task) == self._core:
                    os.sched_setaffinity(task, self._allowed)
        self._claim.close()
        self._claim = None


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))


def count_free(cores: set[int]) -> int:
    """How many of these no Evaluation holds."""
    if sys.platform != "linux":
        return len(cores)
    claims = [claim for core in cores if (claim := _claim(core))]
    for claim in claims:
        claim.close()
    return len(claims)


def _claim(core: int) -> socket.socket | None:
    """An abstract socket's name is a lock that all users share and that dies with its process."""
    claim = keep_from_forks(socket.socket(socket.AF_UNIX))
    try:
        claim.bind(f"\0evopolicygym-core-{core}")
    except OSError:
        claim.close()
        return None
    return claim


def _threads() -> set[int]:
    return set(threads(os.getpid()))
