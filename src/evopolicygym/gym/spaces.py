"""Gymnasium spaces at the Policy boundary: how each is described, and how its values cross."""

import array as packing
from collections.abc import Mapping
from math import isfinite
from numbers import Real
from operator import le
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..authoring import InvalidAction
from ..errors import BenchmarkError
from ..policy import PolicyValue, TensorValue
from ..spaces import Array, parse

_LONGEST_LIST = 4096  # a longer vector travels as a tensor
_SPELLED_OUT = 64  # a longer vector's bounds are one number, if they are all equal
_QUICKER_IN_PYTHON = 256  # NumPy checks a longer vector sooner
_WORTH_PACKING = 64  # a longer vector of floats crosses sooner as bytes
_NUMBERS = frozenset({int, float})
_WHOLE = (int, np.integer, np.bool_)


def wrap_space(space: spaces.Space[Any], name: str = "the Action") -> Space:
    match space:
        case spaces.Discrete():
            return _Discrete(space, name)
        case spaces.Box():
            return _Array(space, name, "box", space.low, space.high)
        case spaces.MultiDiscrete():
            return _Array(space, name, "multi_discrete", space.start, space.start + space.nvec - 1)
        case spaces.MultiBinary():
            zeros = np.zeros(space.shape, space.dtype)
            return _Array(space, name, "multi_binary", zeros, zeros + 1)
        case spaces.Text():
            return _Text(space, name)
        case spaces.Tuple():
            return _Tuple(space, name)
        case spaces.Dict():
            return _Dict(space, name)
    return Space(space, name)


def plain_value(value: Any) -> PolicyValue:
    """Any value as a PolicyValue: vectors as lists, larger arrays as tensors, other objects by name."""
    match value:
        case np.ndarray() if value.ndim > 1 and value.dtype.kind in "biuf" and np.isfinite(value).all():
            return TensorValue.from_numpy(value)
        case np.ndarray() | np.generic():
            return plain_value(value.tolist())
        case Mapping():
            return {str(key): plain_value(item) for key, item in value.items()}
        case list():
            return [plain_value(item) for item in value]
        case tuple():
            return tuple(plain_value(item) for item in value)
        case set() if any(isinstance(item, str) for item in value):  # their order differs between processes
            return f"{{{', '.join(sorted(map(repr, value)))}}}"
        case None | bool() | TensorValue():
            return value
    for kind in (int, float, str, bytes):
        if isinstance(value, kind):
            return kind(value)  # type: ignore[arg-type]
    return getattr(value, "__qualname__", None) or repr(value).partition(" at 0x")[0]


class Space:
    """One space. This base class serves those of no standard kind, which can be observed but not acted in."""

    def __init__(self, space: Any, name: str) -> None:
        self.name = name
        textual = space.dtype is not None and space.dtype.kind == "U"
        self.description: dict[str, Any] = (
            {"type": "text"} if textual else {"type": "other", "class": type(space).__name__}
        )

    @property
    def can_act(self) -> bool:
        leaves = parse(self.description).leaves()
        return all(isinstance(leaf, Array) or "characters" in leaf.description for _, leaf in leaves)

    def to_policy(self, value: Any) -> PolicyValue:
        """A value of the Gymnasium space, as a Policy gets it."""
        return plain_value(value)

    def packed(self, value: Any) -> packing.array[float] | None:
        """What `to_policy` gives, with no object for each entry, if that is a long list of floats."""
        return None

    def to_gymnasium(self, value: Any) -> Any:
        """A Policy's value, as Gymnasium takes it. One outside the space raises `InvalidAction`."""
        raise self._refusal("has a space that cannot be checked")

    def _fault(self, value: object, wanted: str) -> BenchmarkError:
        seen = " ".join(f"{value!r:.80}".split())
        return BenchmarkError(f"{self.name} is {seen}, but its space declares {wanted}")

    def _refusal(self, reason: str, place: tuple[int, ...] = ()) -> InvalidAction:
        return InvalidAction(f"{self.name}{_indices(place)} {reason}")

    def _wrong(self, value: object, wanted: str, place: tuple[int, ...] = ()) -> InvalidAction:
        return self._refusal(f"must be {wanted}, not the {type(value).__name__} {value!r:.80}", place)


