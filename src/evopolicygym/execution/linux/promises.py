"""What the sandbox promises, and whether this machine can keep it."""

import errno
import os
import platform
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Literal

from ...errors import SandboxError
from . import syscalls

type Waiver = Literal["files", "network", "signals"]

MEANINGS = {
    "processes": "a Policy has threads only, no network, no signals and capped memory",
    "files": "Policy and Agent open only what they were granted",
    "network": "the Agent reaches only the Session and named hosts",
    "signals": "the Agent cannot signal the Host or any other process outside",
}


@dataclass(frozen=True)
class Promise:
    name: str
    meaning: str
    obstacle: str | None  # why this machine cannot keep it


def promises(*, agent: bool = True) -> tuple[Promise, ...]:
    """Policies alone, with no `agent`, need no broker."""
    if seccomp := _seccomp_obstacle():
        return tuple(Promise(name, meaning, seccomp) for name, meaning in MEANINGS.items())
    version, broker = syscalls.landlock_version(), _listener_obstacle() if agent else None
    obstacles = {
        "files": broker if version else "it needs Landlock (Linux 5.13), which is missing or switched off",
        "network": broker,
        "signals": broker if version < syscalls.LANDLOCK_SIGNALS else None,
    }
    return tuple(Promise(name, meaning, obstacles.get(name)) for name, meaning in MEANINGS.items())


def require(names: Collection[str], *, agent: bool) -> None:
    if broken := [promise for promise in promises(agent=agent) if promise.name in names and promise.obstacle]:
        raise SandboxError(
            f"this machine cannot promise that {broken[0].meaning}: {broken[0].obstacle}. {way_out(broken)}."
        )


def way_out(broken: Collection[Promise]) -> str:
    names = [promise.name for promise in broken]
    if "processes" in names:
        return "--unsafe (execution=ProcessExecution.unsafe()) runs with no sandbox at all"
    options = " ".join(f"--waive {name}" for name in names)
    return f"{options} (SandboxExecution(waive={names!r})) does without that"


@cache
def _seccomp_obstacle() -> str | None:
    if sys.platform != "linux":
        return f"the sandbox needs Linux, in a virtual machine if need be, and this is {platform.system()}"
    if not os.path.exists("/proc/sys/kernel/seccomp"):
        return "this kernel has no seccomp filters"
    try:
        from . import filters  # noqa: F401
    except ImportError, OSError, RuntimeError:
        return "libseccomp is not installed (apt install libseccomp2, dnf install libseccomp)"
    return None


@cache
def _listener_obstacle() -> str | None:
    from . import filters

    def listen() -> None:
        syscalls.drop_privileges()
        os.close(syscalls.Filter(filters.allow_all()).load_with_listener(filters.number("seccomp")))

    try:
        with ThreadPoolExecutor(1) as thread:  # a filter binds only the thread that loads it
            thread.submit(listen).result()
    except OSError as error:
        if error.errno == errno.EBUSY:
            return (
                "it needs a seccomp listener, and what started this process holds the only one. "
                "Under WSL that is mirrored networking: set networkingMode=nat in .wslconfig"
            )
        return f"it needs a seccomp listener (Linux 5.9), which this system refuses: {error.strerror}"
    return None
