"""A sum that is split among threads rounds otherwise for each number of them. So simulators get one."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
)


class _Blocks:
    """The open blocks of all threads. A BLAS has one setting, which the last of them gives back."""

    lock = threading.Lock()
    count = 0
    undo = ExitStack()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS, OpenMP and torch compute on one thread in this block. Inside another, it costs little."""
    with ExitStack() as undo_here:
        with _Blocks.lock:
            if not _Blocks.count:
                _limit_what_loads_later(_Blocks.undo)
            _Blocks.count += 1
            undo_here.callback(_leave)
            if torch := sys.modules.get("torch"):
                _limit(torch, undo_here)
            for library in _libraries(len(sys.modules)):
                _limit(library, undo_here if library.user_api == "openmp" else _Blocks.undo)
        yield


def _leave() -> None:
    with _Blocks.lock:
        _Blocks.count -= 1
        if not _Blocks.count:
            _Blocks.undo.close()


def _limit(library: Any, undo: ExitStack) -> None:
    if hasattr(library, "get_num_threads") and (before := library.get_num_threads() or 1) > 1:
        library.set_num_threads(1)
        undo.callback(library.set_num_threads, before)


def _limit_what_loads_later(undo: ExitStack) -> None:
    """That is a library which `step` imports, or a simulator's own process. `os.environ` stays as it is."""
    for name in THREAD_VARIABLES:
        os.putenv(name, "1")
        undo.callback(_restore_variable, name)


def _restore_variable(name: str) -> None:
    if name in os.environ:
        os.putenv(name, os.environ[name])
    else:
        os.unsetenv(name)


@lru_cache(1)
def _libraries(module_count: int) -> list[Any]:
    """The search takes milliseconds, and finds no more until something else has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().lib_controllers  # type: ignore[no-any-return]
