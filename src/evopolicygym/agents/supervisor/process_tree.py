"""The Host's end of a warden."""

import os
import socket
import subprocess
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..._base.children import python_command
from ...errors import AgentRunError
from .warden import Orders


class AgentProcess:
    """The warden removes `root` whenever its Host goes, so it starts before a login is put there.

    It holds `lock` while any part of the Agent lives, so that a resumed Run never meets the old one.
    """

    def __init__(self, root: Path, lock: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._warden = subprocess.Popen(
                [*python_command("agents.supervisor.warden"), root],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())

    def start(self, orders: Orders) -> None:
        self._send("orders", orders)

    def fileno(self) -> int:
        return self._connection.fileno()

    def receive(self) -> tuple[str, Any]:
        try:
            return self._connection.recv()  # type: ignore[no-any-return]
        except (EOFError, ConnectionError) as error:
            raise AgentRunError("the process that guards the Agent has died; resume the Run") from error

    def end_within(self, seconds: float) -> None:
        self._send("end within", seconds)

    def add_secrets(self, secrets: list[bytes]) -> None:
        self._send("secrets", secrets)

    def _send(self, kind: str, content: object) -> None:
        with suppress(ConnectionError):
            self._connection.send((kind, content))

    def close(self) -> None:
        """Returns when the Agent and all that it started are gone."""
        with socket.socket(fileno=os.dup(self.fileno())) as copy, suppress(OSError):
            copy.shutdown(socket.SHUT_RDWR)  # a fork of the Host may hold the descriptor too
        self._connection.close()
        self._warden.wait()
