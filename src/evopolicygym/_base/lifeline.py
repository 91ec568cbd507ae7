"""What a process tells its supervisor, if it has one, through memory that they share."""

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_DEFAULT_SECONDS = 60.0
_BEATS, _WATCHED, _SECONDS, _STUCK, _STATUS = range(5)


class Lifeline:
    def __init__(self) -> None:
        self.detach()

    def detach(self) -> None:
        """Take memory of its own, as a fork must that is not to speak for its parent."""
        self._cells = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("d")
        self._cells[_STATUS] = -1
        self.supervised = False
        self._lock = threading.Lock()

    def beat(self, *signal_and_frame: object) -> None:
        self._cells[_BEATS] += 1

    @contextmanager
    def watched(self) -> Iterator[None]:
        """In this block a simulator runs, and a long silence is a hang."""
        with self._lock:
            self._cells[_WATCHED] += 1
        try:
            yield
        finally:
            with self._lock:
                self._cells[_WATCHED] -= 1
                self._cells[_STUCK] = False
            self.beat()

    def allow(self, seconds: float) -> None:
        """Set the time that one call of an Environment may take."""
        self._cells[_SECONDS] = seconds

    def give_up(self) -> None:
        """Say that a call is past its limit, and cannot be interrupted."""
        self._cells[_STUCK] = True

    def finish(self, status: int) -> None:
        self._cells[_STATUS] = status

    @property
    def beats(self) -> float | None:
        """None while nothing is watched."""
        return self._cells[_BEATS] if self._cells[_WATCHED] else None

    @property
    def allowed_seconds(self) -> float:
        return self._cells[_SECONDS] or _DEFAULT_SECONDS

    @property
    def stuck(self) -> bool:
        return bool(self._cells[_STUCK])

    @property
    def status(self) -> int | None:
        """The exit status that the process has chosen, once its work is done."""
        return None if self._cells[_STATUS] < 0 else int(self._cells[_STATUS])


LIFELINE = Lifeline()
