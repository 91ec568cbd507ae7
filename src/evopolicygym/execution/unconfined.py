"""The back end that confines nothing. Templates import this, so it stays small."""

import os
import sys
from dataclasses import dataclass

from ..errors import ConfigError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from pathlib import Path
    from subprocess import Popen
    from typing import Any, Self

    from .backend import Grants


class NoConfinement:
    def enter(self) -> None:
        pass

    seal = enter_fork = enter

    def spawn(self, refused: Callable[[str], None], env: dict[str, str], **options: Any) -> Popen[bytes]:
        import subprocess

        return subprocess.Popen(env=env, **options)


@dataclass(frozen=True, kw_only=True)
class ProcessExecution:
    """The same fresh processes with no confinement: Policies and the Agent can do all that the user can."""

    acknowledged: bool = False

    name = "none"
    enforced = packages = granted_paths = ()

    def __post_init__(self) -> None:
        if self.acknowledged is not True:
            raise ConfigError("this mode has no sandbox; ask for it with ProcessExecution.unsafe()")

    @classmethod
    def unsafe(cls) -> Self:
        return cls(acknowledged=True)

    @property
    def import_path(self) -> list[str]:
        return [os.path.abspath(entry) for entry in sys.path[1:]]

    def settings(self) -> None:
        return None

    def widened(self, settings: Mapping[str, Any]) -> Self:
        return self

    def require(self, record: Path | None = None, readable: Iterable[str] = ()) -> None:
        pass

    def confine_policies(self, grants: Grants) -> NoConfinement:
        return NoConfinement()

    confine_agent = confine_policies
