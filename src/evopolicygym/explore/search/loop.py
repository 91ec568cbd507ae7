"""Run a search: hand out its budget, gather what the workers see, save it, and shrink the findings."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from math import inf
from typing import Any

from ...errors import ConfigError
from ..adapter.contract import Resettable
from ..config import ExploreConfig
from ..errors import AdapterError
from ..saving.checkpoint import Checkpoint
from ..saving.folder import Folder
from ..trace import Trace
from .report import Progress, Report
from .searcher import News, Searcher, searching
from .tally import Tally
from .workers import InlineWorker, Worker, process_workers

MAX_WORKERS = 256

_STRETCH_SECONDS = 0.25  # that a worker in a process plays before it tells its news
_CHECKPOINT_SECONDS = 30
_LAST_WORD_SECONDS = 2  # to wait for a worker after an error

type Out = str | os.PathLike[str] | Folder | None


def explore(
    environment: Resettable,
    config: ExploreConfig,
    *,
    progress: Callable[[Progress], object] | None = None,
    out: Out = None,
    resume: bool = False,
    stop: Callable[[], bool] | None = None,
) -> Report:
    """Search `environment` for failures and good play, and call `progress` after each Episode.

    With `out`, each finding is in that folder before `progress` tells of it, and `resume` goes on from
    there. Once `stop()` is true, the search ends as it does at a limit.

    This resets and changes `environment` many times: never pass a live, unsaved game.
    """
    search = _Search(config, progress, out, resume, stop)
    must_stop = search.must_stop if stop or config.max_seconds else None
    with searching(environment, config, search.seed(0), must_stop) as searcher:
        return search.run([InlineWorker(searcher)], lambda: None)


def explore_in_parallel(
    factory: str | Callable[[], Resettable],
    config: ExploreConfig,
    *,
    workers: int,
    progress: Callable[[Progress], object] | None = None,
    out: Out = None,
    resume: bool = False,
    stop: Callable[[], bool] | None = None,
) -> Report:
    """Like `explore`, in processes that each build an environment, and share the ways to what is new."""
    if type(workers) is not int or not 1 <= workers <= MAX_WORKERS:
        raise ConfigError(f"workers must be an int from 1 to {MAX_WORKERS}, not {workers!r:.60}")
    if not isinstance(factory, str) and not callable(factory):
        raise ConfigError("each worker builds its own environment, so give a class, a function or its name")
    search = _Search(config, progress, out, resume, stop)
    try:
        with process_workers(factory, config, [search.seed(n) for n in range(workers)]) as (team, halt):
            return search.run(team, halt)
    except BrokenProcessPool as error:
        raise AdapterError("a worker's process died; native code has crashed, or memory ran out") from error


class _Search:
    def __init__(
        self,
        config: ExploreConfig,
        progress: Callable[[Progress], object] | None,
        out: Out,
        resume: bool,
        stop: Callable[[], bool] | None,
    ) -> None:
        if not isinstance(config, ExploreConfig):
            raise ConfigError(f"config takes an ExploreConfig, not a {type(config).__name__}")
        self.config, self.progress, self.stop = config, progress, stop
        self.folder = out if out is None or isinstance(out, Folder) else Folder(out)
        if resume and not self.folder:
            raise ConfigError("to resume, give the folder of the earlier search as out")
        self.resume = resume
        self.earlier = self.folder.load_checkpoint() if self.folder and resume else Checkpoint()
        self.tally = Tally(self.folder, self.earlier)
        self.deadline = inf

    def seed(self, worker: int) -> int | str:
        """Other workers, and a resumed search, must not play the same Episodes again."""
        seed = self.config.search_seed
        return f"{seed}/{worker}/{self.earlier.steps}" if worker or self.earlier.steps else seed

    def must_stop(self) -> bool:
        return time.monotonic() >= self.deadline or bool(self.stop and self.stop())

    def run(self, team: Sequence[Worker], halt: Callable[[], None]) -> Report:
        if self.folder and self.resume:
            self._recheck(team, self.folder.load_findings())
        elif self.folder:
            self.folder.begin()
        try:
            self._search(team, halt)
        except BaseException:
            halt()
            with suppress(Exception):  # the first error is the one to tell
                self._save_checkpoint(team, _LAST_WORD_SECONDS)
            raise
        self._save_checkpoint(team)
        self._refine(team)
        best = self.tally.best
        assert best  # the first Episode is always played
        self.tally.warnings += team[0].submit(Searcher.warnings).result()
        policy = team[0].submit(Searcher.network, best).result()
        if self.folder:
            self.folder.save_results(best, policy)
        return self.tally.report(best, policy)

    def _search(self, team: Sequence[Worker], halt: Callable[[], None]) -> None:
        self.deadline = time.monotonic() + (self.config.max_seconds or inf)
        unspent = self.config.max_steps or sys.maxsize
        stretch = 0 if isinstance(team[0], InlineWorker) else _STRETCH_SECONDS
        inboxes = {worker: list(self.earlier.routes[n :: len(team)]) for n, worker in enumerate(team)}
        idle = list(team)
        busy: dict[Future[News], tuple[Worker, int]] = {}
        checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
        while True:
            if over := self._is_over():
                halt()
            while idle and unspent and not over:
                worker, share = idle.pop(0), self._share(unspent, len(team))
                unspent -= share
                busy[worker.submit(Searcher.search, share, stretch, inboxes[worker])] = worker, share
                inboxes[worker] = []
            if not busy:
                return
            for future in _finished(busy):
                (worker, share), news = busy.pop(future), future.result()
                unspent += share - news.steps
                if routes := self.tally.add(news):
                    for other in inboxes.keys() - {worker}:
                        inboxes[other] += routes
                if not news.exhausted:
                    idle.append(worker)
                self._tell()
            if time.monotonic() >= checkpoint_due:
                self._save_checkpoint(team)
                checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS

    def _is_over(self) -> bool:
        enough = len(self.tally.findings) >= self.config.max_findings
        return self.tally.best is not None and (enough or self.must_stop())

    def _share(self, unspent: int, workers: int) -> int:
        """A part of what is left, so that no worker holds steps which another could play."""
        if workers == 1:
            return unspent
        return min(unspent, max(4 * self.config.horizon, unspent // (2 * workers)))

    def _recheck(self, team: Sequence[Worker], stored: list[Trace]) -> None:
        for trace, shows in _spread(team, Searcher.recheck, iter(stored)):
            if shows:
                self.tally.keep(trace)
            else:
                self.tally.warnings.append(
                    f"{trace.finding!r} no longer reproduces; its files are still there"
                )

    def _refine(self, team: Sequence[Worker]) -> None:
        def rough() -> Iterator[Trace]:
            for trace in [trace for trace in self.tally.findings.values() if not trace.reproduced]:
                self._tell(shrinking=trace.finding)
                yield trace

        path = self.folder.path if self.folder else None
        for _, (trace, evidence) in _spread(team, Searcher.refine, rough(), path):
            self.tally.keep(trace, evidence)

    def _save_checkpoint(self, team: Sequence[Worker], patience: float | None = None) -> None:
        if not self.folder or not self.tally.best:
            return
        routes = [self.tally.best.route]
        for future in [worker.submit(Searcher.routes) for worker in team]:
            routes += future.result(patience)
        self.folder.save_checkpoint(self.tally.checkpoint(routes))

    def _tell(self, shrinking: str = "") -> None:
        if self.progress:
            self.progress(self.tally.progress(shrinking))


def _finished[T](futures: dict[Future[T], Any]) -> list[Future[T]]:
    """Those that are done, after a short wait if none is. Errors come last, so that no news is lost."""
    done = [future for future in futures if future.done()]
    done = done or list(wait(futures, _STRETCH_SECONDS, FIRST_COMPLETED).done)
    return sorted(done, key=lambda future: future.exception() is not None)


def _spread(
    team: Sequence[Worker], method: Callable[..., Any], traces: Iterator[Trace], *arguments: Any
) -> Iterator[tuple[Trace, Any]]:
    """Each Trace with what `method` makes of it, on whichever worker is free."""
    idle, busy = list(team), dict[Future[Any], tuple[Worker, Trace]]()
    while True:
        while idle and (trace := next(traces, None)):
            worker = idle.pop()
            busy[worker.submit(method, trace, *arguments)] = worker, trace
        if not busy:
            return
        for future in _finished(busy):
            worker, trace = busy.pop(future)
            idle.append(worker)
            yield trace, future.result()
