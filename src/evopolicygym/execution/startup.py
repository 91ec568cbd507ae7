"""A confined Agent's Python imports this as it starts, so that ordinary programs work. It grants nothing.

`/dev/shm` is one folder for all Runs, and stays closed. So semaphores and shared memory become files in
the Agent's own temp. And signals wait while a call is with the broker, which they would interrupt.
"""

import _multiprocessing  # type: ignore[import-not-found]
import _posixshmem  # type: ignore[import-not-found]
import _signal  # type: ignore[import-not-found]
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Self

_BROKERED = ("chmod", "fchmod", "utime", "kill", "killpg", "rename", "replace", "link")
_SIGNALS = _signal.valid_signals()
_SEMAPHORE_BYTES = 64


def _place(name: str) -> str:
    import tempfile

    return os.path.join(tempfile.gettempdir(), f"shm-{name.lstrip('/')}")


def _open_shared(path: str, flags: int, mode: int = 0o777) -> int:
    return os.open(_place(path), flags, mode)


def _unlink_shared(path: str) -> None:
    os.unlink(_place(path))


class _Semaphore(_multiprocessing.SemLock):  # type: ignore[misc]
    """The same POSIX semaphore, in a file that we map ourselves."""

    name: str | None = None
    _memory: object = None  # mapped for as long as this lives

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Self:
        import ctypes

        self = cls._mapped(kind, maxvalue, name, os.O_CREAT | os.O_EXCL)
        failed = ctypes.CDLL(None).sem_init(ctypes.c_void_p(self.handle), True, value)
        if unlink or failed:
            _unlink_shared(name)
            self.name = None
        if failed:
            raise ValueError(f"no semaphore can start at {value}")
        return self

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str | None) -> Self:
        return (
            cls._mapped(kind, maxvalue, name, 0) if name else super()._rebuild(handle, kind, maxvalue, None)
        )

    @classmethod
    def _mapped(cls, kind: int, maxvalue: int, name: str, flags: int) -> Self:
        import ctypes
        import mmap

        with open(_open_shared(name, os.O_RDWR | flags, 0o600), "r+b") as file:
            file.truncate(_SEMAPHORE_BYTES)
            memory = mmap.mmap(file.fileno(), _SEMAPHORE_BYTES, trackfd=False)
        self = cls._rebuild(ctypes.addressof(ctypes.c_char.from_buffer(memory)), kind, maxvalue, None)
        self.name, self._memory = name, memory
        return self


class _Uninterrupted:
    """No function, as a class that holds one of these must not bind it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = function, function.__name__, function.__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        before = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
        try:
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _SIGNALS)
            return self.__wrapped__(*arguments, **options)
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, before)


def _adapt_socket(module: Any) -> None:
    from functools import partialmethod

    for name in ("connect", "connect_ex", "listen"):
        setattr(module.socket, name, partialmethod(_Uninterrupted(getattr(module.socket, name))))


def _adapt_heap(module: Any) -> None:
    module.Arena._dir_candidates = []


class _OnImport:
    """Adapts modules that would be too slow to import at every start."""

    def __init__(self, adapters: dict[str, Callable[[ModuleType], None]]) -> None:
        self._adapters = adapters

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._adapters:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            self._adapters[name](module)

        spec.loader.exec_module = execute_and_adapt
        return spec  # type: ignore[no-any-return]


def adapt() -> None:
    vars(_multiprocessing).update(SemLock=_Semaphore, sem_unlink=_unlink_shared)
    vars(_posixshmem).update(shm_open=_open_shared, shm_unlink=_unlink_shared)
    for name in _BROKERED:
        setattr(os, name, wrapper := _Uninterrupted(getattr(os, name)))
        for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if wrapper.__wrapped__ in abilities:
                abilities.add(wrapper)
    sys.meta_path.insert(0, _OnImport({"socket": _adapt_socket, "multiprocessing.heap": _adapt_heap}))
