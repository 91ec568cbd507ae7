"""An Agent is a command line, a list of what it needs, and a reader for what it printed."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

from msgspec import Meta

from .._base.fields import Checked, Text
from ..errors import AgentRunError
from ..policy import detaching
from ..record.redaction import encode_secrets, keys_within, secrets_in
from ..record.usage import AgentReport
from .login import Login

# In a command, this stands for what earlier starts of the Agent have left of `max_cost_usd`.
COST_LEFT = "<cost left>"

LOG_CUT = b"[the log is too long: only its end follows]\n"


@dataclass(frozen=True)
class AgentTask(Checked):
    instructions: Text


@dataclass(frozen=True)
class AgentLogs:
    """What an Agent left behind. `home` is None when its Host was killed. It is untrusted."""

    stdout: Path
    stderr: Path
    exit_status: int | None
    home: Path | None

    @property
    def kept(self) -> Path:
        """The files that `kept_logs` names, one after the other. Missing if there were none."""
        return self.stdout.with_name("kept.log")


@detaching("identity", "environment", "home_files", "home_links")
@dataclass(frozen=True)
class AgentInvocation(Checked):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    recorded_command: tuple[str, ...] | None = None
    """What the record shows in place of `command`."""
    identity: dict[str, str] = field(default_factory=dict)
    """By convention `name`, `version`, `model` and the settings that change how it behaves."""
    instructions: str | None = None
    inherited_environment: tuple[Text, ...] = ()
    stdout_media_type: Text = "text/plain"
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    """Variables to set. A value that starts with `~/` lies in the private home."""
    home_files: dict[str, bytes] = field(default_factory=dict, repr=False)
    home_links: dict[str, str] = field(default_factory=dict, repr=False)
    """Links to put in the private home. The Agent may read what they point to."""
    login: Login | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Text to keep out of the record, beside the values of variables that are named like keys."""
    paths: tuple[Text, ...] = ()
    """Files and folders that it must read, such as its install."""
    packages: tuple[Text, ...] = ()
    """Packages of the Host's Python that it must import, beside the Policy's."""
    hosts: tuple[Text, ...] = ()
    grace_seconds: Annotated[float, Meta(ge=0)] = 2.0
    """How long it may go on after `finish`."""
    final_output: bytes | None = None
    """A pattern for the start of its last line of output, after which it need not end by itself."""
    interruptible: bool = False
    """Whether it reports its usage on SIGINT. Then it gets one just before it is ended."""
    kept_logs: Text | None = None
    """A pattern for files of its home to copy into the record. `*` matches across folders."""
    max_cost_usd: float | None = None
    read_logs: Callable[[AgentLogs], AgentReport] | None = None

    def variables(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in self.inherited_environment if name in os.environ}
        return inherited | self.environment

    def all_secrets(self) -> list[bytes]:
        in_command = keys_within(" ".join(self.command)).values()
        return encode_secrets([*self.secrets, *secrets_in(self.variables()), *in_command])


@runtime_checkable
class CodingAgent(Protocol):
    def build_invocation(self, task: AgentTask) -> AgentInvocation:
        """Say how to start the Agent on `task`, or raise `AgentRunError`. It is called again on resume."""


def command_invocation(
    command: Sequence[str],
    *,
    recorded_command: Sequence[str] | None = None,
    identity: Mapping[str, str] | None = None,
    instructions: str | None = None,
    inherited_environment: Sequence[str] = (),
    stdout_media_type: str = "text/plain",
) -> AgentInvocation:
    """Any command as an Agent. Build an `AgentInvocation` directly to name paths, hosts or a log reader."""
    return AgentInvocation(
        command,  # type: ignore[arg-type]
        recorded_command,  # type: ignore[arg-type]
        dict(identity or {}),
        instructions,
        inherited_environment,  # type: ignore[arg-type]
        stdout_media_type,
    )


def resolve_executable(name: str) -> str:
    """The absolute path of a program on PATH, or of a path to one."""
    if not (path := shutil.which(os.path.expanduser(name))):
        raise AgentRunError(f"the program {name!r} is not installed, or not on PATH")
    return os.path.abspath(path)


def script_position(command: Sequence[str]) -> int | None:
    """Where the script stands in a command such as `python -u agent.py`."""
    if re.fullmatch(r"python[\d.]*|(ba|da|z)?sh|node|perl|ruby", os.path.basename(command[0])):
        for position, word in enumerate(command[1:], 1):
            if re.fullmatch(r"-\w*[cm]", word):
                break
            if not word.startswith("-"):
                return position
    return None
