"""Time limits, kept by a thread so that the Episode loop needs no system call for them."""

import ctypes
import math
import signal
import threading
import time
from collections.abc import Callable
from typing import Self

_TICK_SECONDS = 0.05
PAUSE_SECONDS = 1.0  # a tick this late means that the Host was stopped, as by Ctrl-Z
_SIGNAL = signal.SIGURG  # ignored by default, so one that comes late does no harm


class Hung(BaseException):
    """Raised inside an Environment that is past its limit. `except Exception` there does not stop it."""


class Watchdog:
    """Calls `alarm[1]` once the monotonic clock passes `alarm[0]`, and `on_tick` while it has not."""

    def __init__(self, cancel: threading.Event, on_tick: Callable[[], None] = lambda: None) -> None:
        self.cancel = cancel
        self._cancelled_during: object = None
        self.alarm: tuple[float, Callable[[], None]] = (math.inf, self.interrupt)
        self._on_tick = on_tick
        self._ticked, self._pause = time.monotonic(), (0.0, 0.0)  # when the last pause ended, and its length
        self._postponed: object = None
        self._watched = threading.current_thread()
        self._lock, self._done = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="evopolicygym-watchdog", daemon=True)

    def __enter__(self) -> Self:
        if self._watched is threading.main_thread():
            self._handler = signal.signal(_SIGNAL, self._raise_if_due)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.rest()
        self._done.set()
        self._thread.join()
        if self._watched is threading.main_thread():
            signal.signal(_SIGNAL, self._handler or signal.SIG_DFL)

    def rest(self) -> None:
        """After this returns, no earlier alarm goes off."""
        with self._lock:
            self.alarm = (math.inf, self.interrupt)

    def paused_since(self, start: float) -> float:
        """For how long the Host stood still, which is nobody's time."""
        with self._lock:
            self._tick()
            end, length = self._pause
        return min(length, end - start) if end > start else 0

    def _tick(self) -> None:
        now = time.monotonic()
        if (gap := now - self._ticked) > PAUSE_SECONDS:
            self._pause = now, gap
            # Only once: an Environment that holds the interpreter looks like a pause too.
            if (alarm := self.alarm) is not self._postponed:
                self.alarm = self._postponed = (alarm[0] + gap, alarm[1])
        self._ticked = now

    def interrupt(self) -> None:
        """Raise `Hung` in the watched thread. Only the main thread can be woken from a blocking call."""
        assert self._watched.ident
        if self._watched is threading.main_thread():
            signal.pthread_kill(self._watched.ident, _SIGNAL)
        else:
            self.alarm = (time.monotonic() + 1, self.interrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._watched.ident), ctypes.py_object(Hung)
            )

    def _raise_if_due(self, *signal_and_frame: object) -> None:
        if time.monotonic() > self.alarm[0] or self.alarm is self._cancelled_during:
            self.alarm = (time.monotonic() + 1, self.interrupt)  # again, should it be swallowed
            raise Hung

    def _watch(self) -> None:
        while not self._done.wait(_TICK_SECONDS):
            with self._lock:
                self._tick()
                deadline, action = self.alarm
                if time.monotonic() > deadline or self.alarm is self._cancelled_during:
                    action()
                    continue
                if self.cancel.is_set() and deadline < math.inf:
                    self._cancelled_during = self.alarm  # a call that ends by itself is not interrupted
            self._on_tick()
