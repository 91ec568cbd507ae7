"""Play a Trace again."""

from collections.abc import Iterable

from ..._fields import finite
from ...errors import ConfigError
from ..adapter.contract import Observation, Resettable
from ..config import DT, ExploreConfig
from ..errors import DivergenceError
from ..trace import Trace
from .runner import Runner, borrow

TOLERANCE = 1e-6


def replay(trace: Trace, environment: Resettable, tolerance: float = TOLERANCE) -> Trace:
    """Play `trace` and return what was seen, or raise `DivergenceError` at the first difference.

    Features and rewards may differ by `tolerance`; all else must be equal.
    """
    if finite(tolerance, "tolerance") < 0:
        raise ConfigError(f"tolerance cannot be negative, as {tolerance} is")
    with borrow(environment, require_trace(trace).dt) as runner:
        replay_on(runner, trace, tolerance)
        return runner.trace()


def play(environment: Resettable, actions: Iterable[int], *, seed: int = 1, dt: float = DT) -> Trace:
    """Play `actions` and compare nothing. Stop early if the Episode ends or an action is not legal."""
    config = ExploreConfig(action_count=1, environment_seed=seed, dt=dt)  # checks the seed and dt
    actions = list(actions)
    with borrow(environment, config.dt) as runner:
        runner.limit = len(actions)
        observation = runner.reset(seed)
        for action in actions:
            if not runner.left or action not in observation.legal_actions:
                break
            observation = runner.step(int(action))
        return runner.trace()


def require_trace(trace: object) -> Trace:
    if not isinstance(trace, Trace):
        raise ConfigError(f"the first argument is a Trace, not a {type(trace).__name__}; see Trace.load")
    return trace


def confirm(runner: Runner, trace: Trace) -> None:
    """Replay a Trace that this very environment gave, so that any difference is its own fault."""
    try:
        replay_on(runner, trace)
    except DivergenceError as error:
        finding = f", which had led to {trace.finding!r}" if trace.finding else ""
        raise DivergenceError(
            f"the environment does not repeat itself: {error} (seed {trace.environment_seed}, actions "
            f"{list(trace.actions[: error.step])!r:.600}{finding}). "
            "Make reset(seed) restore all state and randomness",
            error.step,
            error.field,
        ) from error


def replay_on(runner: Runner, trace: Trace, tolerance: float = TOLERANCE) -> None:
    runner.limit = len(trace.steps)
    _compare(0, trace.initial, runner.reset(trace.environment_seed), tolerance)
    for number, step in enumerate(trace.steps, 1):
        _compare(number, step.observation, runner.step(step.action), tolerance)


def _compare(step: int, recorded: Observation, seen: Observation, tolerance: float) -> None:
    if recorded == seen:
        return
    for field in ("outcome", "finding", "features", "legal_actions", "coverage", "reward"):
        name, was, now = field, getattr(recorded, field), getattr(seen, field)
        if field == "features" and len(was) == len(now):
            place = next((i for i in range(len(was)) if abs(was[i] - now[i]) > tolerance), None)
            if place is None:
                continue
            name, was, now = f"features[{place}]", was[place], now[place]
        if abs(was - now) > tolerance if field == "reward" else was != now:
            raise DivergenceError(
                f"at step {step}, {name} was {was!r:.200} and is now {now!r:.200}", step, field
            )
