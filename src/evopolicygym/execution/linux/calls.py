"""A system call of the Agent's that the kernel has suspended, and the ways to answer it."""

import fcntl
import os
import struct
from contextlib import suppress

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103  # SECCOMP_IOCTL_NOTIF_*
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_CONTINUE = 1


class Call:
    def __init__(self, listener: int) -> None:
        """Wait for the next one."""
        self._listener, notification = listener, bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, notification)
        self._ticket, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        self.thread: int = thread
        self.number: int = number
        self.arguments: list[int] = arguments

    def read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def process(self) -> int:
        with open(f"/proc/{self.thread}/status", "rb") as status:
            return next(int(line.split()[1]) for line in status if line.startswith(b"Tgid:"))

    def replace_descriptor(self, theirs: int, ours: int, flags: int) -> None:
        request = struct.pack("QIIII", self._ticket, 1, ours, theirs, flags)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request)

    def answer(self, error: int = 0) -> bool:
        """Returns whether the caller was still waiting."""
        return self._send(-error, 0)

    def leave_to_kernel(self) -> None:
        """Only for a call that is safe whatever the Agent's memory and descriptors hold by then."""
        self._send(0, _CONTINUE)

    def _send(self, error: int, flags: int) -> bool:
        with suppress(OSError):
            fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", self._ticket, 0, error, flags))
            return True
        return False


def as_int(register: int) -> int:
    """The kernel ignores the high half of an int."""
    return int.from_bytes(register.to_bytes(8)[4:], signed=True)
