"""The system calls that Python does not wrap. The Policy's template imports this, so it stays small."""

import ctypes
import errno
import os
import stat
import struct
import sys
from collections.abc import Callable, Iterable

_libc = ctypes.CDLL(None, use_errno=True)
if sys.platform == "linux":  # declared once, as every Policy process calls it
    _libc.prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]

# Landlock's calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN, _PIDFD_GETFD = 424, 434, 438
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38

# The versions of Landlock that first allow moves between folders, and first confine signals.
LANDLOCK_MOVES, LANDLOCK_SIGNALS = 2, 6

# Landlock's rights on files, as bits.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES, _REFER, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 13, 1 << 14
_SCOPE_SIGNAL = 1 << 1

LIST = _READ_DIR
READ = _EXECUTE | _READ_FILE | _READ_DIR
WRITE = (2 * _TRUNCATE - 1) & ~_MAKE_DEVICES


def _call(function: Callable[..., int], *arguments: object) -> int:
    result = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def _prctl(option: int, value: int, pointer: bytes | None = None) -> None:
    if _libc.prctl(option, value, pointer, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")


def landlock_version() -> int:
    """The kernel's Landlock ABI, or 0 where it is missing or switched off."""
    try:
        return _call(_libc.syscall, _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def drop_privileges() -> None:
    """Give up every capability, for good: root stays root in name only."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0))  # version 3, this process
    _call(_libc.capset, header, bytes(24))


def restrict(rules: Iterable[tuple[str, int]] | None, version: int, *, signals: bool = False) -> None:
    """Limit this thread and its descendants to `rules` (None: all files), and to signalling each other."""
    if rules is None and not signals:
        return
    newest = {1: _REFER >> 1, 2: _REFER}.get(version, _TRUNCATE)
    handled = 0 if rules is None else 2 * newest - 1
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SIGNAL if signals else 0)
    ruleset = _call(_libc.syscall, _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules or ():
        try:
            target = os.open(path, os.O_PATH)
        except FileNotFoundError, PermissionError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
        _call(_libc.syscall, _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & handled, target), 0)
        os.close(target)
    _call(_libc.syscall, _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


class Filter:
    """A seccomp program, laid out once so that loading it in a fresh fork touches little memory."""

    def __init__(self, code: bytes) -> None:
        self._code = ctypes.create_string_buffer(code)
        self._program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))

    def load(self) -> None:
        _prctl(_PR_SET_SECCOMP, 2, self._program)

    def load_with_listener(self, seccomp_number: int) -> int:
        """Load, and return the descriptor on which the calls marked NOTIFY arrive."""
        try:  # so that no signal interrupts a call that the broker has taken up
            return _call(_libc.syscall, seccomp_number, 1, _NEW_LISTENER | _WAIT_KILLABLE, self._program)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
        return _call(_libc.syscall, seccomp_number, 1, _NEW_LISTENER, self._program)  # before Linux 5.19


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, 9)


def adopt_orphans() -> None:
    """Become the parent of every descendant that detaches itself."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def memory_file() -> int:
    """Portable builds of Python lack `os.memfd_create`."""
    return _call(_libc.memfd_create, b"output", 1)  # MFD_CLOEXEC


def current_core() -> int:
    return _call(_libc.sched_getcpu)


def copy_descriptor(process: int, descriptor: int) -> int:
    pinned = _call(_libc.syscall, _PIDFD_OPEN, process, 0)
    try:
        return _call(_libc.syscall, _PIDFD_GETFD, pinned, descriptor, 0)
    finally:
        os.close(pinned)


def signal_process(pinned: int, number: int) -> None:
    """`pinned` is the descriptor of its folder in /proc."""
    _call(_libc.syscall, _PIDFD_SEND_SIGNAL, pinned, number, None, 0)


def signal_thread(process: int, thread: int, number: int) -> None:
    _call(_libc.tgkill, process, thread, number)


def rename(source: str, target: str, flags: int) -> None:
    _call(_libc.renameat2, -100, os.fsencode(source), -100, os.fsencode(target), flags)


def set_times(path: str, timespecs: bytes | None) -> None:
    if timespecs is not None and len(timespecs) != 32:
        raise ValueError("utimensat takes two timespecs")
    _call(_libc.utimensat, -100, os.fsencode(path), timespecs, 0)
