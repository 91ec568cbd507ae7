"""A driven Run for asyncio. Each call has a thread of its own, so no Run waits for another's command."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, Self

from ...authoring.contract import Benchmark
from ...errors import AgentRunError
from ...results import RunResult
from ..answers import Result
from .driver import DrivenRun


def _awaited[**P, T](
    method: Callable[Concatenate[DrivenRun, P], T],
) -> Callable[Concatenate[AsyncDrivenRun, P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: AsyncDrivenRun, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await asyncio.wrap_future(_in_thread(partial(method, self.run, *args, **kwargs)))
        except asyncio.CancelledError:
            await asyncio.wrap_future(_in_thread(self.run.cancel))
            raise

    return call


def _in_thread[T](function: Callable[[], T]) -> Future[T]:
    future = Future[T]()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="evopolicygym-call").start()
    return future


class AsyncDrivenRun:
    """`DrivenRun` with `async with` and `await`. Cancelling a task that waits for it cancels the Run."""

    def __init__(self, benchmark: Benchmark, **settings: Any) -> None:
        self._open = partial(DrivenRun, benchmark, **settings)
        self._run: DrivenRun | None = None

    async def __aenter__(self) -> Self:
        opening = _in_thread(self._open)
        try:
            self._run = await asyncio.wrap_future(opening)
        except asyncio.CancelledError:
            opening.add_done_callback(_cancel_opened)
            raise
        return self

    @property
    def run(self) -> DrivenRun:
        if not self._run:
            raise AgentRunError("enter the Run first: async with open_run_async(...) as session")
        return self._run

    @property
    def task(self) -> str:
        return self.run.task

    @property
    def workspace(self) -> Path:
        return self.run.workspace

    @property
    def result(self) -> RunResult | None:
        return self.run.result

    @property
    def last_answer(self) -> Result | None:
        return self.run.last_answer

    write = _awaited(DrivenRun.write)
    read = _awaited(DrivenRun.read)
    read_bytes = _awaited(DrivenRun.read_bytes)
    shell = _awaited(DrivenRun.shell)
    submit = _awaited(DrivenRun.submit)
    status = _awaited(DrivenRun.status)
    check = _awaited(DrivenRun.check)
    try_program = _awaited(DrivenRun.try_program)
    compare = _awaited(DrivenRun.compare)
    restore = _awaited(DrivenRun.restore)
    attach = _awaited(DrivenRun.attach)
    finish = _awaited(DrivenRun.finish)
    cancel = _awaited(DrivenRun.cancel)
    __aexit__ = _awaited(DrivenRun.__exit__)


def _cancel_opened(opening: Future[DrivenRun]) -> None:
    with suppress(Exception):
        opening.result().cancel()


open_run_async = AsyncDrivenRun
