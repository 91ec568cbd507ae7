"""Spaces as vectors: the features that a Policy reads, and the outputs that it turns into an Action."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_ARRAYS = ("box", "multi_discrete", "multi_binary")
_MOST_FEATURES = 512  # of one part of an observation; a larger array is sampled on a grid
_MOST_OUTPUTS = 64  # of one part of an Action; a larger array with even bounds repeats its rows
_NO_BOUND = 10  # how far an Action goes where its space has no bound


@dataclass(frozen=True)
class _Part:
    """A leaf of the observation: one feature for each of its `values`, or for each entry on its grid."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...] = ()
    values: range | None = None
    low: Any = None
    high: Any = None
    tensor: bool = False

    @property
    def strides(self) -> list[int]:
        strides = [1] * len(self.shape)
        while (
            math.prod(kept := [-(-n // s) for n, s in zip(self.shape, strides, strict=True)]) > _MOST_FEATURES
        ):
            strides[kept.index(max(kept))] *= 2
        return strides

    def features(self, rows: Array) -> Array:
        if self.values:
            return np.equal(rows[:, None], self.values)
        grid = rows[:, *(slice(None, None, stride) for stride in self.strides)]
        return grid.reshape(len(rows), -1)

    def bounds(self) -> Array:
        """The lowest and the highest features, as two rows, with NaN for no bound."""
        if self.values:
            return np.outer([-1, 1], np.ones(len(self.values)))
        return self.features(np.array([np.full(self.shape, b, float) for b in (self.low, self.high)]))

    @property
    def source(self) -> str:
        value = "observation" + "".join(f"[{key!r}]" for key in self.path)
        if self.values:
            return f"*({value} == value for value in {self.values})"
        if self.tensor:
            grid = ", ".join(f"::{stride}" for stride in self.strides)
            return f"*numpy.asarray({value})[{grid}].ravel().tolist()"
        return f"*{value}" if self.shape else value


def _parts(space: Any, path: tuple[str | int, ...] = ()) -> Iterator[_Part]:
    """Text, and what is described in another format, is left out."""
    match space:
        case {"type": "discrete", "n": int(n)}:
            values = range(start := space.get("start", 0), start + n)
            yield (
                _Part(path, values=values) if n <= _MOST_FEATURES else _Part(path, low=start, high=start + n)
            )
        case {"type": kind, "shape": list(shape)} if kind in _ARRAYS and math.prod(shape):
            tensor = len(shape) > 1 or math.prod(shape) > _MOST_FEATURES or space.get("encoding") == "tensor"
            yield _Part(path, tuple(shape), None, space.get("low"), space.get("high"), tensor)
        case {"type": "tuple" | "dict", "spaces": list() | dict() as parts}:
            for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
                yield from _parts(part, (*path, key))


class Observations:
    def __init__(self, space: Any) -> None:
        self._parts = list(_parts(space))
        self.bounds = np.hstack([np.zeros((2, 0)), *(part.bounds() for part in self._parts)])
        self.size = self.bounds.shape[1]
        self.source = f"[{', '.join(part.source for part in self._parts)}]"
        self.needs_numpy = any(part.tensor for part in self._parts)

    def features(self, trace: Mapping[str, Array]) -> Array:
        """What `source` gives for each observation of a trace."""
        columns = [part.features(trace[_column("observations", part.path)]) for part in self._parts]
        return np.hstack([np.zeros((len(trace["observation_steps"]), 0)), *columns]).astype(np.float32)


class Actions:
    """`source` is an expression that makes a legal Action of any `outputs`, with `source.py`'s helpers."""

    def __init__(self, space: Any) -> None:
        self.size = 0
        self.reals: list[int] = []
        """The outputs that set a float."""
        self._choices: list[slice] = []
        self._wholes: dict[int, int] = {}
        self._ranges: list[tuple[float, float]] = []
        self._columns: list[str] = []
        self.source = self._value(space, (), "    ")
        self.legal: str | None = space.get("legal")
        """The key of the observation that lists the Actions which are valid now."""

    def _value(self, space: Any, path: tuple[str | int, ...], indent: str) -> str:
        deeper = indent + "    "
        self._columns += [] if "spaces" in space else [_column("actions", path)]
        match space:
            case {"type": "discrete", "n": int(n)}:
                return self._discrete(space.get("start", 0), n)
            case {"type": kind, "shape": list(shape), "low": low, "high": high} if kind in _ARRAYS:
                real = kind == "box" and space.get("dtype", "float64").startswith("float")
                return self._array(shape, low, high, real, indent)
            case {"type": "text", "min_length": least, "max_length": most, "characters": str(characters)}:
                places = self._array([max(least, min(most, 8))], 0, len(characters) - 1, False, indent)
                return f'"".join({characters!r}[place] for place in {places})'
            case {"type": "tuple", "spaces": list(parts)}:
                return _block("()", [self._value(p, (*path, n), deeper) for n, p in enumerate(parts)], indent)
            case {"type": "dict", "spaces": dict(parts)}:
                items = [f"{key!r}: {self._value(p, (*path, key), deeper)}" for key, p in parts.items()]
                return _block("{}", items, indent)
        raise ValueError(space)

    def _discrete(self, start: int, n: int) -> str:
        if not 2 < n <= _MOST_OUTPUTS:
            return self._number(start, start + n - 1, real=False)
        self._choices.append(slice(self.size, self.size + n))
        self.size += n
        return f"{start} + " * bool(start) + f"strongest(outputs[{self.size - n}:{self.size}])"

    def _array(self, shape: list[int], low: Any, high: Any, real: bool, indent: str) -> str:
        if not shape:
            return self._number(low, high, real)
        if math.prod(shape) > _MOST_OUTPUTS and not isinstance(low, list) and not isinstance(high, list):
            return f"[{self._array(shape[1:], low, high, real, indent)}] * {shape[0]}"
        lows, highs = (bound if isinstance(bound, list) else [bound] * shape[0] for bound in (low, high))
        rows = [
            self._array(shape[1:], *pair, real, indent + "    ") for pair in zip(lows, highs, strict=True)
        ]
        return _block("[]", rows, indent)

    def _number(self, low: Any, high: Any, real: bool) -> str:
        if low is None or low < -1e30:
            low = min(0, high or 0) - _NO_BOUND
        if high is None or high > 1e30:
            high = max(0, low) + _NO_BOUND
        place, self.size = self.size, self.size + 1
        if real:
            self.reals.append(place)
            self._ranges.append((low, high))
            return f"real(outputs[{place}], {float(low)}, {float(high)})"
        self._wholes[place] = min(int(high) - int(low) + 1, 1000)
        return f"whole(outputs[{place}], {int(low)}, {int(high)})"

    def effect(self, outputs: Array, gain: Array) -> Array:
        """The Actions that `outputs` (last axis) stand for, on a scale of -1 to 1."""
        effect = np.tanh(outputs)
        effect[..., self.reals] *= gain
        for place, n in self._wholes.items():
            effect[..., place] = np.minimum(n - 1, (effect[..., place] + 1) * n // 2) * 2 / max(1, n - 1) - 1
        for group in self._choices:
            strengths = outputs[..., group]
            effect[..., group] = strengths.argmax(-1)[..., None] == np.arange(strengths.shape[-1])
        return effect

    def taken(self, trace: Mapping[str, Array]) -> Array:
        """A trace's Actions on a scale of -1 to 1, if they are all floats; else no column."""
        steps = len(trace["rewards"])
        if not steps or not 0 < self.size == len(self.reals):
            return np.zeros((steps, 0), np.float32)
        values = np.hstack([trace[name].reshape(steps, -1) for name in self._columns])[:, : self.size]
        low, high = np.transpose(self._ranges)
        return np.asarray((2 * values - low - high) / np.maximum(high - low, 1e-30), np.float32)


def _column(name: str, path: tuple[str | int, ...]) -> str:
    return ".".join([name, *map(str, path)])


def _block(brackets: str, items: list[str], indent: str) -> str:
    return brackets[0] + "".join(f"\n{indent}    {item}," for item in items) + f"\n{indent}{brackets[1]}"
