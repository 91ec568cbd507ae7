"""What the sandbox promises, and whether this machine can keep it."""

import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Literal

from ...errors import SandboxError
from . import syscalls

type Waiver = Literal["files", "network", "signals"]


@dataclass(frozen=True)
class Promise:
    name: str
    meaning: str
    obstacle: str | None  # why this machine cannot keep it

    @property
    def way_out(self) -> str:
        if self.obstacle == _seccomp_obstacle() or self.name == "processes":
            return "--unsafe (execution=ProcessExecution.unsafe()) runs with no sandbox at all"
        return f"--waive {self.name} (SandboxExecution(waive=[{self.name!r}])) does without it"


@cache
def promises() -> tuple[Promise, ...]:
    seccomp = _seccomp_obstacle()
    version = syscalls.landlock_version() if sys.platform == "linux" else 0
    return (
        Promise("processes", "a Policy has threads only, no network, no signals and capped memory", seccomp),
        Promise(
            "files",
            "Policy and Agent open only what they were granted",
            seccomp
            if seccomp or version
            else "it needs Landlock (Linux 5.13), which is missing or switched off",
        ),
        Promise("network", "the Agent reaches only the Session and named hosts", seccomp),
        Promise(
            "signals",
            "the Agent cannot signal the Host or any other process outside",
            seccomp if seccomp or version >= 6 else "it needs Landlock 6 (Linux 6.12)",
        ),
    )


def require(names: Collection[str]) -> None:
    for promise in promises():
        if promise.name in names and promise.obstacle:
            raise SandboxError(
                f"this machine cannot promise that {promise.meaning}: {promise.obstacle}. {promise.way_out}."
            )


def _seccomp_obstacle() -> str | None:
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    if not os.path.exists("/proc/sys/kernel/seccomp"):
        return "this kernel has no seccomp filters"
    try:
        from . import filters  # noqa: F401
    except ImportError, OSError, RuntimeError:
        return "libseccomp is not installed (apt install libseccomp2, dnf install libseccomp)"
    return None
