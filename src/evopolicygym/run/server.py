"""The Session's socket. Requests are answered one at a time, so no two can spend the same budget."""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..session import refusal

MAX_REQUEST_BYTES = 2**20
_MOST_CLIENTS = 128
_SEND_SECONDS = 5


class Server:
    """Registers its sockets with `selector`, each with the function to call when it is readable."""

    def __init__(
        self, path: Path, selector: selectors.BaseSelector, answer: Callable[[bytes], dict[str, Any]]
    ) -> None:
        self._selector, self._answer = selector, answer
        self._clients: dict[socket.socket, bytearray] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen(_MOST_CLIENTS)
        selector.register(self._listener, selectors.EVENT_READ, self._accept)

    def _accept(self) -> None:
        if len(self._clients) == _MOST_CLIENTS:
            self._drop(next(iter(self._clients)))  # the one that has dawdled longest
        client, _ = self._listener.accept()
        client.setblocking(False)
        self._clients[client] = bytearray()
        self._selector.register(client, selectors.EVENT_READ, lambda: self._read(client))

    def _read(self, client: socket.socket) -> None:
        if (request := self._clients.get(client)) is None:
            return
        try:
            request += (data := client.recv(65536))
            if b"\n" in data:
                client.send(b"")  # fails if it was killed while it waited: then it is not served or charged
        except OSError:
            self._drop(client)
            return
        if len(request) > MAX_REQUEST_BYTES:
            self._reply(
                client, refusal("invalid_request", f"A request may have {MAX_REQUEST_BYTES:,} bytes.")
            )
        elif b"\n" in data:
            self._reply(client, self._answer(bytes(request.partition(b"\n")[0])))
        elif not data:
            self._reply(client, refusal("invalid_request", "A request is one line of JSON."))

    def _reply(self, client: socket.socket, answer: dict[str, Any]) -> None:
        client.settimeout(_SEND_SECONDS)
        with suppress(OSError):  # a client that was killed finds its Submission with `status`
            client.sendall(msgspec.json.encode(answer) + b"\n")
        self._drop(client)

    def _drop(self, client: socket.socket) -> None:
        del self._clients[client]
        self._selector.unregister(client)
        client.close()

    def close(self) -> None:
        for connection in (self._listener, *self._clients):
            connection.close()
