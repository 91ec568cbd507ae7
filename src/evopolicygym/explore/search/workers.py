"""Where Searchers run: on the caller's thread, or each in a process of its own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from ctypes import c_bool
from typing import Any, Protocol

import cloudpickle

from ..adapter.contract import Resettable
from ..adapter.factory import opened
from ..config import ExploreConfig
from .searcher import Searcher, searching

_CLOSING_SECONDS = 10


class Worker(Protocol):
    def submit(self, method: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Call a method of the worker's Searcher."""


class InlineWorker:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def submit(self, method: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(method(self._searcher, *arguments))
        return future


class ProcessWorker:
    def __init__(self, stopped: c_bool) -> None:
        # Not a fork: the caller may hold threads, a window or a browser.
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (stopped,))

    def open(self, factory: bytes, config: ExploreConfig, seed: int | str) -> Future[None]:
        return self._pool.submit(_open, factory, config, seed)

    def submit(self, method: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        return self._pool.submit(_call, method, *arguments)

    def close(self) -> None:
        try:
            with suppress(RuntimeError, TimeoutError):  # it has died, or is stuck in a step
                self._pool.submit(_close).result(_CLOSING_SECONDS)
        finally:
            self._pool.kill_workers()


@contextmanager
def process_workers(
    factory: str | Callable[[], Resettable], config: ExploreConfig, seeds: Sequence[int | str]
) -> Iterator[tuple[list[Worker], Callable[[], None]]]:
    """Yields a worker for each seed, and a function that makes them all cut their Episodes short."""
    stopped, pickled = multiprocessing.RawValue(c_bool), cloudpickle.dumps(factory)

    def stop() -> None:
        stopped.value = True

    with ExitStack() as stack:
        workers = [ProcessWorker(stopped) for _ in seeds]
        for worker in workers:
            stack.callback(worker.close)
        stack.callback(stop)
        for opening in [w.open(pickled, config, seed) for w, seed in zip(workers, seeds, strict=True)]:
            opening.result()
        yield list(workers), stop


# The rest runs in a worker's process.

_resources = ExitStack()
_stopped: c_bool
_searcher: Searcher


def _start(stopped: c_bool) -> None:
    global _stopped
    _stopped = stopped
    os.dup2(2, 1)  # what a game prints is no part of the result
    os.setpgid(0, 0)  # Ctrl-C is for the parent to answer
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # and this process may still write to the terminal
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)  # this process, and all that its environment has started


def _open(factory: bytes, config: ExploreConfig, seed: int | str) -> None:
    global _searcher
    environment = _resources.enter_context(opened(cloudpickle.loads(factory)))
    _searcher = _resources.enter_context(searching(environment, config, seed, lambda: _stopped.value, True))


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_searcher, *arguments)


def _close() -> None:
    _resources.close()
