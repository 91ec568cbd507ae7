"""The one place that calls an environment, and holds it to its contract."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..._fields import unchecked
from ...errors import ConfigError
from ..adapter.contract import MAX_ACTIONS, Observation, Resettable
from ..errors import AdapterError, ExploreError
from ..trace import Trace, TraceStep

_PACKAGE = Path(__file__).parents[1]
_borrowed: dict[int, object] = {}  # by id, so that no environment is kept alive or needs to be hashable


class Runner:
    """Plays one Episode at a time, and remembers it until the next `reset`."""

    def __init__(self, environment: Resettable, dt: float, action_count: int = MAX_ACTIONS) -> None:
        if isinstance(environment, type):
            raise ConfigError(f"the environment is the class {environment.__name__}; pass an instance of it")
        if not all(callable(getattr(environment, name, None)) for name in ("reset", "step")):
            raise ConfigError(f"a {type(environment).__name__} has no reset(seed) and step(action, dt)")
        self._environment, self.dt, self.action_count = environment, dt, action_count
        self.feature_count = -1
        self.seed = 0
        self.actions: list[int] = []
        self.observations: list[Observation] = []
        self.limit = 0  # most actions in an Episode
        self.left = 0  # actions that this Episode may still take; none once it has ended
        self._legal: tuple[int, ...] = ()  # the last legal actions that passed the check

    def reset(self, seed: int) -> Observation:
        self.seed, self.actions, self.left = seed, [], self.limit
        try:
            observation = self._environment.reset(seed)
        except (Exception, SystemExit) as error:
            raise self._fault(describe(error)) from error
        self._check(observation)
        if observation.reward:
            raise self._fault(f"gave a reward of {observation.reward}, where it must give 0")
        self.observations = [observation]
        return observation

    def step(self, action: int) -> Observation:
        """Play `action`, which the caller took from the last observation's legal actions."""
        self.actions.append(action)
        self.left -= 1
        try:
            observation = self._environment.step(action, self.dt)
        except (Exception, SystemExit) as error:  # a game's "quit" must not pass for a clean search
            advice = "To make a crash a finding, catch it in step and return a failure"
            raise AdapterError(f"{self._fault(describe(error))}. {advice}") from error
        if (
            type(observation) is not Observation
            or observation.legal_actions != self._legal
            or len(observation.features) != self.feature_count
            or observation.outcome != "running"
        ):
            self._check(observation)
        self.observations.append(observation)
        return observation

    def follow(self, seed: int, actions: Iterable[int]) -> Observation:
        """Reset, then play each of `actions` that is legal when its turn comes, while the Episode lasts."""
        observation = self.reset(seed)
        for action in actions:
            if not self.left:
                break
            if action in observation.legal_actions:
                observation = self.step(action)
        return observation

    def trace(self) -> Trace:
        """The Episode so far."""
        played = zip(self.actions, self.observations[1:], strict=True)
        steps = tuple([unchecked(TraceStep, action=action, observation=seen) for action, seen in played])
        trace: Trace = unchecked(
            Trace, environment_seed=self.seed, dt=self.dt, initial=self.observations[0], steps=steps
        )
        return trace

    def _check(self, observation: object) -> None:
        if type(observation) is not Observation:
            raise self._fault(f"returned a {type(observation).__name__}, not an explore.Observation")
        count = len(observation.features)
        if self.feature_count not in (-1, count):
            raise self._fault(f"gave {count} features after {self.feature_count}; their number is fixed")
        if (highest := max(observation.legal_actions, default=0)) >= self.action_count:
            raise self._fault(f"made action {highest} legal, but action_count is {self.action_count}")
        self.feature_count, self._legal = count, observation.legal_actions
        if observation.outcome != "running":
            self.left = 0

    def _fault(self, what: str) -> AdapterError:
        if not self.actions:
            return AdapterError(f"reset({self.seed}) {what}")
        cut = "the last 200 " if len(self.actions) > 200 else ""
        return AdapterError(
            f"step {len(self.actions)} {what} (seed {self.seed}, {cut}actions {self.actions[-200:]})"
        )


def describe(error: BaseException) -> str:
    """What the user's code raised, and at which of its lines."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if _PACKAGE not in Path(f.filename).parents
    ]
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return f"raised {type(error).__name__}{where}: {error}"


@contextmanager
def borrow(environment: Resettable, dt: float, action_count: int = MAX_ACTIONS) -> Iterator[Runner]:
    """Lend `environment` to a Runner for one call. A second call meanwhile is refused, never made to wait."""
    runner = Runner(environment, dt, action_count)
    ticket = object()
    if _borrowed.setdefault(id(environment), ticket) is not ticket:
        raise ExploreError("this environment is already in use by another call; give each call its own")
    try:
        yield runner
    finally:
        del _borrowed[id(environment)]
