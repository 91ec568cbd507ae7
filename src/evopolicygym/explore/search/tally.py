"""What all workers have seen together, and its copy on disk."""

from collections.abc import Iterable

from ..learning.network import Network
from ..saving.checkpoint import Checkpoint
from ..saving.folder import Evidence, Folder
from ..trace import Route, Trace
from .report import Progress, Report
from .searcher import MAX_LABELS_KEPT, News, Rank

_MAX_SHARED = 8  # Routes from one stretch: where every step is new, none is worth another worker's time


class Tally:
    def __init__(self, folder: Folder | None, earlier: Checkpoint) -> None:
        self._folder = folder
        self._episodes, self._steps = earlier.episodes, earlier.steps
        self._labels, self._code = set(earlier.labels), set(earlier.code)
        self._rank: Rank = ()
        self._changed = False
        self._unsteady = ""  # the first sign that the environment does not always repeat itself
        self.best: Trace | None = None
        self.findings: dict[str, Trace] = {}
        self.warnings: list[str] = []

    def add(self, news: News) -> list[Route]:
        """Take in a worker's news, and return the Routes to what no worker had seen."""
        self._episodes += news.episodes
        self._steps += news.steps
        self._changed |= news.changed
        self._unsteady = self._unsteady or news.unsteady
        if news.best and news.best[0] > self._rank:
            self._rank, self.best = news.best
        for trace in news.findings:
            known = self.findings.get(trace.finding)
            if not known or (not known.reproduced and len(trace.steps) < len(known.steps)):
                self.keep(trace)
        routes = []
        for labels, code, route in news.sights:
            if route and route.script and not (labels <= self._labels and code <= self._code):
                routes.append(route)
            self._code |= code
            if len(self._labels) < MAX_LABELS_KEPT:
                self._labels |= labels
        return routes[-_MAX_SHARED:]

    def keep(self, trace: Trace, evidence: Evidence | None = None) -> None:
        """On disk first, so that whatever is told of is safe."""
        if self._folder:
            self._folder.save_finding(trace, self.findings.get(trace.finding), evidence)
        self.findings[trace.finding] = trace

    def progress(self, shrinking: str) -> Progress:
        return Progress(self._episodes, self._steps, len(self._labels), tuple(self.findings), shrinking)

    def checkpoint(self, routes: Iterable[Route]) -> Checkpoint:
        labels, code = tuple(sorted(self._labels)), tuple(sorted(self._code))
        return Checkpoint(self._episodes, self._steps, labels, code, tuple(dict.fromkeys(routes)))

    def report(self, best: Trace, policy: Network) -> Report:
        return Report(
            findings=tuple(self.findings.values()),
            best=best,
            coverage=tuple(sorted(self._labels)),
            policy=policy,
            episodes=self._episodes,
            steps=self._steps,
            changed=self._changed,
            code=tuple(sorted(self._code)),
            warnings=tuple(filter(None, [*self.warnings, self._unsteady])),
        )
