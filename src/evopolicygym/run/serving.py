"""Serve a Session to a confined command, until that and all that it started are gone."""

from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from ..agents.supervisor.launcher import WardenLink
from ..agents.supervisor.messages import Exit, HostDenied, Paused, Started
from ..record import events
from . import protocol
from .host import Host
from .server import Server
from .session import Session

_TICK_SECONDS = 0.1


class Serving:
    """Open it before the command starts."""

    def __init__(self, host: Host, session: Session, socket: Path) -> None:
        self._host, self._session = host, session
        self._server = Server(socket, partial(protocol.answer_at_once, session))
        self.close = self._server.close

    def serve(self, warden: WardenLink, on_tick: Callable[[bool], None]) -> Exit:
        """`on_tick` is called often, and told whether a request was just answered."""
        while True:
            ready = wait([warden.fileno(), self._server.fileno()], _TICK_SECONDS)
            if warden.fileno() in ready and (exit := self._hear(warden)):
                return exit
            if answering := self._server.fileno() in ready:
                self._server.answer_next(partial(protocol.answer, self._session))
            on_tick(answering)

    def _hear(self, warden: WardenLink) -> Exit | None:
        match warden.receive():
            case Started():
                self._host.check_benchmark()  # while the Agent reads its task
            case HostDenied(name):
                self._host.recorder.append(events.HostRefused(self._session.redact(name)))
            case Paused(seconds):
                self._host.recorder.append(events.AgentPaused(seconds))
            case Exit() as exit:
                return exit
        return None
