"""Play a Trace again."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..._base.fields import finite
from ...errors import ConfigError
from ..adapter.actions import NamedMove
from ..adapter.contract import Observation, Resettable
from ..config import DT, ExploreConfig
from ..errors import DivergenceError
from ..trace import Trace
from .runner import Runner, borrow

TOLERANCE = 1e-6
FLAKY_ATTEMPTS = 20  # a bug that shows one time in two then hides one time in a million

_VERDICT = ("outcome", "finding")
_FIELDS = (*_VERDICT, "features", "legal_actions", "coverage", "reward")


def replay(trace: Trace, environment: Resettable, tolerance: float = TOLERANCE) -> Trace:
    """Play `trace` and return what was seen, or raise `DivergenceError` at the first difference.

    Features and rewards may differ by `tolerance`; all else must be equal. A flaky finding gets more tries.
    """
    if finite(tolerance, "tolerance") < 0:
        raise ConfigError(f"tolerance cannot be negative, as {tolerance} is")
    with borrow(environment, require_trace(trace).dt) as runner:
        for _ in range(attempts(trace) - 1):
            with suppress(DivergenceError):
                return replay_on(runner, trace, tolerance)
        return replay_on(runner, trace, tolerance)


def play(environment: Resettable, actions: Iterable[NamedMove], *, seed: int = 1, dt: float = DT) -> Trace:
    """Play `actions` and compare nothing. Stop early if the Episode ends or an action is not legal.

    Each is a name or an id, in a pair with its argument if it takes one. An unknown name is an error.
    """
    config = ExploreConfig(environment_seed=seed, dt=dt)  # checks the seed and dt
    actions = list(actions)
    with borrow(environment, config.dt) as runner:
        runner.limit = len(actions)
        runner.reset(seed)
        for named in actions:
            if not runner.left or not runner.allows(move := runner.actions.require(named)):
                break
            runner.step(move)
        return runner.trace()


def attempts(trace: Trace) -> int:
    """How often to play a Trace before its finding counts as gone."""
    return FLAKY_ATTEMPTS if trace.flaky else 1


def require_trace(trace: object) -> Trace:
    if not isinstance(trace, Trace):
        raise ConfigError(f"the first argument is a Trace, not a {type(trace).__name__}; see Trace.load")
    return trace


def script_for(runner: Runner, trace: Trace) -> Sequence[NamedMove]:
    """The Trace's moves by name, or by id if the environment has no names."""
    return trace.script if runner.actions.names else [step.move for step in trace.steps]


def recurs(runner: Runner, trace: Trace) -> bool:
    """Whether the Trace's moves lead to its finding this time."""
    runner.limit = len(trace.steps)
    return (
        runner.follow(trace.environment_seed, runner.by_id(script_for(runner, trace))).finding
        == trace.finding
    )


def replay_on(runner: Runner, trace: Trace, tolerance: float = TOLERANCE) -> Trace:
    runner.limit = len(trace.steps)
    runner.reset(trace.environment_seed)
    _compare(runner, trace, trace.initial, tolerance)
    for number, (named, step) in enumerate(zip(script_for(runner, trace), trace.steps, strict=True), 1):
        if not runner.left:
            break  # the search was told to stop
        move = runner.actions.find(named)
        if move is None or not runner.allows(move):
            what = "is no longer an action" if move is None else "is no longer legal"
            raise DivergenceError(f"at step {number}, {named!r:.200} {what}", number, "action")
        runner.step(move)
        _compare(runner, trace, step.observation, tolerance)
    return runner.trace()


def _compare(runner: Runner, trace: Trace, recorded: Observation, tolerance: float) -> None:
    step, seen = len(runner.moves), runner.observations[-1]
    for field in _FIELDS if runner.repeatable else _VERDICT:
        name, was, now = field, getattr(recorded, field), getattr(seen, field)
        if field == "legal_actions":
            was, now = _comparable(was, trace.action_names, now, runner.actions.names)
        if field == "features" and len(was) == len(now):
            place = next((i for i in range(len(was)) if abs(was[i] - now[i]) > tolerance), None)
            if place is None:
                continue
            name, was, now = f"features[{place}]", was[place], now[place]
        if abs(was - now) > tolerance if field == "reward" else was != now:
            raise DivergenceError(
                f"at step {step}, {name} was {was!r:.200} and is now {now!r:.200}", step, field
            )


def _comparable(
    was: tuple[int, ...], old_names: tuple[str, ...], now: tuple[int, ...], new_names: tuple[str, ...]
) -> tuple[object, object]:
    """Two lists of legal actions. If the names have changed since, those that both know, by name."""
    if old_names == new_names or not old_names or not new_names:
        return was, now
    shared = set(old_names).intersection(new_names)

    def named(legal: tuple[int, ...], names: tuple[str, ...]) -> list[str]:
        return sorted(shared.intersection(names[action] for action in legal if action < len(names)))

    return named(was, old_names), named(now, new_names)
