"""What a Policy sees and returns. Importing this needs only the standard library."""

import math
import struct
from array import array as packed
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from types import MappingProxyType
from typing import Any, Protocol, runtime_checkable

__all__ = [
    "POLICY_ABI_VERSION",
    "Policy",
    "PolicyContext",
    "PolicyScalar",
    "PolicyValue",
    "TensorValue",
    "copy_policy_value",
]

POLICY_ABI_VERSION = "policy/v2"

# The limits of one value.
MAX_DEPTH = 64  # containers inside containers
MAX_ITEMS = 2**21  # entries of all containers together
MAX_BYTES = 128 * 2**20  # text, keys, bytes and tensor data together

_CONTAINERS = frozenset({list, tuple, dict})
_LONG = 12  # from this length, `_plain_numbers` is worth a try inside a container
_only_floats, _only_ints = {float}.issuperset, {int}.issuperset
_WIDTHS = {"bool": 1} | {
    f"{kind}{bits}": bits // 8
    for kind in ("int", "uint", "float")
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("float", 8)
}
# For each float type, its `struct` code and the high bytes that only a finite number can have.
_FLOATS = {
    dtype: (code, bytes(byte for byte in range(256) if byte & exponent != exponent))
    for dtype, code, exponent in (("float16", "<e", 0x7C), ("float32", "<f", 0x7F), ("float64", "<d", 0x7F))
}


_dtype_name = lru_cache(32)(attrgetter("name"))  # NumPy works the name out each time, slowly


@dataclass(frozen=True, init=False)
class TensorValue:
    """A dense array as little-endian bytes in row-major order. `numpy.asarray(tensor)` reads it."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes

    def __init__(self, dtype: str, shape: tuple[int, ...], data: bytes) -> None:
        if type(dtype) is not str or type(shape) is not tuple or type(data) is not bytes:
            raise TypeError("a TensorValue takes a str dtype, a tuple shape and bytes data")
        if dtype not in _WIDTHS:
            raise ValueError(f"tensor dtype {dtype[:40]!r} is not one of {', '.join(_WIDTHS)}")
        if len(shape) > MAX_DEPTH:
            raise ValueError(f"a tensor has at most {MAX_DEPTH} dimensions")
        size = width = _WIDTHS[dtype]
        for length in shape:
            if type(length) is not int:
                raise TypeError("a tensor's shape holds plain integers")
            if not 0 <= length < 2**63:
                raise ValueError(f"a tensor cannot have a dimension of {length}")
            size *= length
        if len(data) != size:
            raise ValueError(f"a {dtype} tensor of shape {shape} takes {size} bytes, not {len(data)}")
        if dtype in _FLOATS:
            # The high bytes alone clear nearly every tensor, at the speed of a copy.
            code, finite = _FLOATS[dtype]
            doubtful = data[width - 1 :: width].translate(None, finite)
            if doubtful and not all(math.isfinite(number) for (number,) in struct.iter_unpack(code, data)):
                raise ValueError("a tensor holds NaN or infinity; floats must be finite")
        elif dtype == "bool" and data.translate(None, b"\0\1"):
            raise ValueError("a bool tensor holds only the bytes 0 and 1")
        fields = self.__dict__  # built on every step: this is the quickest way past `frozen`
        fields["dtype"], fields["shape"], fields["data"] = dtype, shape, data

    @classmethod
    def from_numpy(cls, array: Any) -> TensorValue:
        """Copy a NumPy array of any layout and byte order."""
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        return cls(_dtype_name(array.dtype), array.shape, array.tobytes())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        view = numpy.ndarray(self.shape, numpy.dtype(self.dtype).newbyteorder("<"), self.data)
        return view if copy is False else numpy.array(view, dtype)


type PolicyScalar = bool | int | float | str | bytes | None
type PolicyValue = (
    PolicyScalar | TensorValue | list[PolicyValue] | tuple[PolicyValue, ...] | dict[str, PolicyValue]
)


class _Refusal(Exception):
    """Why a value is refused. The path to it is gathered on the way out, so good values pay nothing."""

    def __init__(self, error: type[Exception], reason: str) -> None:
        self.error, self.reason = error, reason
        self.path: list[int | str] = []


def copy_policy_value(value: object, name: str = "value") -> PolicyValue:
    """Check `value` and return a copy that shares no container with it.

    A wrong type raises `TypeError`, anything else `ValueError`. The message calls the value `name`.
    """
    # What nearly every step carries takes a short cut.
    if type(value) is list:
        if len(value) <= MAX_ITEMS and _plain_numbers(value):
            return value.copy()
    elif (type(value) is int and 0 <= value < 256) or (
        type(value) is TensorValue and len(value.data) <= MAX_BYTES
    ):
        return value
    holder: list[Any] = [value]
    try:
        _detach(holder, enumerate(holder), 0, [MAX_ITEMS, MAX_BYTES])
    except _Refusal as refusal:
        path = "".join(f"[{place!r:.40}]" for place in refusal.path[-2:-10:-1])
        problem = refusal.error(f"{name}{path} {refusal.reason}")
    else:
        return holder[0]  # type: ignore[no-any-return]
    raise problem


def _detach(container: Any, entries: Any, depth: int, room: list[int]) -> None:
    """Check a fresh container's entries and copy those that are containers; `room` is [items, bytes]."""
    place = size = 0
    try:
        for place, item in entries:
            kind = type(item)
            if kind is float:
                if item - item:
                    raise _Refusal(ValueError, f"is {item}; floats must be finite")
            elif kind is int:
                if not -(2**63) <= item < 2**64:
                    raise _Refusal(ValueError, "does not fit in 64 bits")
            elif kind is str:
                size += len(item) if item.isascii() else _utf8_size(item)
            elif kind is list or kind is dict or kind is tuple:
                room[0] -= len(item)
                if room[0] < 0:
                    raise _Refusal(ValueError, f"passes the limit of {MAX_ITEMS:,} items")
                if depth == MAX_DEPTH:
                    raise _Refusal(ValueError, f"is nested more than {MAX_DEPTH} deep, or contains itself")
                if kind is dict:
                    for key in item:
                        if type(key) is not str:
                            raise _Refusal(TypeError, f"has a key of type {type(key).__name__}; use str keys")
                        size += len(key) if key.isascii() else _utf8_size(key)
                    container[place] = copy = item.copy()
                    _detach(copy, copy.items(), depth + 1, room)
                else:
                    copy = list(item)
                    if len(copy) < _LONG or not _plain_numbers(copy):
                        _detach(copy, enumerate(copy), depth + 1, room)
                    container[place] = copy if kind is list else tuple(copy)
            elif kind is TensorValue:
                size += len(item.data)
            elif kind is bytes:
                size += len(item)
            elif kind is not bool and item is not None:
                raise _Refusal(TypeError, _wrong_type(item))
            if size and size > room[1]:
                raise _Refusal(ValueError, f"passes the limit of {MAX_BYTES >> 20} MiB")
    except _Refusal as refusal:
        refusal.path.append(place)
        raise
    room[1] -= size


