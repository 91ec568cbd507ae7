"""A driven Run's shell commands. Each is confined as an Agent is, and leaves no process behind."""

import dataclasses
import shutil
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from ...agents.invocation import AgentInvocation
from ...agents.supervisor.folders import AgentFolders
from ...agents.supervisor.launcher import WardenLink
from ...agents.supervisor.messages import Launch
from ...errors import AgentRunError, SessionError
from ...evaluation.cancelling import raise_if_cancelled
from ..host import Host
from ..serving import Serving
from ..session import Session
from ..workspace import Workspace

OUTPUT_BYTES = 32_000
_COMMAND_BYTES = 100_000  # Linux takes 128 KiB in one argument


@dataclass(frozen=True)
class CommandResult:
    status: int
    """As a shell gives it: 124 after the timeout, and 128 more than the number of a signal."""
    output: str
    """Stdout and stderr. Of a long one, the start and the end."""
    timed_out: bool = False


class Shell:
    """Files in the workspace, the home and `$TMPDIR` last from one command to the next."""

    def __init__(self, host: Host, session: Session, workspace: Workspace) -> None:
        self._host, self._session = host, session
        invocation = AgentInvocation((shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c"))
        self._folders = AgentFolders(invocation, host.execution, workspace.path)
        self.close = self._folders.remove

    @cached_property
    def _launch(self) -> Launch:
        return self._folders.furnish(self._host.hidden())

    def run(self, command: str, seconds: float) -> CommandResult:
        if "\0" in command or not 0 < len(encoded := command.encode(errors="replace")) <= _COMMAND_BYTES:
            message = f"A command is text of 1 to {_COMMAND_BYTES:,} bytes, with no null character."
            raise SessionError("invalid_request", message)
        host, log = self._host, self._folders.root / "output"
        log.write_bytes(b"")
        launch = dataclasses.replace(
            self._launch,
            command=(*self._launch.command, encoded.decode()),
            logs=(str(log),),
            log_bytes=(OUTPUT_BYTES, OUTPUT_BYTES),
            seconds=seconds,
        )
        with (
            closing(Serving(host, self._session, self._folders.session)) as serving,
            closing(WardenLink(host.recorder.journal.descriptor)) as warden,
        ):
            warden.tell(launch)
            exit = serving.serve(warden, lambda answered: raise_if_cancelled(host.stages.cancel))
        if exit.obstacle:
            raise AgentRunError(exit.obstacle)
        output = bounded(log.read_bytes())
        if exit.passed:
            return CommandResult(137, f"{output}\n[ended, as it {exit.passed}]".lstrip("\n"))
        if exit.status is None:
            return CommandResult(124, f"{output}\n[ended after {seconds:g} s]".lstrip("\n"), timed_out=True)
        return CommandResult(exit.status if exit.status >= 0 else 128 - exit.status, output)


def bounded(output: bytes) -> str:
    if len(output) > OUTPUT_BYTES:
        half = OUTPUT_BYTES // 2
        output = output[:half] + b"\n[the middle of the output is left out]\n" + output[-half:]
    return output.decode(errors="replace")
