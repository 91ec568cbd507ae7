"""Does for the Agent what Landlock cannot judge: `connect`, and changes to a file's mode and times.

The kernel suspends the call and hands it here. The broker copies the arguments, checks its copy and
acts on that, so the Agent gains nothing by changing its memory in between.
"""

import errno
import fcntl
import os
import re
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..hosts import Hosts
from . import syscalls

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103  # SECCOMP_IOCTL_NOTIF_*
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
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
        self._writable = writable

    def start(self, listener: int) -> None:
        self._listener = listener
        for _ in range(_THREADS):
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            notification = bytearray(_NOTIFICATION.size)
            try:
                fcntl.ioctl(self._listener, _RECEIVE, notification)
            except OSError:
                if _hung_up(self._listener):
                    return
                continue  # the caller was interrupted
            ticket, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
            code = 0
            try:
                self._perform(self._names[number], ticket, pid, arguments)
            except (OSError, ValueError, OverflowError, struct.error) as error:
                code = getattr(error, "errno", None) or errno.EINVAL
            with suppress(OSError):  # the caller may be gone
                fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", ticket, 0, -code, 0))

    def _perform(self, name: str, ticket: int, pid: int, arguments: list[int]) -> None:
        first, second, third, fourth = arguments[:4]
        if name == "connect":
            self._connect(ticket, pid, _int(first), _read(pid, second, min(_int(third), 128)))
        elif name == "utimensat":
            with self._own_file(pid, _int(first), second, follow=not fourth & _AT_SYMLINK_NOFOLLOW) as file:
                syscalls.set_times(file, _read(pid, third, 32) if third else None)
        else:
            folder, path, mode = {
                "chmod": (_AT_FDCWD, first, second),
                "fchmod": (_int(first), 0, second),
                "fchmodat": (_int(first), second, third),
            }[name]
            with self._own_file(pid, folder, path) as file:
                os.chmod(file, mode & 0o777)

    def _connect(self, ticket: int, pid: int, descriptor: int, address: bytes) -> None:
        """Connect a socket of ours, and put it in the place of the Agent's."""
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
        flags = int(re.findall(r"flags:\s*(\d+)", Path(f"/proc/{pid}/fdinfo/{descriptor}").read_text())[0], 8)
        with socket.socket(family) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect(target)
            if family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            connection.setblocking(not flags & os.O_NONBLOCK)
            swap = struct.pack("QIIII", ticket, 1, connection.fileno(), descriptor, flags & os.O_CLOEXEC)
            fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, swap)

    @contextmanager
    def _own_file(self, pid: int, folder: int, pointer: int, follow: bool = True) -> Iterator[str]:
        """Pin the file that the call means, and yield a name for it if it is one of the Agent's."""
        start = f"/proc/{pid}/cwd" if folder == _AT_FDCWD else f"/proc/{pid}/fd/{folder}"
        path = os.fsdecode(_read(pid, pointer, 4096).partition(b"\0")[0]) if pointer else ""
        path = re.sub("^/proc/self/", f"/proc/{pid}/", os.path.join(start, path)) if path else start
        file = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            place = Path(os.readlink(pinned := f"/proc/self/fd/{file}"))
            if not any(map(place.is_relative_to, self._writable)):
                raise PermissionError(errno.EPERM, "not the Agent's file")
            yield pinned
        finally:
            os.close(file)


def _int(register: int) -> int:
    return int.from_bytes(register.to_bytes(8)[4:], signed=True)


def _read(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _hung_up(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return bool(poll.poll(0))
