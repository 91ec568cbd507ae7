"""The broker's work on signals, before Landlock 6. The Agent's processes are the warden's descendants.

A process's number may pass to a stranger between a check and the call. So the kernel is left to act
only on the caller's own number. Any other process is pinned, checked, and signalled by the broker.
"""

import errno
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import suppress

import psutil

from . import syscalls
from .calls import Call, as_int

_IN_ORDER = threading.Lock()


def send_signal(name: str, call: Call) -> None:
    target, number = map(as_int, call.arguments[:2])
    process = call.process()
    if target in (process, call.thread) or (name == "kill" and target == -process):
        call.leave_to_kernel()
    elif name == "tkill" and _is_the_agents(process):
        syscalls.signal_thread(process, target, number)
        call.answer()
    elif name == "kill" and target not in (0, -1):
        _kill(call, target, number)
    else:
        raise PermissionError(errno.EPERM, "not the caller's own process")


def _kill(call: Call, target: int, number: int) -> None:
    if not 0 <= number < signal.NSIG:
        raise ValueError("no such signal")
    with _IN_ORDER:
        if not (addressed := list(_addressed(target))):
            raise ProcessLookupError(errno.ESRCH, "no such process")
        if not any(map(_is_the_agents, addressed)):
            raise PermissionError(errno.EPERM, "not the Agent's process")
        # The answer goes first, or the SIGCHLD of a killed child would interrupt the call that killed it.
        if call.answer() and number:
            for pid in _addressed(target):
                _deliver(pid, number)


def _addressed(target: int) -> Iterator[int]:
    """The process with this number or, if it is negative, the members of that group."""
    for pid in [target] if target > 0 else psutil.pids():
        with suppress(ProcessLookupError):
            if os.getpgid(pid) == -target or pid == target:
                yield pid


def _deliver(pid: int, number: int) -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        pinned = os.open(f"/proc/{pid}", os.O_DIRECTORY)
        try:
            if _is_the_agents(pid):
                syscalls.signal_process(pinned, number)
        finally:
            os.close(pinned)


def _is_the_agents(pid: int) -> bool:
    for _ in range(3):  # an ancestor that ends meanwhile breaks the line, until the warden adopts the rest
        with suppress(psutil.Error):
            if any(parent.pid == os.getpid() for parent in psutil.Process(pid).parents()):
                return True
    return False
