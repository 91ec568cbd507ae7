"""Does for the Agent what this kernel's Landlock cannot judge.

The kernel suspends the call and hands it here. The broker copies the arguments, checks its copy and
acts on that, so the Agent gains nothing by changing its memory in between.
"""

import errno
import os
import re
import select
import socket
import struct
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from ..hosts import Hosts
from .calls import Call, as_int
from .own_files import OwnFiles
from .signals import send_signal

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
        target: str | tuple[str, int]
        if family == socket.AF_UNIX:
            if (target := os.fsdecode(address[2:].partition(b"\0")[0])) != self._session:
                raise PermissionError(errno.EACCES, "only the Session")
        else:
            number = address[4:8] if family == socket.AF_INET else address[8:24]
            target = socket.inet_ntop(family, number), int.from_bytes(address[2:4])
            if not self._hosts.allow(*target):
                self._refused(f"{target[0]}:{target[1]}")
                raise PermissionError(errno.EACCES, "not a named host")
        facts = Path(f"/proc/{call.thread}/fdinfo/{descriptor}").read_text()
        flags = int(re.findall(r"flags:\s*(\d+)", facts)[0], 8)
        with socket.socket(family) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect(target)
            if family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.replace_descriptor(descriptor, connection.fileno(), flags & os.O_CLOEXEC)
        call.answer()


def _hung_up(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return bool(poll.poll(0))
