"""The sandbox as a back end: from grants to Landlock's rules and seccomp's filters."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta

from ..._base.fields import Checked, Text
from ..._base.files import StrPath
from ...errors import ConfigError
from ..backend import Grants, policy_paths
from ..hosts import parse_host
from ..packages import dependency_paths, import_names, import_paths
from . import paths, promises, syscalls
from .agents import ConfinedAgent
from .libraries import shared_objects
from .policies import ConfinedPolicies
from .promises import Waiver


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
    """Imports or distributions that Policies and the Agent may use beside NumPy, with their dependencies."""
    paths: Annotated[tuple[str, ...], _existing_paths] = ()
    """Files and folders that the Agent may read and run."""
    writable_paths: Annotated[tuple[str, ...], _existing_paths] = ()
    """Files and folders that the Agent may also change."""
    hosts: tuple[Text, ...] = ()
    """`host`, `host:port` or `*.domain` that the Agent may reach. The port defaults to 443."""
    memory_bytes: Annotated[int, Meta(ge=256 * 2**20)] = 2 * 2**30
    """A Policy's address space, beside what the libraries of `packages` take."""
    file_bytes: Annotated[int, Meta(ge=16 * 2**20)] = 256 * 2**20
    """The largest file that a Policy may write."""
    disk_bytes: Annotated[int, Meta(ge=16 * 2**20)] = 2**30
    """All the files in a Policy's working directory."""
    threads: Annotated[int, Meta(ge=1)] = 512
    """A Policy's threads."""
    agent_memory_bytes: Annotated[int, Meta(ge=64 * 2**20)] = 16 * 2**30
    """The memory in use by all of the Agent's processes."""
    agent_processes: Annotated[int, Meta(ge=1)] = 8192
    """The Agent's processes and threads."""
    agent_disk_bytes: Annotated[int, Meta(ge=16 * 2**20)] = 16 * 2**30
    """All the files in the Agent's own folders."""
    waive: tuple[Waiver, ...] = ()
    """Promises to do without. The record says which."""

    name = "linux"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = (name for package in self.packages for name in import_names(package))
        object.__setattr__(self, "packages", tuple(dict.fromkeys(names)))
        import_paths(self.packages)
        for host in self.hosts:
            parse_host(host)

    @property
    def enforced(self) -> tuple[str, ...]:
        return tuple(name for name in promises.MEANINGS if name not in self.waive)

    @property
    def granted_paths(self) -> tuple[str, ...]:
        return (*self.paths, *self.writable_paths)

    @property
    def import_path(self) -> list[str]:
        return []

    def settings(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def widened(self, settings: Mapping[str, Any]) -> Self:
        fields = self.settings()
        for name, value in settings.items():
            if isinstance(fields[name], tuple):
                fields[name] = tuple(dict.fromkeys((*fields[name], *value)))
            elif value != getattr(SandboxExecution, name):
                fields[name] = value
        return type(self)(**fields)

    def require(self, record: Path | None = None, readable: Iterable[str] = ()) -> None:
        needed = self.enforced if record else {"processes", "files"}.intersection(self.enforced)
        promises.require(needed, agent=bool(record))
        if not record:
            return
        always = [
            *paths.python_roots(policy_paths(self)),
            *paths.tool_roots(),
        ]
        for granted in (*self.granted_paths, *readable, *map(str, always)):
            if record.is_relative_to(os.path.realpath(granted)):
                raise ConfigError(
                    f"confined code may read {granted}, and the record lies in it, as other Runs may; "
                    "choose a folder outside it"
                )

    def confine_policies(self, grants: Grants) -> ConfinedPolicies:
        from . import filters  # needs libseccomp, which `require` has looked for

        rules = [
            *paths.python_rules(grants.packages),
            *((path, syscalls.READ) for path in grants.readable),
            *((path, syscalls.WRITE) for path in grants.writable),
        ]
        if self.packages:
            rules.append(("/proc/cpuinfo", syscalls.READ))  # torch picks its kernels by it
        lent = (*import_paths(self.packages), *dependency_paths(self.packages))
        libraries = sum(os.path.getsize(file) for package in lent for file in shared_objects(package))
        limits = {"AS": self.memory_bytes + libraries, "FSIZE": self.file_bytes, "NOFILE": 256, "CORE": 0}
        return ConfinedPolicies(
            rules if "files" in self.enforced else None,
            syscalls.landlock_version(),
            limits,
            *filters.policy_filters(),
        )

    def confine_agent(self, grants: Grants) -> ConfinedAgent:
        from . import filters

        files, network = "files" in self.enforced, "network" in self.enforced
        landlock, signals = syscalls.landlock_version(), "signals" in self.enforced
        scoped = signals and landlock >= syscalls.LANDLOCK_SIGNALS
        matters = {
            "files": files,
            "network": network,
            "moves": files and landlock < syscalls.LANDLOCK_MOVES,
            "signals": signals and not scoped,
        }
        brokered = filters.BROKERED if any(matters.values()) else []
        writable = (*grants.writable, *self.writable_paths)
        rules = [
            *paths.python_rules(grants.packages, grants.hidden),
            *paths.own_interpreter_rules(),
            *paths.readable(paths.tool_roots(), grants.hidden),
            *paths.named_rules((*grants.readable, *self.paths), grants.hidden),
            *((path, syscalls.WRITE) for path in writable),
        ]
        return ConfinedAgent(
            rules=rules if files else None,
            writable=writable,
            session=grants.session,
            hosts=(*grants.hosts, *self.hosts) if network else None,
            landlock=landlock,
            scoped=scoped,
            filter=filters.agent_filter(**matters),
            seccomp_number=filters.number("seccomp"),
            brokered={filters.number(name): name for name in brokered},
        )
