"""What the Host asks of a back end. Nothing here names a mechanism of any one system."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from typing import Any, Protocol, Self, runtime_checkable

from .packages import dependency_paths, import_paths


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a confined process may use, beside Python and whatever the operator gave the back end."""

    packages: tuple[Path, ...]
    """Entries of site-packages."""
    readable: tuple[str, ...]
    writable: tuple[str, ...]
    hidden: tuple[Path, ...] = ()
    """These stay out of reach even inside a readable folder."""
    hosts: tuple[str, ...] = ()
    session: str = ""
    """The path of the Session's socket."""


class PolicyConfinement(Protocol):
    """Made by the Host, and pickled to a template."""

    def enter(self) -> None:
        """Confine the template, before it imports any package."""

    def seal(self) -> None:
        """Give up what only those imports needed."""

    def enter_fork(self) -> None:
        """Confine a fresh fork, before any of the Program runs."""


class AgentConfinement(Protocol):
    """Made by the Host, and pickled to a warden, which has no threads yet."""

    def spawn(self, refused: Callable[[str], None], env: dict[str, str], **options: Any) -> Popen[bytes]:
        """Start a confined `Popen(env=env, **options)`. `refused` hears of each host that it is denied."""


@runtime_checkable
class Execution(Protocol):
    """A back end with its settings: what `execution=` takes. Equal ones share warm processes."""

    @property
    def name(self) -> str:
        """What the record calls it."""

    @property
    def enforced(self) -> tuple[str, ...]:
        """The promises that it keeps."""

    @property
    def packages(self) -> tuple[str, ...]:
        """What the operator lets Policies import beside NumPy."""

    @property
    def granted_paths(self) -> tuple[str, ...]:
        """What the operator lets the Agent read."""

    @property
    def import_path(self) -> list[str]:
        """Folders of the Host's Python from which anything may be imported."""

    def settings(self) -> dict[str, Any] | None:
        """The arguments that build it again; None if it confines nothing."""

    def widened(self, settings: Mapping[str, Any]) -> Self:
        """With these settings too. Lists grow, and a number that is no default replaces its own."""

    def require(self, record: Path | None = None, readable: Iterable[str] = ()) -> None:
        """Raise unless this machine can confine Policies or, given a `record`, a whole Run.

        The record must lie in nothing that is granted, nor in what the Agent needs `readable`.
        """

    def confine_policies(self, grants: Grants) -> PolicyConfinement: ...

    def confine_agent(self, grants: Grants) -> AgentConfinement: ...


def policy_packages(execution: Execution) -> tuple[str, ...]:
    """The third-party packages that every Policy can count on."""
    return ("numpy", *execution.packages)


def policy_paths(execution: Execution) -> tuple[Path, ...]:
    """The entries of site-packages that a Policy's process needs."""
    named = import_paths(("evopolicygym", "msgpack", *policy_packages(execution)))
    return (*named, *dependency_paths(execution.packages))
