"""Time limits, kept by a thread so that the Episode loop needs no system call for them."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Protocol, Self

from .._base.activity import Patience
from .._base.lifeline import LIFELINE

GRACE_SECONDS = 2  # for an Environment to give way once it is interrupted
_SIGNAL = signal.SIGURG  # ignored by default, so one that comes late does no harm
_SETTLING_SECONDS = 0.2  # for a call to end by itself once the Evaluation is cancelled


class Hung(BaseException):
    """Raised inside an Environment that is past its limit. `except Exception` there does not stop it."""


class Timed(Protocol):
    """A Policy's process."""

    def is_overdue(self) -> bool: ...
    def kill(self) -> None: ...


class Watchdog:
    """Kills a Policy and interrupts an Environment that is past its limit, or once `cancel` is set.

    `on_progress` is called on each tick, unless one call of the Environment has lasted since the last.
    """

    _active: ClassVar[set[Watchdog]] = set()

    def __init__(
        self,
        cancel: threading.Event,
        policy_seconds: float,
        environment_seconds: float = float("inf"),
        on_progress: Callable[[], None] = LIFELINE.beat,
    ) -> None:
        self.call: object = None
        """A new object for each call of the Environment, and None outside of one."""
        self._cancel, self._environment_seconds, self._on_progress = cancel, environment_seconds, on_progress
        self._tick_seconds = min(0.05, max(0.005, policy_seconds / 50))
        self._policy: Timed | None = None
        self._slow: _SlowCall | None = None
        self._due: object = None  # the call that is being interrupted
        self._watched = threading.current_thread()
        self._lock, self._done = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="evopolicygym-watchdog", daemon=True)

    def __enter__(self) -> Self:
        if self._watched is threading.main_thread():
            self._handler = signal.signal(_SIGNAL, self._raise_if_due)
        self._active.add(self)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.rest()
        self._done.set()
        self._thread.join()
        self._active.discard(self)
        if self._watched is threading.main_thread():
            signal.signal(_SIGNAL, self._handler or signal.SIG_DFL)

    def begin_call(self) -> None:
        self.call = object()

    def rest(self) -> None:
        """After this returns, no earlier call is interrupted."""
        with self._lock:
            self.call = None

    @contextmanager
    def timing(self, policy: Timed) -> Iterator[None]:
        self._policy = policy
        try:
            yield
        finally:
            with self._lock:
                self._policy = self.call = None

    def _watch(self) -> None:
        last_call = None
        while not self._done.wait(self._tick_seconds):
            if policy := self._policy:
                self._check_policy(policy)
            call = self.call
            if call is None or call is not last_call:
                last_call, self._slow = call, None
                self._on_progress()
            else:
                self._check_environment(call)

    def _check_policy(self, policy: Timed) -> None:
        if policy.is_overdue() or self._cancel.is_set():
            with self._lock:
                if self._policy is policy:  # or its id may be another's
                    policy.kill()

    def _check_environment(self, call: object) -> None:
        slow = self._slow = self._slow or _SlowCall(self._environment_seconds)
        if slow.is_hung(sharers=len(self._active)):
            if slow.is_stuck():
                LIFELINE.give_up()
        elif not self._cancel.is_set() or time.monotonic() < slow.noticed + _SETTLING_SECONDS:
            return
        with self._lock:
            if self.call is call and time.monotonic() > slow.interrupted + 1:  # again, should it be swallowed
                self._due, slow.interrupted = call, time.monotonic()
                self._interrupt()

    def _interrupt(self) -> None:
        """Raise `Hung` in the watched thread. Only the main thread can be woken from a blocking call."""
        assert self._watched.ident
        if self._watched is threading.main_thread():
            signal.pthread_kill(self._watched.ident, _SIGNAL)
        else:
            thread = ctypes.c_ulong(self._watched.ident)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Hung))

    def _raise_if_due(self, *signal_and_frame: object) -> None:
        if self.call is not None and self.call is self._due:
            raise Hung


class _SlowCall:
    """A call of the Environment that has outlasted a tick."""

    def __init__(self, seconds: float) -> None:
        self.noticed, self.interrupted = time.monotonic(), float("-inf")
        self.is_hung = Patience(os.getpid(), seconds).is_over
        self._grace: Patience | None = None

    def is_stuck(self) -> bool:
        self._grace = self._grace or Patience(os.getpid(), GRACE_SECONDS)
        return self._grace.is_over()
