"""The values that `execution=` takes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Self

from msgspec import Meta

from .._base.fields import Checked, Text
from .._base.files import StrPath
from ..errors import ConfigError
from .hosts import parse_host
from .linux.paths import package_paths
from .linux.promises import Waiver, promises


def _existing_paths(paths: Iterable[StrPath], name: str) -> tuple[str, ...]:
    if isinstance(paths, str | os.PathLike):
        raise ConfigError(f"{name} takes a list of paths, not one path")
    resolved = tuple(os.path.realpath(os.path.expanduser(path)) for path in paths)
    for path in resolved:
        if not os.path.exists(path):
            raise ConfigError(f"cannot allow {path!r}: there is no such file or folder")
    return resolved


@dataclass(frozen=True, kw_only=True)
class SandboxExecution(Checked):
    """The sandbox, with what the operator grants beyond its defaults."""

    packages: tuple[Text, ...] = ()
    """Import names that Policies and the Agent may use beside NumPy. Name their dependencies too."""
    paths: Annotated[tuple[str, ...], _existing_paths] = ()
    """Files and folders that the Agent may read and run."""
    writable_paths: Annotated[tuple[str, ...], _existing_paths] = ()
    """Files and folders that the Agent may also change."""
    hosts: tuple[Text, ...] = ()
    """`host`, `host:port` or `*.domain` that the Agent may reach. The port defaults to 443."""
    memory_bytes: Annotated[int, Meta(ge=256 * 2**20)] = 2 * 2**30
    """A Policy's address space."""
    file_bytes: Annotated[int, Meta(ge=16 * 2**20)] = 256 * 2**20
    """The largest file that a Policy may write."""
    waive: tuple[Waiver, ...] = ()
    """Promises to do without. The record says which."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for package in self.packages:
            package_paths(package)
        for host in self.hosts:
            parse_host(host)

    @property
    def enforced(self) -> tuple[str, ...]:
        return tuple(promise.name for promise in promises() if promise.name not in self.waive)


@dataclass(frozen=True, kw_only=True)
class ProcessExecution:
    """The same fresh processes with no confinement: Policies and the Agent can do all that the user can."""

    acknowledged: bool = False

    def __post_init__(self) -> None:
        if self.acknowledged is not True:
            raise ConfigError("this mode has no sandbox; ask for it with ProcessExecution.unsafe()")

    @classmethod
    def unsafe(cls) -> Self:
        return cls(acknowledged=True)

    @property
    def enforced(self) -> tuple[str, ...]:
        return ()


type Execution = SandboxExecution | ProcessExecution


def or_default(execution: Execution | None) -> Execution:
    if not isinstance(execution, SandboxExecution | ProcessExecution | None):
        raise ConfigError(
            f"execution takes SandboxExecution(...) or ProcessExecution.unsafe(), not {execution!r}"
        )
    return execution or SandboxExecution()


def policy_packages(execution: Execution) -> tuple[str, ...]:
    """The third-party packages that every Policy can count on."""
    return ("numpy", *execution.packages) if isinstance(execution, SandboxExecution) else ("numpy",)
