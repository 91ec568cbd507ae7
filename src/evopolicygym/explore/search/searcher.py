"""Search one environment object, a stretch at a time. Each worker has one Searcher."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from pathlib import Path
from random import Random

from ...errors import ConfigError
from ..adapter.actions import count_actions
from ..adapter.contract import Resettable
from ..config import ExploreConfig
from ..errors import DivergenceError
from ..learning.network import Network
from ..playing.replay import attempts, recurs, replay_on
from ..playing.runner import Runner, borrow
from ..playing.shrink import refine
from ..saving.folder import Evidence
from ..strategies.baselines import Evolution, Strategy
from ..strategies.coverage import CoverageGuided
from ..trace import Route, Trace

MAX_LABELS_KEPT = 2**20

_STRATEGIES = {"coverage": CoverageGuided, "random": Strategy, "evolution": Evolution}
_STATE = attrgetter("features", "legal_actions", "coverage", "outcome")
_FIRST_CHECK = 8  # Episodes before the first check that the environment repeats itself
_REPEATS = 3  # one stray reading spoils two comparisons at most
_RETRIES = 10  # of what may fail only at times
_MAX_WAITING = 2048  # Routes

type Rank = tuple[float, ...]


@dataclass
class News:
    """What a stretch of Episodes has shown that its Searcher had not seen."""

    episodes: int = 0
    steps: int = 0
    changed: bool = False
    exhausted: bool = False  # every seed ends at reset, so there is nothing to search
    best: tuple[Rank, Trace] | None = None
    findings: list[Trace] = field(default_factory=list)  # with a new text, or shorter than before
    sights: list[tuple[set[str], set[str], Route | None]] = field(default_factory=list)  # labels, code, way
    unsteady: str = ""  # a divergence that did not last


class Searcher:
    def __init__(self, runner: Runner, config: ExploreConfig, seed: int | str, shares: bool) -> None:
        self._runner, self._config, self._shares = runner, config, shares
        self._strategy = _STRATEGIES[config.strategy](config, runner, Random(seed))
        first, count = config.environment_seed, config.environment_seed_count
        self._seeds = deque((first + n) % 2**64 for n in range(count))
        self._false_starts: Counter[int] = Counter()  # Episodes in a row that ended at reset, by seed
        self._waiting: deque[Route] = deque(maxlen=_MAX_WAITING)
        self._episodes, self._next_check = 0, _FIRST_CHECK
        self._labels: set[str] = set()
        self._code: set[str] = set()
        self._lengths: dict[str, int] = {}  # of the shortest way to each finding
        self._changed = False
        self._best: tuple[Rank, Trace] | None = None
        self._news = News()

    def search(self, steps: int, seconds: float, routes: Sequence[Route]) -> News:
        """Play an Episode, then more for `seconds` or until there is a finding, within `steps`."""
        news = self._news = News()
        self._waiting.extend(routes)
        end = time.monotonic() + seconds
        while True:
            if self._episodes >= self._next_check and self._runner.repeatable:
                self._next_check *= 2
                self._check_repeats(steps)
            else:
                self._play(min(self._config.horizon, steps - news.steps))
            news.exhausted = not self._seeds
            if news.findings or news.exhausted or news.steps >= steps or time.monotonic() >= end:
                return news

    def routes(self) -> list[Route]:
        return [*self._strategy.routes(), *self._waiting][:_MAX_WAITING]

    def recheck(self, trace: Trace) -> bool:
        """Whether the finding of an earlier search still shows."""
        tries = attempts(trace) if trace.reproduced else _RETRIES  # one that was never replayed may be flaky
        with self._unhurried():
            return any(recurs(self._runner, trace) for _ in range(tries))

    def refine(self, trace: Trace, folder: Path | None) -> tuple[Trace, Evidence | None]:
        """Shrink a finding, and get what its environment can add to it in `folder`."""
        with self._unhurried():
            trace = refine(self._runner, trace, self._config.max_shrink_steps)
        evidence = getattr(self._runner.environment, "finding_evidence", None)
        return trace, evidence(trace, folder) if evidence and folder else None

    def warnings(self) -> list[str]:
        return list(getattr(self._runner.environment, "search_warnings", ()))

    def network(self, best: Trace) -> Network:
        return self._strategy.network(best)

    @contextmanager
    def _unhurried(self) -> Iterator[None]:
        """A replay that the search's deadline cut short would pass for one that showed nothing."""
        must_stop, self._runner.must_stop = self._runner.must_stop, None
        try:
            yield
        finally:
            self._runner.must_stop = must_stop

    def _play(self, limit: int) -> None:
        runner, seeds = self._runner, self._seeds
        runner.limit = limit
        if self._waiting and self._episodes % 2 == 0:
            self._strategy.adopt(self._waiting.popleft())
            self._count(share=False)
            return
        self._strategy.play(seeds[0])
        self._count(self._shares)
        if runner.seed != seeds[0]:
            return
        if runner.moves:
            self._false_starts.pop(runner.seed, None)
        else:
            self._false_starts[runner.seed] += 1
        if self._false_starts[runner.seed] < _RETRIES:  # a start that fails at times is still worth searching
            seeds.rotate(-1)
        else:
            seeds.popleft()

    def _count(self, share: bool) -> None:
        """Count the Episode that the runner has just played."""
        runner, news = self._runner, self._news
        length, last = len(runner.moves), runner.observations[-1]
        self._episodes += 1
        news.episodes += 1
        news.steps += length
        self._count_sights(share)
        self._changed = self._changed or len(set(map(_STATE, runner.observations))) > 1
        news.changed = self._changed = self._changed or len(set(runner.code)) > 1
        success = last.outcome == "success"
        reward = sum([observation.reward for observation in runner.observations])
        rank = (success, reward, not last.finding, -length * success)
        if not self._best or rank > self._best[0]:
            news.best = self._best = rank, runner.trace()
        if last.finding and length < self._lengths.get(last.finding, inf):
            self._lengths[last.finding] = length
            news.findings.append(runner.trace())

    def _count_sights(self, share: bool) -> None:
        runner = self._runner
        labels: set[str] = set()
        if len(self._labels) < MAX_LABELS_KEPT:
            labels.update(*[observation.coverage for observation in runner.observations])
            labels -= self._labels
        code = set[str]().union(*runner.code) - self._code
        if labels or code:
            self._labels |= labels
            self._code |= code
            self._news.sights.append((labels, code, self._route_to(labels, code) if share else None))

    def _route_to(self, labels: set[str], code: set[str]) -> Route:
        """The Episode as far as the step that showed the last of them."""
        seen = [set(observation.coverage) & labels for observation in self._runner.observations]
        for number, ran in enumerate(self._runner.code, 1):
            seen[number] |= ran & code
        first_steps = {item: number for number, items in reversed(list(enumerate(seen))) for item in items}
        seed, script = self._runner.trace().route
        return Route(seed, script[: max(first_steps.values())])

    def _check_repeats(self, steps: int) -> None:
        """Replay the latest Episode, which shows stray randomness, and the best, which shows leftover state.

        Without this, a search that cannot return to any state would end in a false "nothing found".
        """
        assert self._best
        for trace in (self._runner.trace(), self._best[1]):
            for repeat in range(1, _REPEATS + 1):
                if self._news.findings or self._news.steps + len(trace.steps) > steps:
                    return  # a finding is saved before anything else can go wrong
                if not (error := self._diverges(trace)):
                    break
                if repeat == _REPEATS:
                    raise error
                self._news.unsteady = self._news.unsteady or str(error)
                trace = self._runner.trace()

    def _diverges(self, trace: Trace) -> DivergenceError | None:
        runner = self._runner
        try:
            replay_on(runner, trace)
        except DivergenceError as error:
            if trace.finding or runner.observations[-1].finding:
                return None  # a bug that shows only at times is no fault of the adapter
            return DivergenceError(
                f"the environment does not repeat itself: {error} (seed {trace.environment_seed}, actions "
                f"{list(trace.script[: error.step])!r:.600}). Make reset(seed) restore all state and "
                "randomness, or give the environment repeatable = False",
                error.step,
                error.field,
            )
        finally:
            if len(runner.observations) > len(runner.moves):  # not if the adapter raised
                self._count(self._shares)
        return None


@contextmanager
def searching(
    environment: Resettable,
    config: ExploreConfig,
    seed: int | str,
    must_stop: Callable[[], bool] | None,
    shares: bool = False,
) -> Iterator[Searcher]:
    if not (count := config.action_count or count_actions(environment)):
        raise ConfigError("give action_count, or give the environment action_names or action_count")
    with borrow(environment, config.dt, count, config.cover) as runner:
        runner.must_stop = must_stop
        yield Searcher(runner, config, seed, shares)
