"""The one place that calls an environment, and holds it to its contract."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ..._base.fields import unchecked
from ...errors import ConfigError
from ..adapter.actions import Actions, Call, Move, NamedMove, action_of, argument_of
from ..adapter.arguments import Argument, Value
from ..adapter.contract import MAX_ACTIONS, Observation, Resettable
from ..adapter.crashes import Crashes, Hang
from ..errors import AdapterError, ExploreError, describe, users_frames
from ..trace import Trace, TraceStep
from .lines import Lines

_FAULTS = (Exception, SystemExit, Hang)  # a game's "quit" must not pass for a clean search
_borrowed: dict[int, object] = {}  # by id, so that no environment is kept alive or needs to be hashable


class Runner:
    """Plays one Episode at a time, and remembers it until the next `reset`."""

    def __init__(
        self,
        environment: Resettable,
        dt: float,
        action_count: int = MAX_ACTIONS,
        crashes: Crashes | None = None,
    ) -> None:
        if isinstance(environment, type):
            raise ConfigError(f"the environment is the class {environment.__name__}; pass an instance of it")
        if not all(callable(getattr(environment, name, None)) for name in ("reset", "step")):
            raise ConfigError(f"a {type(environment).__name__} has no reset(seed) and step(action, dt)")
        self.environment, self.dt, self.action_count = environment, dt, action_count
        self.actions = Actions(environment)
        self.repeatable = bool(getattr(environment, "repeatable", True))
        self._crashes = crashes
        self._reset = crashes.timed(environment.reset) if crashes else environment.reset
        self._step: Callable[..., Observation] = (
            crashes.timed(environment.step) if crashes else environment.step
        )
        self.covered: Callable[[], Iterable[str]] | None = getattr(environment, "covered_code", None)
        self.hints: Sequence[Value] = ()
        self.must_stop: Callable[[], bool] | None = None  # asked after each step
        self.feature_count = -1
        self.seed = 0
        self.moves: list[Move] = []
        self.observations: list[Observation] = []
        self.code: list[frozenset[str]] = []  # what each step ran, if `covered` tells
        self.limit = 0  # most actions in an Episode
        self.left = 0  # actions that this Episode may still take; none once it has ended
        self._legal: tuple[int, ...] = ()  # the last legal actions that passed the check

    def reset(self, seed: int) -> Observation:
        self.seed, self.moves, self.observations, self.code, self.left = seed, [], [], [], self.limit
        try:
            observation = self._reset(seed)
        except _FAULTS as error:
            observation = self._crash(error, (0.0,) * self.feature_count)
        else:
            self._check(observation)
        if observation.reward:
            raise self._fault(f"gave a reward of {observation.reward}, where it must give 0")
        if self.covered:
            self._take_code(self.covered)  # it belongs to no step
        self.observations = [observation]
        return observation

    def step(self, move: Move) -> Observation:
        """Play `move`, which is legal and has its argument if it takes one."""
        self.moves.append(move)
        self.left -= 1
        try:
            if isinstance(move, int):
                observation = self._step(move, self.dt)
            else:
                observation = self._step(move.action, self.dt, move.argument)
        except _FAULTS as error:
            observation = self._crash(error, self.observations[-1].features)
        if (
            type(observation) is not Observation
            or observation.legal_actions != self._legal
            or len(observation.features) != self.feature_count
            or observation.outcome != "running"
        ):
            self._check(observation)
        self.observations.append(observation)
        if self.covered:
            self.code.append(self._take_code(self.covered))
        if self.must_stop and self.must_stop():
            self.left = 0
        return observation

    def allows(self, move: Move) -> bool:
        """Whether `move` can be played now."""
        if action_of(move) not in self.observations[-1].legal_actions:
            return False
        kind = self.actions.argument(action_of(move))
        return kind.allows(argument_of(move)) if kind else isinstance(move, int)

    def complete(self, move: Move, choose: Callable[[Argument], Value]) -> Move:
        """`move`, with an argument from `choose` if it needs one and has none that fits."""
        action = action_of(move)
        if not (kind := self.actions.argument(action)):
            return action
        return move if kind.allows(argument_of(move)) else Call(action, choose(kind))

    def follow(self, seed: int, moves: Iterable[Move]) -> Observation:
        """Reset, then play each of `moves` that is legal when its turn comes, while the Episode lasts."""
        observation = self.reset(seed)
        plain = not self.actions.take_arguments  # most steps of a search come through here
        for move in moves:
            if not self.left:
                break
            if move in observation.legal_actions if plain else self.allows(move):
                observation = self.step(move)
        return observation

    def by_id(self, script: Iterable[NamedMove]) -> Iterator[Move]:
        """The moves whose names are known. Each is looked up when its turn comes, and no sooner."""
        return (move for move in map(self.actions.find, script) if move is not None)

    def trace(self) -> Trace:
        """The Episode so far."""
        steps = [
            unchecked(TraceStep, action=action_of(move), observation=seen, argument=argument_of(move))
            for move, seen in zip(self.moves, self.observations[1:], strict=True)
        ]
        trace: Trace = unchecked(
            Trace,
            environment_seed=self.seed,
            dt=self.dt,
            initial=self.observations[0],
            steps=tuple(steps),
            action_names=self.actions.names,
            reproduced=None,
        )
        return trace

    def _take_code(self, covered: Callable[[], Iterable[str]]) -> frozenset[str]:
        try:
            return frozenset(covered())
        except Exception as error:
            raise AdapterError(f"covered_code() {describe(error)}") from error

    def _crash(self, error: BaseException, features: tuple[float, ...]) -> Observation:
        """The failure that `error` stands for, if it is the application's."""
        if self._crashes and (blamed := self._crashes.blame(error, self.environment)):
            self.left = 0
            return Observation(features, outcome="failure", finding=blamed[0], detail=blamed[1])
        if isinstance(error, ConfigError | ExploreError) and not users_frames(error):
            raise error  # from an environment of this package, which says itself what is wrong
        fault = self._fault(describe(error))
        if self.moves and not self._crashes and not isinstance(error, ConfigError):
            fault = AdapterError(
                f"{fault}. To make the application's crashes findings, give the environment "
                "crashes = Crashes('its_package')"
            )
        raise fault from error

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
        if not self.moves:
            return AdapterError(f"reset({self.seed}) {what}")
        cut = "the last 200 " if len(self.moves) > 200 else ""
        moves = [move if isinstance(move, int) else tuple(move) for move in self.moves[-200:]]
        return AdapterError(f"step {len(self.moves)} {what} (seed {self.seed}, {cut}actions {moves})")


@contextmanager
def borrow(
    environment: Resettable, dt: float, action_count: int = MAX_ACTIONS, cover: Sequence[str] = ()
) -> Iterator[Runner]:
    """Lend `environment` to a Runner for one call. A second call meanwhile is refused, never made to wait."""
    crashes = getattr(environment, "crashes", None)
    if not isinstance(crashes, Crashes):
        crashes = None  # a racing game may count its own
    runner = Runner(environment, dt, action_count, crashes)
    ticket = object()
    if _borrowed.setdefault(id(environment), ticket) is not ticket:
        raise ExploreError("this environment is already in use by another call; give each call its own")
    with ExitStack() as stack:
        stack.callback(_borrowed.pop, id(environment))
        if crashes:
            stack.enter_context(crashes.alarm())
        if cover:
            lines = Lines(cover)
            stack.enter_context(lines.watching())
            runner.covered, runner.hints = lines.take, lines.hints
        yield runner
