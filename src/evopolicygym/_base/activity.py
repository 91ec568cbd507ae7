"""What a process does with its time. Waiting for a core is the machine's time, and no limit counts it."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

_OUR_HELPERS = "from evopolicygym."  # in the command of each process that `children` starts


def processor_seconds(pid: int) -> float:
    """Of all its threads. Where the system does not tell, this is 0 and all time counts as blocked."""
    try:
        return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid gives on Linux
    except OSError:
        return 0.0


def threads(pid: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def wants_a_core(pid: int) -> bool:
    """Whether a thread of the process, other than the caller, runs or is ready to."""
    others = (thread for thread in threads(pid) if thread != threading.get_native_id())
    return any(_about(pid, thread, "stat").rpartition(b") ")[2].startswith(b"R") for thread in others)


def may_wait_on(thread: int, descriptors: tuple[int, ...]) -> bool:
    """False if this thread of ours is known not to be asleep in a system call on one of the descriptors."""
    call = _about(os.getpid(), thread, "syscall").split()
    return not call or (len(call) > 3 and int(call[1], 16) in descriptors)


def _about(pid: int, thread: int, topic: str) -> bytes:
    try:
        with open(f"/proc/{pid}/task/{thread}/{topic}", "rb", buffering=0) as file:
            return file.read(512)
    except OSError:
        return b""


class Patience:
    """A limit on the time in which a process and its descendants compute, or all are blocked.

    It measures by looking, so ask it often. A gap between two looks, as after Ctrl-Z, costs little.
    """

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._left = pid, seconds
        self._interval = min(seconds / 20, 1)
        self._longest_gap = 0.2 + seconds / 10  # on a busy machine, looks come late
        self._looked = time.monotonic()
        self._computed: dict[int, float] = {}

    def is_over(self, sharers: int = 1) -> bool:
        """`sharers` is the number of tasks that the process works on, of which this limits one."""
        now = time.monotonic()
        if (passed := now - self._looked) >= self._interval:
            before, self._looked = self._computed, now
            self._computed = {pid: _computed_by_others(pid) for pid in _family(self._pid)}
            computed = sum(max(0, total - before.get(pid, total)) for pid, total in self._computed.items())
            blocked = 0 if any(map(wants_a_core, self._computed)) else self._longest_gap
            self._left -= min(passed, computed / sharers + blocked)
        return self._left < 0


def _computed_by_others(pid: int) -> float:
    """Looking is not the work of those that are looked at."""
    own = time.thread_time() if pid == os.getpid() and sys.platform == "linux" else 0
    return processor_seconds(pid) - own


def _family(pid: int) -> Iterator[int]:
    """A simulator's own processes belong to it. Agents, workers and Policies do not."""
    import psutil

    yield pid
    members = {pid}
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):  # each after its parent
            with suppress(psutil.Error):
                command = child.cmdline()
                helper = _OUR_HELPERS in " ".join(command) and command != psutil.Process(pid).cmdline()
                if child.ppid() in members and not helper:
                    members.add(child.pid)
                    yield child.pid
