"""One start of an Agent, as its Host sees it."""

import logging
import os
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from ..._base.children import python_command
from ..._base.files import remove_tree
from ...errors import AgentRunError
from ...execution.backend import Execution
from ...record.redaction import encode_secrets
from ...record.usage import AgentReport
from ..invocation import AgentInvocation, AgentLogs
from .folders import AgentFolders
from .logins import LentLogin
from .messages import EndWithin, Exit, HostDenied, Launch, MoreSecrets


class SupervisedAgent:
    """Its warden holds `lock` while any part of it lives, so that a resumed Run never meets the old Agent."""

    def __init__(self, invocation: AgentInvocation, execution: Execution, workspace: Path, lock: int) -> None:
        self._invocation, self._execution, self._workspace = invocation, execution, workspace
        self.secrets = invocation.all_secrets()
        """Grows when a login is renewed."""
        self.folders = AgentFolders(invocation, execution, workspace)
        self._started, self._login = False, None
        with ExitStack() as stack:
            stack.callback(remove_tree, self.folders.root)
            # The warden removes the folders whenever its Host goes, so it starts before a login is put there.
            self._start_warden(lock)
            stack.callback(self._dismiss_warden)
            if invocation.login:
                self._login = stack.enter_context(closing(LentLogin(invocation.login, self.folders.home)))
                self.update_login()
            self.close = stack.pop_all().close

    def start(self, logs: Path, hidden: Sequence[Path], seconds: float) -> None:
        invocation, folders = self._invocation, self.folders
        environment = folders.furnish()
        kept = invocation.kept_logs
        launch = Launch(
            command=invocation.command,
            environment=environment,
            workspace=str(self._workspace),
            logs=(str(logs / "stdout.log"), str(logs / "stderr.log")),
            secrets=self.secrets,
            final_output=invocation.final_output,
            interruptible=invocation.interruptible,
            kept_logs=(str(folders.home), kept, str(logs / "kept.log")) if kept else None,
            seconds=seconds,
            confinement=self._execution.confine_agent(folders.grants(environment["PATH"], hidden)),
        )
        self._started = True
        self._tell(launch)

    def fileno(self) -> int:
        """Readable when there is something to `receive`."""
        return self._connection.fileno()

    def receive(self) -> HostDenied | Exit:
        try:
            return self._connection.recv()  # type: ignore[no-any-return]
        except (EOFError, ConnectionError) as error:
            raise AgentRunError("the process that guards the Agent has died; resume the Run") from error

    def end_within(self, seconds: float) -> None:
        self._tell(EndWithin(seconds))

    def update_login(self) -> None:
        if self._login:
            self._login.update(self._add_secrets)

    def _add_secrets(self, texts: list[str]) -> None:
        self.secrets.extend(more := encode_secrets(texts))
        if self._started:
            self._tell(MoreSecrets(more))

    def _tell(self, message: Launch | EndWithin | MoreSecrets) -> None:
        with suppress(ConnectionError):
            self._connection.send(message)

    def _start_warden(self, lock: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._warden = subprocess.Popen(
                [*python_command("agents.supervisor.warden"), self.folders.root],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())

    def _dismiss_warden(self) -> None:
        """Returns when the Agent and all that it started are gone."""
        with socket.socket(fileno=os.dup(self.fileno())) as copy, suppress(OSError):
            copy.shutdown(socket.SHUT_RDWR)  # a fork of the Host may hold the descriptor too
        self._connection.close()
        self._warden.wait()


def read_report(
    invocation: AgentInvocation, logs: Path, status: int | None, home: Path | None
) -> AgentReport:
    """An adapter that cannot read its tool's output must not cost the Run."""
    try:
        if invocation.read_logs:
            return invocation.read_logs(AgentLogs(logs / "stdout.log", logs / "stderr.log", status, home))
    except Exception:
        logging.getLogger("evopolicygym").warning("the Agent's logs could not be read", exc_info=True)
    return AgentReport()
