"""An environment's arguments: settings are published, data stays private, and each Episode gets a copy."""

import copy
import dataclasses
import datetime
import enum
import hashlib
import inspect
import itertools
import numbers
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import gymnasium
import numpy as np

from .._base.infinity import spelled_out
from ..errors import BenchmarkError
from ..policy import PolicyValue, TensorValue
from .spaces import plain_value

# An argument that passes one of these is data. A maze's layout has more entries than floats.
_MOST_FLOATS, _MOST_ENTRIES, _MOST_CHARACTERS = 64, 256, 4096
_PRIVATE = "private data, sha256:"
# Their text is all that they hold.
_SETTINGS = (enum.Enum, PurePath, range, slice, numbers.Number, datetime.date, datetime.timedelta, np.dtype)


def published(name: str, value: Any) -> PolicyValue:
    """A setting as it is. Data becomes a digest, which tells other data apart and nothing else."""
    if isinstance(value, str) and value.startswith(_PRIVATE):
        raise BenchmarkError(f"{name} is private data, which a record does not hold")
    if isinstance(value, Mapping) and len(value) <= _MOST_ENTRIES:  # settings stay public beside data
        parts = {str(key): published(name, item) for key, item in value.items()}
        if _is_setting(parts):
            return parts
    elif _is_setting(value):
        return spelled_out(plain_value(value))  # type: ignore[no-any-return]
    return _PRIVATE + _fingerprint(value, ()).hex()


def _is_setting(value: Any) -> bool:
    leaves = list(itertools.islice(_leaves(value, 8), _MOST_ENTRIES + 1))
    floats = sum(isinstance(leaf, float | np.floating) for leaf in leaves)
    characters = sum(len(leaf) for leaf in leaves if isinstance(leaf, str | bytes))
    small = len(leaves) <= _MOST_ENTRIES and floats <= _MOST_FLOATS and characters <= _MOST_CHARACTERS
    return small and all(map(_speaks_for_itself, leaves))


def _speaks_for_itself(leaf: Any) -> bool:
    plain = leaf is None or isinstance(leaf, (str, bytes, np.generic, gymnasium.Space, *_SETTINGS))
    return plain or inspect.isclass(leaf) or inspect.isroutine(leaf)


def _leaves(value: Any, depth: int) -> Iterator[Any]:
    parts: Any = None
    if isinstance(value, np.ndarray | TensorValue):
        parts = np.asarray(value).flat
    elif isinstance(value, Mapping):
        parts = value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif dataclasses.is_dataclass(value) and not inspect.isclass(value):
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    elif inspect.isfunction(value):
        parts = _enclosed(value)
    if parts is None or not depth:
        yield value
        return
    for part in parts:
        yield from _leaves(part, depth - 1)


def _enclosed(function: Any) -> list[Any]:
    return list(inspect.getclosurevars(function).nonlocals.values())


def _fingerprint(value: Any, outer: tuple[int, ...]) -> bytes:
    """The same in every process, which a pickle is not. `outer` has the ids of what contains `value`."""
    sha = hashlib.sha256(type(value).__qualname__.encode())
    if value is None or isinstance(value, (str, *_SETTINGS)):
        sha.update(ascii(value).encode())
    elif isinstance(value, bytes | bytearray):
        sha.update(value)
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        sha.update(f"{value.dtype}{value.shape}".encode())
        sha.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    elif inspect.isclass(value) or inspect.isbuiltin(value) or inspect.ismodule(value):
        sha.update(getattr(value, "__qualname__", value.__name__).encode())
    elif id(value) not in outer:
        inner = (*outer, id(value))
        parts = (_fingerprint(part, inner) for part in _contents(value))
        for part in sorted(parts) if isinstance(value, set | frozenset) else parts:
            sha.update(part)
    return sha.digest()


def _contents(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if inspect.isfunction(value):
        return [value.__qualname__, *_enclosed(value)]
    if type(value).__module__.startswith("pandas") and hasattr(value, "axes"):
        columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
        return [part.to_numpy() for part in (*value.axes, *columns)]
    if isinstance(value, np.ndarray):
        return [value.shape, *value.flat]
    if hasattr(value, "__array__"):
        return [np.asarray(value.detach() if hasattr(value, "detach") else value)]
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # a lock, a socket or an open file has no contents to tell
        return []
    return [*recipe[:3], *(list(items or ()) for items in recipe[3:5])]


def fresh(value: Any) -> Any:
    """A copy that an environment may change. What cannot be changed or copied is shared."""
    if isinstance(value, np.ndarray) and not value.flags.writeable:
        return value
    try:
        return copy.deepcopy(value)
    except Exception:  # it holds a connection or a lock
        if type(value) is dict:
            return {key: fresh(item) for key, item in value.items()}
        return value
