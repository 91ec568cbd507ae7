"""Which system calls a Policy and an Agent may make, as seccomp programs."""

import errno
import fcntl
import os
import socket
import struct
import tempfile
import termios
from collections.abc import Sequence
from functools import cache

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, NOTIFY, Arg, SyscallFilter

# A Policy computes, uses threads and uses the files that Landlock lets it open. It cannot change a
# file's mode or times, which `Scratch` relies on.
_POLICY_MAY = """
    read write readv writev pread64 pwrite64 preadv preadv2 pwritev pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 sendfile fsync fdatasync ftruncate fadvise64 umask
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents getdents64
    getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise msync mbind get_mempolicy membarrier
    futex rseq set_robust_list set_tid_address sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait rt_sigsuspend sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 recvfrom recvmsg sendto
    getpid getppid gettid getuid geteuid getgid getegid getrlimit getrusage times uname sysinfo getrandom
""".split()  # noqa: SIM905

# An Agent runs any program, so it gets a list of what reaches around Landlock or into other processes.
_AGENT_MAY_NOT = """
    truncate ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
    mount umount2 pivot_root chroot setns unshare open_tree move_mount fsopen open_by_handle_at
    keyctl add_key request_key bpf perf_event_open userfaultfd fanotify_init syslog
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    utime utimes futimesat
""".split()  # noqa: SIM905

# Their arguments sit in memory, where a filter cannot look. Programs fall back to the older calls.
_OPAQUE = ["clone3", "openat2", "io_uring_setup"]
# By number, as libseccomp may be older: fchmodat2, setxattrat, removexattrat, file_setattr.
_NEW_WAYS_TO_CHANGE_FILES = [452, 463, 466, 469]
# The broker does these on the Agent's behalf. No Landlock covers the first, and older ones not the rest.
_CHANGES = ["chmod", "fchmod", "fchmodat", "utimensat"]
_MOVES = ["rename", "renameat", "renameat2", "link", "linkat"]
_SIGNALS = ["tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"]
BROKERED = ["connect", "listen", "kill", *_CHANGES, *_MOVES, *_SIGNALS]

_CLONE_THREAD, _CLONE_NEWUSER = 0x10000, 0x10000000
_PR_SET_DUMPABLE = 4
_FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820
_F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 15, 0x8901, 0x8902
_OPEN_FLAGS = {"open": 1, "openat": 2}  # which argument holds them


def number(name: str) -> int:
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def allow_all() -> bytes:
    return struct.pack("HBBI", 6, 0, 0, ALLOW)  # one instruction: return