class _Discrete(Space):
    def __init__(self, space: Any, name: str) -> None:
        self.name, self._low, self._high = name, int(space.start), int(space.start + space.n - 1)
        self.description = {"type": "discrete", "n": int(space.n), "start": self._low}

    def to_policy(self, value: Any) -> int:
        if isinstance(value, _WHOLE):
            return int(value)
        number = np.asarray(value, object)
        if number.shape or not isinstance(number.item(), Real) or number.item() % 1:
            raise self._fault(value, "one integer (Discrete)")
        return int(number.item())

    def to_gymnasium(self, value: Any) -> int:
        if type(value) is int and self._low <= value <= self._high:
            return value
        raise self._wrong(value, f"an int from {self._low} to {self._high}")


class _Array(Space):
    def __init__(self, space: Any, name: str, kind: str, low: NDArray[Any], high: NDArray[Any]) -> None:
        self.name, self._shape, self._dtype = name, tuple(map(int, space.shape)), space.dtype
        self._tensor = low.ndim > 1 or low.size > _LONGEST_LIST
        self.description = {
            "type": kind,
            "shape": list(self._shape),
            "dtype": self._dtype.name,
            "low": _bounds(low),
            "high": _bounds(high),
            "encoding": "tensor" if self._tensor else "list" if low.ndim else "number",
        }
        if kind == "multi_binary" or self._dtype.kind == "b":
            self._types, self._entry = frozenset({int, bool}), "0 or 1"
        elif self._dtype.kind == "f":
            self._types, self._entry = _NUMBERS, "a float"
        else:
            self._types, self._entry = frozenset({int}), "an int"
        self._low, self._high = np.nan_to_num(low), np.nan_to_num(high)  # infinity is no Action
        vector = low.ndim == 1 and not self._tensor
        self._short = vector and low.size <= _QUICKER_IN_PYTHON
        self._packs = vector and low.size > _WORTH_PACKING and self._dtype in (np.float32, np.float64)
        self._limits = (self._low.tolist(), self._high.tolist()) if vector else None

    def to_policy(self, value: Any) -> PolicyValue:
        if type(value) is not np.ndarray or value.dtype is not self._dtype or value.shape != self._shape:
            value = self._conformed(value)
        if self._tensor:
            try:
                return TensorValue.from_numpy(value)
            except ValueError:  # it holds NaN or infinity
                return TensorValue.from_numpy(self._finite(value))
        entries: list[Any] = value.tolist()
        if isfinite(sum(entries)) if self._short else np.isfinite(value).all():
            return entries
        return self._finite(value).tolist()  # type: ignore[no-any-return]

    def packed(self, value: Any) -> packing.array[float] | None:
        if not self._packs or type(value) is not np.ndarray:
            return None
        sound = value.dtype == self._dtype and value.shape == self._shape and np.isfinite(value).all()
        return packing.array(self._dtype.char, value.tobytes()) if sound else None

    def _conformed(self, value: Any) -> NDArray[Any]:
        """An array of the space's shape, whose numbers the space's dtype can hold."""
        wanted = f"{self._dtype.name} numbers in the shape {self._shape}"
        try:
            array = np.asarray(value)
            if array.dtype.kind == "O":
                array = np.array(array.tolist())
        except ValueError:
            raise self._fault(value, wanted) from None
        if array.dtype.kind not in "biuf":
            raise self._fault(value, wanted)
        if array.shape != self._shape:
            raise BenchmarkError(f"{self.name} has the shape {array.shape}, but its space declares {wanted}")
        if not self._tensor and self._dtype.kind == "f":
            return array  # a list keeps the precision that it came with
        with np.errstate(invalid="ignore", over="ignore"):
            cast = array.astype(self._dtype)
        if self._dtype.kind != "f":
            self._refuse(array, cast != array, f"which its space's dtype, {self._dtype.name}, cannot hold")
        return cast if self._tensor else array

    def _finite(self, array: NDArray[Any]) -> NDArray[Any]:
        """An infinity that the space allows becomes the dtype's largest finite value."""
        self._refuse(array, np.isnan(array), "and floats must be finite")
        largest = np.finfo(self._dtype).max
        above, below = np.isposinf(array), np.isneginf(array)
        outside = (above & (self._high < largest)) | (below & (self._low > -largest))
        self._refuse(array, outside, "outside the bounds of its space")
        return np.asarray(np.nan_to_num(array, posinf=largest, neginf=-largest))

    def _refuse(self, array: NDArray[Any], wrong: NDArray[Any], reason: str) -> None:
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            raise BenchmarkError(f"{self.name}{_indices(place)} is {array[place].item()!r}, {reason}")

    def to_gymnasium(self, value: Any) -> NDArray[Any]:
        if type(value) is list and self._limits:  # the usual Action, checked without NumPy's overhead
            low, high = self._limits
            fits = len(value) == len(low) and self._types.issuperset(map(type, value))
            if fits and all(map(le, low, value, strict=False)) and all(map(le, value, high, strict=False)):
                return np.array(value, self._dtype)
        if type(value) is TensorValue:
            if value.shape != self._shape:
                raise self._refusal(f"must have the shape {self._shape}, not {value.shape}")
            value = np.asarray(value).tolist()
        self._check_form(value, ())
        # Floats are rounded to the space's precision first: 0.7 is on a float32 bound of 0.7, not past it.
        with np.errstate(over="ignore"):
            array = np.array(value, self._dtype if self._dtype.kind == "f" else object)
        outside = np.asarray((array < self._low) | (array > self._high))
        if outside.any():
            place = tuple(np.argwhere(outside)[0].tolist())
            given, low, high = np.array(value, object)[place], self._low[place], self._high[place]
            raise self._refusal(f"is {given!r}, outside the bounds {low!s} to {high!s}", place)
        return array.astype(self._dtype)

    def _check_form(self, value: Any, place: tuple[int, ...]) -> None:
        if len(place) == len(self._shape):
            if type(value) not in self._types:
                raise self._wrong(value, self._entry, place)
            return
        length = self._shape[len(place)]
        if type(value) not in (list, tuple) or len(value) != length:
            raise self._wrong(value, f"a list of length {length}", place)
        for index, item in enumerate(value):
            self._check_form(item, (*place, index))


