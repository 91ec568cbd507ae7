"""Spaces as vectors: the features that a Policy reads, and the outputs that it turns into an Action."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import spaces

type Array = NDArray[Any]

_MOST_FEATURES = 512  # of one part of an observation; a larger array is sampled on a grid
_MOST_OUTPUTS = 64  # of one part of an Action; a larger array with even bounds repeats its rows
_NO_BOUND = 10  # how far an Action goes where its space has no bound


class _Part:
    """A leaf of the observation: one feature for each of its `values`, or for each entry on its grid."""

    def __init__(self, path: spaces.Place, leaf: spaces.Array) -> None:
        self.path, self.leaf, self.strides = path, leaf, [1] * len(leaf.shape)
        few = isinstance(leaf, spaces.Discrete) and leaf.n <= _MOST_FEATURES
        self.values = range(int(leaf.low), int(leaf.high) + 1) if few else None
        self.tensor = leaf.tensor or math.prod(leaf.shape) > _MOST_FEATURES
        kept = list(leaf.shape)
        while math.prod(kept) > _MOST_FEATURES:
            axis = kept.index(max(kept))
            self.strides[axis] *= 2
            kept[axis] = math.ceil(leaf.shape[axis] / self.strides[axis])

    def features(self, rows: Array) -> Array:
        if self.values:
            return np.equal(rows[:, None], self.values)
        grid = rows[:, *(slice(None, None, stride) for stride in self.strides)]
        return grid.reshape(len(rows), -1)

    def bounds(self) -> Array:
        """The lowest and the highest features, as two rows, with NaN for no bound."""
        if self.values:
            return np.outer([-1, 1], np.ones(len(self.values)))
        leaf = self.leaf
        return self.features(np.array([np.full(leaf.shape, b, float) for b in (leaf.low, leaf.high)]))

    @property
    def source(self) -> str:
        value = "observation" + "".join(f"[{key!r}]" for key in self.path)
        if self.values:
            return f"*({value} == value for value in {self.values})"
        if self.tensor:
            grid = ", ".join(f"::{stride}" for stride in self.strides)
            return f"*numpy.asarray({value})[{grid}].ravel().tolist()"
        return f"*{value}" if self.leaf.shape else value


class Observations:
    def __init__(self, space: Any) -> None:
        leaves = spaces.parse(space).leaves()  # text, and what is described in another format, is left out
        arrays = [(path, leaf) for path, leaf in leaves if isinstance(leaf, spaces.Array)]
        self._parts = [_Part(path, leaf) for path, leaf in arrays if math.prod(leaf.shape)]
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
        parsed = spaces.parse(space)
        self._columns = [_column("actions", path) for path, _ in parsed.leaves()]
        self.source = parsed.source(self._leaf, "    ")
        self.legal = parsed.legal

    def _leaf(self, leaf: spaces.Space, indent: str) -> str:
        match leaf:
            case spaces.Discrete(n=int(n)):
                return self._discrete(leaf.low, n)
            case spaces.Array(description={"low": _, "high": _}):
                return self._array(leaf, indent)
            case spaces.Text(description={"min_length": least, "max_length": most, "characters": str(text)}):
                places = {"type": "multi_discrete", "shape": [max(least, min(most, 8))], "low": 0}
                source = self._array(spaces.Array(places | {"high": len(text) - 1}), indent)
                return f'"".join({text!r}[place] for place in {source})'
        raise ValueError(leaf.description)

    def _discrete(self, start: int, n: int) -> str:
        if not 2 < n <= _MOST_OUTPUTS:
            return self._number(start, start + n - 1, real=False)
        self._choices.append(slice(self.size, self.size + n))
        self.size += n
        choice = f"strongest(outputs[{self.size - n}:{self.size}])"
        return f"{start} + {choice}" if start else choice

    def _array(self, space: spaces.Array, indent: str) -> str:
        if not space.shape:
            return self._number(space.low, space.high, space.dtype.startswith("float"))
        even = not isinstance(space.low, list) and not isinstance(space.high, list)
        if even and math.prod(space.shape) > _MOST_OUTPUTS:
            return f"[{self._array(space.rows()[0], indent)}] * {space.shape[0]}"
        return spaces.block("[]", [self._array(row, indent + "    ") for row in space.rows()], indent)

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


def _column(name: str, path: spaces.Place) -> str:
    return ".".join([name, *map(str, path)])
