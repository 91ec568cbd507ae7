"""A simulator may fork. Its fork must neither hold our connections open nor write to them."""

import os
import weakref
from contextlib import suppress
from typing import Protocol


class _File(Protocol):
    def fileno(self) -> int: ...


_private: weakref.WeakSet[_File] = weakref.WeakSet()


def keep_from_forks[F: _File](file: F) -> F:
    """In a fork, the file's descriptor will stand for the null device."""
    _private.add(file)
    return file


def _let_go() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for file in _private:
        with suppress(OSError, ValueError):  # it is closed
            os.dup2(null, file.fileno(), inheritable=False)
    os.close(null)
    _private.clear()


os.register_at_fork(after_in_child=_let_go)
