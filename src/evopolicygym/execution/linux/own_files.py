"""The broker's work on files: modes and times, and the moves that Landlock 1 refuses between any folders."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import syscalls
from .calls import Call, as_int

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = -100, 0x100, 0x400
_RENAME_FLAGS = 3  # NOREPLACE and EXCHANGE; WHITEOUT would make a device


class OwnFiles:
    def __init__(self, writable: Sequence[str]) -> None:
        self._writable = [os.path.realpath(path) for path in writable]

    def change_mode(self, name: str, call: Call) -> None:
        first, second, third = call.arguments[:3]
        folder, pointer, mode = {
            "chmod": (_AT_FDCWD, first, second),
            "fchmod": (as_int(first), 0, second),
            "fchmodat": (as_int(first), second, third),
        }[name]
        with self.pinned(_path(call, folder, pointer)) as file:
            os.chmod(file, mode & 0o777)
        call.answer()

    def change_times(self, call: Call) -> None:
        folder, pointer, times, flags = call.arguments[:4]
        path = _path(call, as_int(folder), pointer)
        with self.pinned(path, follow=not flags & _AT_SYMLINK_NOFOLLOW) as file:
            syscalls.set_times(file, call.read(times, 32) if times else None)
        call.answer()

    def move(self, name: str, call: Call) -> None:
        """Rename or link."""
        source, target, flags = _ends(name, call)
        if os.path.dirname(source) == os.path.dirname(target):
            call.leave_to_kernel()  # Landlock can judge this one
            return
        with self._entry(target) as new:
            if name.startswith("link"):
                with self.pinned(source, follow=bool(flags & _AT_SYMLINK_FOLLOW)) as file:
                    os.link(file, new, follow_symlinks=True)
            elif flags & ~_RENAME_FLAGS:
                raise ValueError("no such flag")
            else:
                with self._entry(source) as old:
                    syscalls.rename(old, new, flags)
        call.answer()

    @contextmanager
    def pinned(self, path: str, follow: bool = True) -> Iterator[str]:
        """Yield a name that stays with the file at `path`, if that is one of the Agent's."""
        file = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            place = Path(os.readlink(pinned := f"/proc/self/fd/{file}"))
            if not any(map(place.is_relative_to, self._writable)):
                raise PermissionError(errno.EPERM, "not the Agent's file")
            yield pinned
        finally:
            os.close(file)

    @contextmanager
    def _entry(self, path: str) -> Iterator[str]:
        """Yield a name for `path` that stays in its folder, if that is one of the Agent's."""
        folder = os.path.dirname(path.rstrip("/"))
        with self.pinned(folder) as pinned:
            yield f"{pinned}/{path.removeprefix(folder)}"


def _ends(name: str, call: Call) -> tuple[str, str, int]:
    """The source, the target and the flags of a move."""
    first, second, third, fourth, fifth = call.arguments[:5]
    if name in ("rename", "link"):
        return _path(call, _AT_FDCWD, first), _path(call, _AT_FDCWD, second), 0
    if not call.read(second, 1).strip(b"\0"):
        raise FileNotFoundError(errno.ENOENT, "an empty path")
    flags = 0 if name == "renameat" else as_int(fifth)
    return _path(call, as_int(first), second), _path(call, as_int(third), fourth), flags


def _path(call: Call, folder: int, pointer: int) -> str:
    """The broker's name for what the caller means."""
    caller = f"/proc/{call.thread}"
    start = f"{caller}/cwd" if folder == _AT_FDCWD else f"{caller}/fd/{folder}"
    path = os.fsdecode(call.read(pointer, 4096).partition(b"\0")[0]) if pointer else ""
    return re.sub("^/proc/self/", f"{caller}/", os.path.join(start, path)) if path else start
