"""Spaces in the format of docs/gymnasium.md: does a value have their structure, and is one misspelled?"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from ..policy import TensorValue
from .sampling import ARRAYS, sample_source

_NEEDED = {
    "discrete": {"n"},
    **{kind: {"shape", "low", "high"} for kind in ARRAYS},
    "text": {"min_length", "max_length", "characters"},
    "tuple": {"spaces"},
    "dict": {"spaces"},
}
_KEYS = {"type", "start", "legal", "dtype", "encoding"}.union(*_NEEDED.values())


def mismatch(space: Any, value: Any, name: str) -> str:
    """How the types and shapes of `value` differ from an observation space's, or "". Bounds do not count."""
    match space:
        case {"type": "discrete", "n": int()} if not isinstance(value, int):
            wanted = "an int"
        case {"type": kind, "shape": [*shape]} if kind in ARRAYS:
            fixed = all(type(length) is int and length >= 0 for length in shape)  # else another format
            if not fixed or _has_shape(value, shape):
                return ""
            wanted = f"numbers in the shape {shape}"
        case {"type": "text"} if space.keys() <= _KEYS and not isinstance(value, str):
            wanted = "a str"
        case {"type": "tuple", "spaces": [*parts]}:
            if isinstance(value, list | tuple) and len(value) == len(parts):
                return _first(mismatch(part, value[n], f"{name}[{n}]") for n, part in enumerate(parts))
            wanted = f"a tuple of length {len(parts)}"
        case {"type": "dict", "spaces": dict(named)}:
            if isinstance(value, dict) and value.keys() == named.keys():
                return _first(mismatch(part, value[key], f"{name}[{key!r}]") for key, part in named.items())
            wanted = f"a dict with the keys {list(named)}"
        case _:
            return ""
    seen = f"a tensor of shape {list(value.shape)}" if isinstance(value, TensorValue) else f"{value!r:.80}"
    return f"{name} is {seen}, but observation_space declares {wanted}"


def _has_shape(value: Any, shape: list[Any]) -> bool:
    if isinstance(value, TensorValue):
        return list(value.shape) == shape
    if not shape:
        return isinstance(value, int | float)
    rest = shape[1:]
    fits = isinstance(value, list | tuple) and len(value) == shape[0]
    return fits and all(_has_shape(item, rest) for item in value)


def near_miss(space: Any, name: str, *, sampled: bool) -> str:
    """What keeps a space that is nearly in the format out of it; "" if it is in it, or in quite another.

    Only a space that is `sampled` needs all of its keys.
    """
    if not isinstance(space, dict) or not isinstance(written := space.get("type"), str):
        return ""
    if not (close := get_close_matches(written.lower(), _NEEDED, n=1, cutoff=0.8)):
        return ""
    needed, familiar = _NEEDED[kind := close[0]], space.keys() <= _KEYS
    if written != kind:
        meant = familiar or needed <= space.keys()
        return f'{name} has the type {written!r}; write "{kind}"' if meant else ""
    if isinstance(parts := space.get("spaces"), list | tuple | dict):
        items = parts.items() if isinstance(parts, dict) else enumerate(parts)
        return _first(near_miss(part, f"{name}[{key!r}]", sampled=sampled) for key, part in items)
    if sampled and familiar and needed & space.keys() and not sample_source(space):
        return f"{name} is {space!r:.120}, but a {kind} space needs valid {', '.join(sorted(needed))}"
    return ""


def _first(problems: Iterable[str]) -> str:
    return next(filter(None, problems), "")
