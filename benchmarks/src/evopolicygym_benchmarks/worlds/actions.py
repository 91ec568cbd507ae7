"""Checks of an Action, which may be any value at all."""

from typing import Any

import numpy as np

from evopolicygym.authoring import InvalidAction
from evopolicygym.policy import TensorValue


def integer(action: object, count: int, name: str = "the Action") -> int:
    """The Action of a discrete space of `count` values."""
    if type(action) is not int or not 0 <= action < count:
        raise InvalidAction(f"{name} is {action!r:.40}, not an int from 0 to {count - 1}")
    return action


def numbers(action: object, count: int, low: float, high: float, name: str = "the Action") -> list[float]:
    """The Action of a box of `count` floats."""
    entries: Any = np.asarray(action).tolist() if isinstance(action, TensorValue) else action
    if type(entries) not in (list, tuple) or len(entries) != count:
        raise InvalidAction(f"{name} is {entries!r:.40}, not a list of {count} numbers")
    for place, entry in enumerate(entries):
        if type(entry) not in (float, int) or not low <= entry <= high:
            raise InvalidAction(f"{name}[{place}] is {entry!r:.40}, not a number from {low} to {high}")
    return [float(entry) for entry in entries]
