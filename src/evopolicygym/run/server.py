"""The Session's socket. The Host's thread answers requests one at a time, so no two spend the same budget."""

import selectors
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..session import refusal

MAX_REQUEST_BYTES = 2**20
_MOST_CLIENTS = 128
_SEND_SECONDS = 5

type Answer = dict[str, Any]


class Server:
    """A thread takes requests in. It replies where `answer_at_once` can, even during an Evaluation."""

    def __init__(self, path: Path, answer_at_once: Callable[[bytes], Answer | None]) -> None:
        self._path, self._answer_at_once = path, answer_at_once
        self._clients: dict[socket.socket, bytearray] = {}
        self._waiting: deque[tuple[socket.socket, bytes]] = deque()
        self._hosts_end, self._threads_end = socket.socketpair()  # a byte for each request that waits
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen(_MOST_CLIENTS)
        self._selector = selectors.DefaultSelector()
        for connection in (self._listener, self._threads_end):
            self._selector.register(connection, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._take_requests, name="evopolicygym-session", daemon=True)
        self._thread.start()

    def fileno(self) -> int:
        """Readable when a request waits."""
        return self._hosts_end.fileno()

    def answer_next(self, answer: Callable[[bytes], Answer]) -> None:
        self._hosts_end.recv(1)
        client, request = self._waiting.popleft()
        with client:
            try:
                client.send(b"")
            except OSError:
                return  # it was killed while it waited, so it is not served or charged
            _reply(client, answer(request))

    def close(self) -> None:
        self._hosts_end.shutdown(socket.SHUT_WR)
        self._thread.join()
        self._selector.close()
        waiting = [client for client, _ in self._waiting]
        for connection in (self._listener, self._hosts_end, self._threads_end, *self._clients, *waiting):
            connection.close()
        self._path.unlink(missing_ok=True)

    def _take_requests(self) -> None:
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._threads_end:
                    return
                if key.fileobj is self._listener:
                    self._accept()
                elif key.data in self._clients:
                    self._read(key.data)

    def _accept(self) -> None:
        if len(self._clients) == _MOST_CLIENTS:
            self._release(next(iter(self._clients))).close()  # the one that has dawdled longest
        with suppress(OSError):
            client, _ = self._listener.accept()
            client.setblocking(False)
            self._clients[client] = bytearray()
            self._selector.register(client, selectors.EVENT_READ, client)

    def _read(self, client: socket.socket) -> None:
        request, data = self._clients[client], b""
        with suppress(OSError):
            request += (data := client.recv(65536))
        if len(request) > MAX_REQUEST_BYTES:
            self._refuse(client, f"A request may have {MAX_REQUEST_BYTES:,} bytes.")
        elif b"\n" in data:
            self._take(client, bytes(request.partition(b"\n")[0]))
        elif not data:
            self._refuse(client, "A request is one line of JSON.")

    def _take(self, client: socket.socket, request: bytes) -> None:
        if answer := self._answer_at_once(request):
            with self._release(client):
                _reply(client, answer)
        elif len(self._waiting) >= _MOST_CLIENTS:
            self._refuse(client, f"{_MOST_CLIENTS} requests are waiting already.")
        else:
            self._waiting.append((self._release(client), request))
            self._threads_end.send(b".")

    def _refuse(self, client: socket.socket, message: str) -> None:
        with self._release(client):
            _reply(client, refusal("invalid_request", message))

    def _release(self, client: socket.socket) -> socket.socket:
        del self._clients[client]
        self._selector.unregister(client)
        return client


def _reply(client: socket.socket, answer: Answer) -> None:
    client.settimeout(_SEND_SECONDS)
    with suppress(OSError):  # a client that was killed finds its Submission with `status`
        client.sendall(msgspec.json.encode(answer) + b"\n")
