"""The search loop that every strategy runs in."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated

from ..._fields import Checked, Count, instance_of, tuple_of
from ...errors import ConfigError
from ..adapter.contract import Resettable
from ..config import ExploreConfig
from ..learning.network import Network
from ..playing.replay import confirm
from ..playing.runner import Runner, borrow
from ..playing.shrink import shrink_on
from ..strategies.baselines import Evolution, Strategy
from ..strategies.coverage import CoverageGuided
from ..trace import Trace

_STRATEGIES = {"coverage": CoverageGuided, "random": Strategy, "evolution": Evolution}
_STATE = attrgetter("features", "legal_actions", "coverage", "outcome")
_FIRST_CHECK = 8  # Episodes before the first check that the environment repeats itself


@dataclass(frozen=True)
class Report(Checked):
    findings: Annotated[
        tuple[Trace, ...], tuple_of(Trace)
    ]  # one for each text, shrunk, in order of discovery
    best: Annotated[Trace, instance_of(Trace)]  # a success if there was one; then the highest total reward
    coverage: tuple[str, ...]  # every label that the search saw, sorted
    policy: Annotated[Network, instance_of(Network)]
    episodes: Count
    steps: Count  # without those of shrinking
    changed: bool = True  # whether any step changed the observation, its reward aside


@dataclass(frozen=True)
class Progress:
    """How far a search has come."""

    episodes: int
    steps: int
    labels: int
    findings: tuple[str, ...]


def explore(
    environment: Resettable, config: ExploreConfig, *, progress: Callable[[Progress], object] | None = None
) -> Report:
    """Search `environment` for failures and good play, and call `progress` after each Episode.

    This resets and changes `environment` many times: never pass a live, unsaved game.
    """
    if not isinstance(config, ExploreConfig):
        raise ConfigError(f"config takes an ExploreConfig, not a {type(config).__name__}")
    with borrow(environment, config.dt, config.action_count) as runner:
        strategy = _STRATEGIES[config.strategy](config, runner)
        tally = _Tally(runner)
        seeds = deque((config.environment_seed + n) % 2**64 for n in range(config.environment_seed_count))
        next_check = _FIRST_CHECK
        while seeds and tally.steps < config.max_steps and len(tally.findings) < config.max_findings:
            runner.limit = min(config.horizon, config.max_steps - tally.steps)
            if tally.episodes >= next_check:
                next_check *= 2
                tally.check_repeats(config.max_steps)
                continue
            strategy.play(seeds[0])
            tally.add()
            if not runner.actions:
                seeds.popleft()  # it ends at reset, so there is nothing to search
            elif runner.seed == seeds[0]:
                seeds.rotate(-1)
            if progress:
                progress(Progress(tally.episodes, tally.steps, len(tally.labels), tuple(tally.findings)))
        findings = []
        for trace in tally.findings.values():
            confirm(runner, trace)
            findings.append(shrink_on(runner, trace, config.max_shrink_steps))
        policy = strategy.network(tally.best)
    labels = tuple(sorted(tally.labels))
    return Report(tuple(findings), tally.best, labels, policy, tally.episodes, tally.steps, tally.changed)


class _Tally:
    """What the Episodes have shown so far."""

    best: Trace

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.episodes = self.steps = 0
        self.changed = False
        self.labels: set[str] = set()
        self.findings: dict[str, Trace] = {}
        self._rank: tuple[float, ...] = ()

    def add(self) -> None:
        """Count the Episode that the runner has just played."""
        runner = self.runner
        length, last = len(runner.actions), runner.observations[-1]
        self.episodes += 1
        self.steps += length
        self.labels.update(*[observation.coverage for observation in runner.observations])
        self.changed = self.changed or len(set(map(_STATE, runner.observations))) > 1
        success = last.outcome == "success"
        reward = sum([observation.reward for observation in runner.observations])
        rank = (success, reward, not last.finding, -length * success)
        if rank > self._rank:
            self._rank, self.best = rank, runner.trace()
        if last.finding and (
            last.finding not in self.findings or length < len(self.findings[last.finding].steps)
        ):
            self.findings[last.finding] = runner.trace()

    def check_repeats(self, max_steps: int) -> None:
        """Replay the latest Episode, which shows stray randomness, and the best, which shows leftover state.

        Without this, a search that cannot return to any state would end in a false "nothing found".
        """
        for trace in (self.runner.trace(), self.best):
            if self.steps + len(trace.steps) <= max_steps:
                confirm(self.runner, trace)
                self.add()
