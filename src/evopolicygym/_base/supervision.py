"""Run a command under a parent that outlives a simulator's segfault, `exit()` or deadlock, and names it.

The parent keeps the process id, and passes on signals. If it is killed, so is the command.
"""

import faulthandler
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from .endings import die_with_writer, ending
from .lifeline import LIFELINE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_ENDING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE}
_PASSED_ON = {*_ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGTSTP, signal.SIGCONT}
_AWAITED = {*_PASSED_ON, signal.SIGCHLD}
if sys.platform == "linux":
    _INTERRUPT, _PING, _SHOW_PLACE = (signal.SIGRTMIN + number for number in (5, 6, 7))

_LOOK_SECONDS = 0.25
_PING_SECONDS = 5  # rare, as a signal can cut a simulator's system call short
_EXIT_SECONDS = 3  # for the interpreter to end once the work is done


def supervised(work: Callable[[], None], report: Callable[[str], None]) -> None:
    """Do `work` in a fork. If that dies or hangs, `report` gets the cause here, and the exit status is 1."""
    if sys.platform != "linux":
        work()
        return
    sys.stdout.flush()
    (stacks, place), (tether, held) = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC), os.pipe()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an ignored child could not be waited for
    if child := os.fork():
        _Supervisor(child, stacks, report).watch()
    os.close(held)
    _prepare(tether, place)
    signal.signal(signal.SIGCHLD, on_child)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    _work_and_exit(work)


def _prepare(tether: int, place: int) -> None:
    def tie_a_fork() -> None:
        """A simulator's forks end with the command, whose output they would hold open."""
        LIFELINE.detach()
        with suppress(OSError):
            die_with_writer(os.open(f"/proc/self/fd/{tether}", os.O_RDONLY | os.O_NONBLOCK), os.getpid())

    die_with_writer(tether, os.getpid())
    LIFELINE.supervised = True
    os.register_at_fork(after_in_child=tie_a_fork)
    faulthandler.enable(place, all_threads=False, c_stack=False)
    faulthandler.register(_SHOW_PLACE, place, all_threads=False)
    signal.signal(_PING, LIFELINE.beat)
    _take_each_interrupt_once()


def _take_each_interrupt_once() -> None:
    """Ctrl-C reaches both processes, and `kill -INT` only the parent. A second would cut clean-up short."""
    unmatched = 0

    def direct(*signal_and_frame: object) -> None:
        nonlocal unmatched
        unmatched += 1
        raise KeyboardInterrupt

    def passed_on(*signal_and_frame: object) -> None:
        nonlocal unmatched
        if unmatched:
            unmatched -= 1
        elif signal.getsignal(signal.SIGINT) is direct:
            raise KeyboardInterrupt
        else:
            signal.raise_signal(signal.SIGINT)

    signal.signal(_INTERRUPT, passed_on)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, direct)


def _work_and_exit(work: Callable[[], None]) -> NoReturn:
    status = 1
    try:
        work()
        sys.exit(0)
    except SystemExit as exit:
        status = exit.code & 255 if isinstance(exit.code, int) else int(exit.code is not None)
        raise
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
        raise
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        LIFELINE.finish(status)


class _Supervisor:
    def __init__(self, child: int, stacks: int, report: Callable[[str], None]) -> None:
        self._child, self._stacks, self._report = child, stacks, report

    def watch(self) -> NoReturn:
        beats, silent_since, patience = None, 0.0, None
        while LIFELINE.status is None:
            self._wait()
            if LIFELINE.beats is None or LIFELINE.beats != beats:
                beats, silent_since, patience = LIFELINE.beats, time.monotonic(), None
            elif not patience and time.monotonic() - silent_since > _PING_SECONDS:
                os.kill(self._child, _PING)  # Python answers, unless native code holds it up
                patience = self._patience(LIFELINE.allowed_seconds)
            if LIFELINE.stuck or (patience and patience()):
                self._end_a_hang()
        patience = self._patience(_EXIT_SECONDS)
        while not patience():
            self._wait()
        self._kill()  # a thread or a process that a simulator has left keeps it alive
        os._exit(LIFELINE.status)

    def _patience(self, seconds: float) -> Callable[[], bool]:
        from .activity import Patience

        return Patience(self._child, seconds).is_over

    def _wait(self) -> None:
        """Wait a moment, and pass on a signal. Once the child has ended, so does this process."""
        if (received := signal.sigtimedwait(_AWAITED, _LOOK_SECONDS)) and received.si_signo in _PASSED_ON:
            number = received.si_signo
            os.kill(self._child, _INTERRUPT if number == signal.SIGINT else number)
            if number == signal.SIGTSTP:
                _take_default_action(number)
        ended, status = os.waitpid(self._child, os.WNOHANG)
        if ended:
            self._end_as(os.waitstatus_to_exitcode(status))

    def _end_as(self, status: int) -> NoReturn:
        if -status in _PASSED_ON:
            _take_default_action(-status)
        if LIFELINE.status is not None:
            os._exit(LIFELINE.status)  # whatever a library does as it is unloaded
        if status == -signal.SIGKILL:
            self._fail(f"the process was killed by {ending(status)}, as when memory runs out")
        culprit = "native code" if LIFELINE.beats is None else "the Environment"
        if status < 0:
            self._fail(f"{culprit} crashed with {ending(status)}")
        self._fail(f"{culprit} called exit with {ending(status)}")

    def _end_a_hang(self) -> NoReturn:
        os.kill(self._child, _SHOW_PLACE)
        time.sleep(_LOOK_SECONDS)
        self._kill()
        limit = f"environment_timeout_seconds={LIFELINE.allowed_seconds:g}"
        self._fail(f"the Environment hung, as in a deadlock of native code: a call passed {limit}")

    def _kill(self) -> None:
        os.kill(self._child, signal.SIGKILL)
        os.waitpid(self._child, 0)

    def _fail(self, cause: str) -> NoReturn:
        stack = []
        with suppress(BlockingIOError):  # only a signal leaves one
            stack = os.read(self._stacks, 2**16).decode(errors="replace").splitlines()
        frames = [line for line in stack if line.startswith("  File ")]
        self._report("\n".join([cause, *frames[:3]]))
        os._exit(1)


def _take_default_action(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