def _plain_numbers(items: list[Any]) -> bool:
    """Clear a vector at C speed. Where this is unsure, `_detach` looks at each entry."""
    if _only_floats(map(type, items)):
        return math.isfinite(sum(items))
    return _only_ints(map(type, items)) and min(items) >= -(2**63) and max(items) < 2**64


def _utf8_size(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:
        raise _Refusal(ValueError, "holds a lone surrogate, which is not text") from error


def _wrong_type(item: object) -> str:
    kind = type(item)
    if kind.__module__.partition(".")[0] == "numpy":
        fix = ".tolist()" if hasattr(kind, "__len__") and kind.__name__ != "str_" else ".item()"
        return f"is a numpy.{kind.__name__}; convert it with {fix}"
    return f"is a {kind.__name__}; use None, bool, int, float, str, bytes, TensorValue, list, tuple or dict"


def read_only_mapping(mapping: Mapping[str, object], name: str = "value") -> Mapping[str, PolicyValue]:
    """Check a mapping of values and return a copy that cannot be assigned to."""
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a mapping, not {type(mapping).__name__}")
    return MappingProxyType(copy_policy_value(dict(mapping), name))  # type: ignore[arg-type]


class _Detached:
    """A field that hands out copies. What is stored lies in the value's `__dict__` as usual."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, value: object, kind: type) -> Any:
        if value is None or self._name not in vars(value):
            raise AttributeError(self._name)
        return _copy_containers(vars(value)[self._name])

    def __set__(self, value: object, content: object) -> None:
        vars(value)[self._name] = content


def detaching[T](*names: str) -> Callable[[type[T]], type[T]]:
    """For a frozen dataclass: changing a list or dict that was read from these fields changes only a copy."""

    def decorate(kind: type[T]) -> type[T]:
        for name in names:
            setattr(kind, name, _Detached(name))
        return kind

    return decorate


def _copy_containers(value: Any) -> Any:
    kind = type(value)
    if kind is list or kind is tuple:
        return kind(value if _CONTAINERS.isdisjoint(map(type, value)) else map(_copy_containers, value))
    if kind is dict or kind is MappingProxyType:
        return kind({key: _copy_containers(item) for key, item in value.items()})
    return value.tolist() if kind is packed else value  # a long vector waits packed


@detaching("observation_space", "action_space", "metadata", "environment_parameters")
@dataclass(frozen=True)
class PolicyContext:
    """All that a Policy is told before an Episode. Nothing in it identifies the Episode."""

    observation_space: PolicyValue
    action_space: PolicyValue
    metadata: Mapping[str, PolicyValue]
    environment_parameters: Mapping[str, PolicyValue]
    policy_seed: int

    def __post_init__(self) -> None:
        if type(self.policy_seed) is not int or not 0 <= self.policy_seed < 2**64:
            raise ValueError("policy_seed must be an unsigned 64-bit integer")
        for name in ("observation_space", "action_space"):
            object.__setattr__(self, name, copy_policy_value(vars(self)[name], name))
        for name in ("metadata", "environment_parameters"):
            object.__setattr__(self, name, read_only_mapping(vars(self)[name], name))


@runtime_checkable
class Policy(Protocol):
    """What `make_policy(context)` in a Program's `policy.py` returns, once for each Episode."""

    def act(self, observation: PolicyValue) -> PolicyValue:
        """Return the Action for this observation. State kept on `self` lasts until the Episode ends."""
