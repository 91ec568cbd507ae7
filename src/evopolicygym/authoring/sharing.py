"""Threads share the global generators, so Episodes that draw from them cannot be played side by side.

Most never draw, and should not wait for each other. So they go ahead, and a clash is noticed afterwards.
"""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Sharing:
    def __init__(self) -> None:
        self.clashes = 0
        """Grows when the generators were drawn from while several threads held them."""
        self._changed = threading.Condition()
        self._holders: list[int] = []  # a thread, once for each of its open blocks
        self._sole: int | None = None
        self._crowded = False
        self._left_as: object = None

    @contextmanager
    def entering(self) -> Iterator[None]:
        """Around the seeding at the start of a block."""
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._sole in (None, me) or me in self._holders)
            self._holders.append(me)
            self._crowded = self._crowded or len(set(self._holders)) > 1
            self._note_draws()
            yield
            self._left_as = _state()

    @contextmanager
    def leaving(self) -> Iterator[None]:
        """Around the restoring at its end."""
        with self._changed:
            self._note_draws()
            me = threading.get_ident()
            self._holders.remove(me if me in self._holders else self._holders[-1])
            self._crowded = self._crowded and bool(self._holders)
            self._changed.notify_all()
            yield
            self._left_as = _state() if self._holders else None

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Meanwhile no other thread has a block open."""
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._sole is None)
            self._sole = me
        try:
            with self._changed:
                self._changed.wait_for(lambda: set(self._holders) <= {me})
            yield
        finally:
            with self._changed:
                self._sole = None
                self._changed.notify_all()

    def _note_draws(self) -> None:
        if self._crowded and _state() != self._left_as:
            self.clashes += 1


def _state() -> object:
    import numpy.random

    arrays: Any = numpy.random.get_state(legacy=False)
    words = [numpy.asarray(part).tobytes() for part in arrays["state"].values()]
    return random.getstate(), words, arrays["has_gauss"]


GENERATORS = Sharing()
