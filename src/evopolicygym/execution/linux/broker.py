"""Does for the Agent what this kernel's Landlock cannot judge.

The kernel suspends the call and hands it here. The broker copies the arguments, checks its copy and
acts on that, so the Agent gains nothing by changing its memory in between.
"""

import errno
import os
import re
import select
import socket
import stat
import struct
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from ..hosts import Hosts
from . import syscalls
from .calls import Call, as_int
from .own_files import OwnFiles
from .signals import send_signal

_PEER = struct.Struct("iII")
_THREADS = 4
_CONNECT_SECONDS = 10


class Broker:
    def __init__(
        self,
        numbers: dict[int, str],
        session: str,
        hosts: Hosts,
        writable: Sequence[str],
        refused: Callable[[str], None],
    ) -> None:
        self._names, self._session, self._hosts, self._refused = numbers, session, hosts, refused
        self._files = OwnFiles(writable)

    def start(self, listener: int) -> None:
        self._listener = listener
        for _ in range(_THREADS):
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                call = Call(self._listener)
            except OSError:
                if _hung_up(self._listener):
                    return
                continue  # the caller was interrupted
            try:
                self._perform(call)
            except (OSError, ValueError, OverflowError, struct.error) as error:
                call.answer(getattr(error, "errno", None) or errno.EINVAL)

    def _perform(self, call: Call) -> None:
        match name := self._names[call.number]:
            case "connect":
                self._connect(call)
            case "listen":
                _listen(call)
            case "chmod" | "fchmod" | "fchmodat":
                self._files.change_mode(name, call)
            case "utimensat":
                self._files.change_times(call)
            case "rename" | "renameat" | "renameat2" | "link" | "linkat":
                self._files.move(name, call)
            case _:
                send_signal(name, call)

    def _connect(self, call: Call) -> None:
        """Connect a socket of ours, and put it in the place of the Agent's."""
        descriptor, pointer, size = call.arguments[:3]
        descriptor, address = as_int(descriptor), call.read(pointer, min(as_int(size), 128))
        (family,) = struct.unpack_from("H", address)
        if family not in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6):
            raise OSError(errno.EAFNOSUPPORT, "no such family")
        facts = Path(f"/proc/{call.thread}/fdinfo/{descriptor}").read_text()
        flags = int(re.findall(r"flags:\s*(\d+)", facts)[0], 8)
        with socket.socket(family) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            if family == socket.AF_UNIX:
                self._reach_socket(connection, call, os.fsdecode(address[2:].partition(b"\0")[0]))
            else:
                self._reach_host(connection, address)
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.replace_descriptor(descriptor, connection.fileno(), flags & os.O_CLOEXEC)
        call.answer()

    def _reach_host(self, connection: socket.socket, address: bytes) -> None:
        number = address[4:8] if connection.family == socket.AF_INET else address[8:24]
        host, port = socket.inet_ntop(connection.family, number), int.from_bytes(address[2:4])
        if not self._hosts.allow(host, port):
            self._refused(f"{host}:{port}")
            raise PermissionError(errno.EACCES, "not a named host")
        connection.connect((host, port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def _reach_socket(self, connection: socket.socket, call: Call, path: str) -> None:
        """The Session's, or one of the Agent's own: those, and no others, the broker has made listen."""
        if path == self._session:
            connection.connect(path)
            return
        with self._files.pinned(os.path.join(f"/proc/{call.thread}/cwd", path)) as file:
            connection.connect(file)
        peer, _, _ = _PEER.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
        if peer != os.getpid():
            raise PermissionError(errno.EACCES, "not the Agent's socket")


def _listen(call: Call) -> None:
    """Only on a socket that is bound to a file, whose place Landlock has judged."""
    copy = syscalls.copy_descriptor(call.process(), as_int(call.arguments[0]))
    if not stat.S_ISSOCK(os.fstat(copy).st_mode):
        os.close(copy)
        raise OSError(errno.ENOTSOCK, "not a socket")
    with socket.socket(fileno=copy) as server:
        path = server.getsockname()  # an abstract name is bytes, and a port a tuple
        if not (path and isinstance(path, str)):
            raise PermissionError(errno.EPERM, "not a socket in a folder")
        server.listen(socket.SOMAXCONN)
    call.answer()


def _hung_up(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return bool(poll.poll(0))