def _indices(place: tuple[int, ...]) -> str:
    return "".join(f"[{index}]" for index in place)


def _bounds(bounds: NDArray[Any]) -> PolicyValue:
    if (bounds.ndim > 1 or bounds.size > _SPELLED_OUT) and len(distinct := np.unique(bounds)) == 1:
        bounds = distinct.reshape(())
    return np.where(np.isfinite(bounds), bounds.astype(object), None).tolist()  # type: ignore[call-overload,no-any-return]


class _Text(Space):
    def __init__(self, space: spaces.Text, name: str) -> None:
        self.name, self._space = name, space
        self.description = {
            "type": "text",
            "min_length": space.min_length,
            "max_length": space.max_length,
            "characters": "".join(sorted(space.character_set)),
        }

    def to_gymnasium(self, value: Any) -> str:
        space = self._space
        if type(value) is not str or not space.min_length <= len(value) <= space.max_length:
            raise self._wrong(value, f"a str of {space.min_length} to {space.max_length} characters")
        if strays := set(value) - space.character_set:
            raise self._refusal(f"holds {min(strays)!r}, which is not one of the space's characters")
        return value


class _Tuple(Space):
    def __init__(self, space: Any, name: str) -> None:
        self.name = name
        self._parts = [wrap_space(part, f"{name}[{place}]") for place, part in enumerate(space.spaces)]
        self.description = {"type": "tuple", "spaces": [part.description for part in self._parts]}

    def to_policy(self, value: Any) -> PolicyValue:
        if not hasattr(value, "__len__") or len(value) != len(self._parts):
            raise self._fault(value, f"a tuple of length {len(self._parts)}")
        return tuple([part.to_policy(item) for part, item in zip(self._parts, value, strict=True)])

    def to_gymnasium(self, value: Any) -> tuple[Any, ...]:
        if type(value) not in (list, tuple) or len(value) != len(self._parts):
            raise self._wrong(value, f"a tuple of length {len(self._parts)}")
        return tuple([part.to_gymnasium(item) for part, item in zip(self._parts, value, strict=True)])


class _Dict(Space):
    def __init__(self, space: spaces.Dict, name: str) -> None:
        self.name = name
        self._parts = [(key, str(key), wrap_space(part, f"{name}[{key!r}]")) for key, part in space.items()]
        self.description = {"type": "dict", "spaces": {key: p.description for _, key, p in self._parts}}

    def to_policy(self, value: Any) -> PolicyValue:
        try:
            return {key: part.to_policy(value[own]) for own, key, part in self._parts}
        except (LookupError, TypeError) as error:
            raise self._fault(value, f"a dict with the keys {list(self.description['spaces'])}") from error

    def to_gymnasium(self, value: Any) -> dict[Any, Any]:
        keys = self.description["spaces"].keys()
        if type(value) is not dict or value.keys() != keys:
            raise self._wrong(value, f"a dict with the keys {list(keys)}")
        return {own: part.to_gymnasium(value[key]) for own, key, part in self._parts}
