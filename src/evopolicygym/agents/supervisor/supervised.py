"""One start of an Agent, as its Host sees it."""

import dataclasses
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from ...execution.backend import Execution
from ...record.redaction import encode_secrets
from ...record.usage import AgentReport
from ..invocation import AgentInvocation, AgentLogs
from .folders import AgentFolders
from .launcher import WardenLink
from .logins import LentLogin
from .messages import MoreSecrets


class SupervisedAgent:
    """An Agent's command with its private folders, its lent login and its warden."""

    def __init__(self, invocation: AgentInvocation, execution: Execution, workspace: Path, lock: int) -> None:
        self._invocation = invocation
        self.secrets = invocation.all_secrets()
        """Grows when a login is renewed."""
        self.folders = AgentFolders(invocation, execution, workspace)
        self._started, self._login = False, None
        with ExitStack() as stack:
            stack.callback(self.folders.remove)
            # The warden removes the folders whenever its Host goes, so it starts before a login is put there.
            self.warden = stack.enter_context(closing(WardenLink(lock, self.folders.root)))
            if invocation.login:
                self._login = stack.enter_context(closing(LentLogin(invocation.login, self.folders.home)))
                self.update_login()
            self.close = stack.pop_all().close

    def start(self, logs: Path, hidden: Sequence[Path], seconds: float) -> None:
        invocation, kept = self._invocation, self._invocation.kept_logs
        launch = dataclasses.replace(
            self.folders.furnish(hidden),
            logs=(str(logs / "stdout.log"), str(logs / "stderr.log")),
            seconds=seconds,
            secrets=self.secrets,
            final_output=invocation.final_output,
            interruptible=invocation.interruptible,
            kept_logs=(str(self.folders.home), kept, str(logs / "kept.log")) if kept else None,
        )
        self._started = True
        self.warden.tell(launch)

    def update_login(self) -> None:
        if self._login:
            self._login.update(self._add_secrets)

    def _add_secrets(self, texts: list[str]) -> None:
        self.secrets.extend(more := encode_secrets(texts))
        if self._started:
            self.warden.tell(MoreSecrets(more))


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
