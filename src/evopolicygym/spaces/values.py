"""Values of a space: drawing an observation, and holding an Action to its bounds."""

import math
import string
import struct
from random import Random
from typing import Any

from ..policy import TensorValue
from .model import Array, Container, Discrete, Space, Text

_CODES = {"bool": "?", "float16": "e", "float32": "f", "float64": "d"} | {
    f"{kind}{bits}": code.upper() if kind == "uint" else code
    for kind in ("int", "uint")
    for bits, code in {8: "b", 16: "h", 32: "i", 64: "q"}.items()
}
_DIFFERENT_ENTRIES = 257  # a tensor with even bounds repeats this many
_LONGEST_TEXT = 32
_ROUNDING = 1e-6  # a float is rounded to its space's dtype before an Environment compares it


def draw(space: Space, rng: Random, actions: Space) -> Any:
    """An observation as a Policy would get it. `ValueError` if the space does not say how."""
    try:
        return _draw(space, rng, actions)
    except (TypeError, KeyError, struct.error, OverflowError) as error:
        raise ValueError("the space is in another format") from error


def _draw(space: Space, rng: Random, actions: Space) -> Any:
    match space:
        case Container():
            parts = {
                key: _all_actions(actions) if key == actions.legal else _draw(part, rng, actions)
                for key, part in space.parts.items()
            }
            return parts if space.named else tuple(parts.values())
        case Array(tensor=True):
            return _tensor(space, rng)
        case Array(shape=()):
            return _number(space, rng)
        case Array():
            return [_draw(row, rng, actions) for row in space.rows()]
        case Text(description=text):
            longest = min(text.get("max_length", _LONGEST_TEXT), _LONGEST_TEXT)
            length = max(text.get("min_length", 0), longest)
            return "".join(rng.choices(text.get("characters", string.ascii_lowercase + " "), k=length))
    raise TypeError


def _all_actions(actions: Space) -> list[int]:
    return list(range(actions.low, actions.high + 1)) if isinstance(actions, Discrete) else []


def _tensor(space: Array, rng: Random) -> TensorValue:
    size, code = math.prod(space.shape), _CODES[space.dtype]
    if isinstance(space.low, list) or isinstance(space.high, list):
        numbers = [_number(entry, rng) for entry in _entries(space)]
    else:
        numbers = [_number(space, rng) for _ in range(_DIFFERENT_ENTRIES)]
    data = struct.pack(f"<{len(numbers)}{code}", *numbers) * math.ceil(size / len(numbers))
    return TensorValue(space.dtype, space.shape, data[: size * struct.calcsize(code)])


def _entries(space: Array) -> list[Array]:
    return [entry for row in space.rows() for entry in _entries(row)] if space.shape else [space]


def _number(space: Array, rng: Random) -> float:
    """Near zero where a bound is missing, or so far out that it stands for none."""
    low, high = (None if bound is None or abs(bound) > 1e30 else bound for bound in (space.low, space.high))
    if low is None:
        low = min(-1, (high or 0) - 1)
    if high is None:
        high = max(1, low + 1)
    return rng.uniform(low, high) if space.dtype.startswith("float") else rng.randint(int(low), int(high))


def outside(space: Space, value: Any, name: str) -> str:
    """Why an Action is not in its space, or "". What the format does not cover is let through."""
    match space:
        case Container():
            return _container_outside(space, value, name)
        case Array() if isinstance(value, TensorValue):
            return "" if value.shape == space.shape else f"{name} must have the shape {space.shape}"
        case Array(shape=()):
            return _number_outside(space, value, name)
        case Array(shape=(int(length), *_)) if length >= 0:
            if not isinstance(value, list | tuple) or len(value) != length:
                return _wrong(name, value, f"a list of length {length}")
            problems = (
                outside(row, value[place], f"{name}[{place}]") for place, row in enumerate(space.rows())
            )
            return next(filter(None, problems), "")
        case Text(description={"min_length": int(least), "max_length": int(most), "characters": str(known)}):
            fits = isinstance(value, str) and least <= len(value) <= most and set(value) <= set(known)
            return (
                "" if fits else _wrong(name, value, f"a str of {least} to {most} of the space's characters")
            )
    return ""


def _container_outside(space: Container, value: Any, name: str) -> str:
    if space.named and not (isinstance(value, dict) and value.keys() == space.parts.keys()):
        return _wrong(name, value, f"a dict with the keys {list(space.parts)}")
    if not space.named and not (isinstance(value, list | tuple) and len(value) == len(space.parts)):
        return _wrong(name, value, f"a tuple of length {len(space.parts)}")
    problems = (outside(part, value[key], f"{name}[{key!r}]") for key, part in space.parts.items())
    return next(filter(None, problems), "")


def _number_outside(space: Array, value: Any, name: str) -> str:
    real = space.dtype.startswith("float")
    flag = space.dtype == "bool" or space.description["type"] == "multi_binary"
    if not (type(value) is int or (real and type(value) is float) or (flag and type(value) is bool)):
        return _wrong(name, value, "a float" if real else "an int")
    margin = _ROUNDING * abs(value) if real else 0
    below = isinstance(space.low, int | float) and value + margin < space.low
    above = isinstance(space.high, int | float) and value - margin > space.high
    return f"{name} is {value!r}, outside the bounds {space.low} to {space.high}" if below or above else ""


def _wrong(name: str, value: object, wanted: str) -> str:
    return f"{name} must be {wanted}, not the {type(value).__name__} {value!r:.80}"
