"""How processes end. Every command imports this at its start, so it stays small."""

import fcntl
import os
import select
import signal
import sys


def die_with_writer(pipe: int, victim: int) -> None:
    """The kernel kills `victim`, a process or a negated group, when the pipe's other end closes."""
    if sys.platform == "linux":
        fcntl.fcntl(pipe, fcntl.F_SETOWN, victim)
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    if poll.poll(0):
        os._exit(1)  # it has closed already


def ending(status: int) -> str:
    """A process's exit code in words."""
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
