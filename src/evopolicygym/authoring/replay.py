"""Play a recorded Episode's Actions again without its Policy."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import BenchmarkError, EvoPolicyGymError
from .contract import Environment, InvalidAction, Step


class Diverged(BenchmarkError):
    """The recorded Actions no longer lead to the recorded rewards."""


def replay(environment: Environment, actions: Sequence[Any], rewards: Sequence[float]) -> Iterator[Step]:
    """Step an Environment that was just reset. Only Steps that earn what the record says are yielded."""
    for number, (action, reward) in enumerate(zip(actions, rewards, strict=True), 1):
        try:
            step = environment.step(action)
        except InvalidAction as error:
            raise Diverged(f"the Action of step {number} is now refused") from error
        if not math.isclose(step.reward, reward, rel_tol=1e-6, abs_tol=1e-9):
            raise Diverged(f"step {number} earned {reward:.8g} and now earns {step.reward:.8g}")
        if step.done and number < len(actions):
            raise Diverged(f"the Episode took {len(actions)} steps and now ends after {number}")
        yield step


@contextmanager
def replaying() -> Iterator[None]:
    """Give whatever an Environment does wrong in a replay one clear line."""
    try:
        yield
    except Diverged as error:
        advice = "Install the simulator's version that made the record."
        raise Diverged(f"the replay differs from the record: {error}. {advice}") from error
    except EvoPolicyGymError:
        raise
    except Exception as error:
        raise BenchmarkError(f"the replay failed: {type(error).__name__}: {error}") from error