@cache
def policy_filters() -> tuple[bytes, bytes]:
    """The allow-list, which a template loads once, and what each of its forks gives up on top of that.

    The kernel compiles a filter each time that it is loaded, so the second is as short as can be.
    """
    fork = SyscallFilter(ALLOW)
    _add(fork, ERRNO(errno.EPERM), ["kill", "setpgid", "prctl"])
    _add(fork, ERRNO(errno.EPERM), ["clone"], Arg(0, MASKED_EQ, _CLONE_THREAD, 0))
    rules = SyscallFilter(ERRNO(errno.EPERM))
    _add(rules, ALLOW, [*_POLICY_MAY, "kill", "setpgid", "prctl", "clone", "wait4"])
    _add(rules, ERRNO(errno.ENOSYS), _OPAQUE)
    _add(rules, ALLOW, ["prlimit64"], Arg(0, EQ, 0), Arg(2, EQ, 0))  # reading its own limits
    _add(rules, ALLOW, ["socketpair"], Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM))  # asyncio's wake-up
    for request in (termios.TCGETS, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX):
        _add(rules, ALLOW, ["ioctl"], _is(1, request))
    for command in (0, 1, 2, 3, 4, 1030):  # F_DUPFD to F_SETFL, F_DUPFD_CLOEXEC; not F_SETOWN, which signals
        _add(rules, ALLOW, ["fcntl"], _is(1, command))
    # Locks succeed and do nothing: SQLite needs them, and real ones would let two Policies talk.
    _add(rules, ERRNO(0), ["flock"])
    for command in (fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW):
        _add(rules, ERRNO(0), ["fcntl"], _is(1, command))
    # Before its version 3, Landlock lets O_TRUNC empty a file that is opened only for reading.
    for name, flags in _OPEN_FLAGS.items():
        _add(rules, ALLOW, [name], Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            _add(rules, ALLOW, [name], Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    return _export(rules), _export(fork)


@cache
def agent_filter(*, files: bool, network: bool, moves: bool, signals: bool) -> bytes:
    """Each argument says whether the broker is to take on that matter."""
    rules = SyscallFilter(ALLOW)
    refuse = ERRNO(errno.EPERM)
    _add(rules, refuse, _AGENT_MAY_NOT)
    _add(rules, ERRNO(errno.ENOSYS), [*_OPAQUE, *_NEW_WAYS_TO_CHANGE_FILES])
    _add(
        rules,
        ERRNO(errno.ENOTSUP),
        [f"{at}{verb}xattr" for at in ("", "l", "f") for verb in ("set", "remove")],
    )
    _add(rules, refuse, ["clone"], _has(0, _CLONE_NEWUSER))
    _add(rules, refuse, ["prlimit64"], Arg(0, NE, 0), Arg(2, NE, 0))
    for request in (termios.TIOCSTI, _FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR):
        _add(rules, refuse, ["ioctl"], _is(1, request))
    # These report success and do nothing: `cp -p` and `tar` insist on the first, and the broker
    # could not read the arguments of a process that had hidden itself with the second.
    _add(rules, ERRNO(0), ["chown", "lchown", "fchown", "fchownat"])
    _add(rules, ERRNO(0), ["prctl"], _is(0, _PR_SET_DUMPABLE))
    if files:
        _add(rules, NOTIFY, _CHANGES)
        for name, flags in _OPEN_FLAGS.items():
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                _add(
                    rules, refuse, [name], Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
                )
    if network:
        _leave_only_streams(rules)
    if moves:
        _add(rules, NOTIFY, _MOVES)
    if signals:
        _broker_signals(rules)
    return _export(rules)


def _broker_signals(rules: SyscallFilter) -> None:
    _add(rules, NOTIFY, _SIGNALS)
    # Its own group holds no stranger, as the Agent starts in a session of its own.
    _add(rules, NOTIFY, ["kill"], Arg(0, NE, 0))
    _add(rules, ERRNO(errno.ENOSYS), ["pidfd_send_signal"])  # programs fall back to `kill`
    # A descriptor's owner gets a signal whenever it is ready.
    for command in (fcntl.F_SETOWN, _F_SETOWN_EX):
        _add(rules, ERRNO(errno.EPERM), ["fcntl", "fcntl64"], _is(1, command))
    for request in (_FIOSETOWN, _SIOCSPGRP):
        _add(rules, ERRNO(errno.EPERM), ["ioctl"], _is(1, request))


def _leave_only_streams(rules: SyscallFilter) -> None:
    """Allow only stream sockets, which go nowhere without `connect` or `listen`. The broker gets both."""
    refuse = ERRNO(errno.EACCES)
    _add(rules, NOTIFY, ["connect", "listen"])
    for family in range(socket.AF_INET6):
        if family not in (socket.AF_UNIX, socket.AF_INET):
            _add(rules, refuse, ["socket", "socketpair"], Arg(0, EQ, family))
    _add(rules, refuse, ["socket", "socketpair"], Arg(0, pyseccomp.GT, socket.AF_INET6))
    _add(rules, refuse, ["socket"], Arg(2, pyseccomp.GT, socket.IPPROTO_TCP))
    for kind in range(16):
        if kind not in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            _add(rules, refuse, ["socket", "socketpair"], Arg(1, MASKED_EQ, 0xF, kind))
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        _add(rules, refuse, [name], _has(flags, socket.MSG_FASTOPEN))


def _is(argument: int, value: int) -> Arg:
    return Arg(argument, MASKED_EQ, 0xFFFFFFFF, value)  # the kernel ignores the high half of an int


def _has(argument: int, flag: int) -> Arg:
    return Arg(argument, MASKED_EQ, flag, flag)


def _add(rules: SyscallFilter, action: int, calls: Sequence[str | int], *conditions: Arg) -> None:
    for call in calls:
        # Negative: this architecture has no such call.
        if (code := number(call) if isinstance(call, str) else call) >= 0:
            rules.add_rule(action, code, *conditions)


def _export(rules: SyscallFilter) -> bytes:
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
