"""Each kind of space: how its values are checked, drawn and explained.

Stored Experiments hold the starter Program's digest, so what `sample` and `explain` write is fixed.
"""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from numbers import Real
from typing import Any

from ..policy import TensorValue

type Place = tuple[str | int, ...]  # the keys that lead to a leaf

_ARRAYS = ("box", "multi_discrete", "multi_binary")
_NEEDED = {
    "discrete": {"n"},
    **{kind: {"shape", "low", "high"} for kind in _ARRAYS},
    "text": {"min_length", "max_length", "characters"},
    **{kind: {"spaces"} for kind in ("tuple", "dict")},
}
_KEYS = {"type", "start", "legal", "dtype", "encoding"}.union(*_NEEDED.values())


def parse(description: Any) -> Space:
    match description:
        case {"type": "discrete", "n": int() | float()} if isinstance(description.get("start", 0), Real):
            return Discrete(description)
        case {"type": kind, "shape": [*_]} if kind in _ARRAYS:
            return Array(description)
        case {"type": "text"}:
            return Text(description)
        case {"type": "tuple", "spaces": [*_]} | {"type": "dict", "spaces": dict()}:
            return Container(description)
    return Space(description)


def sample_source(description: object) -> str | None:
    """An expression that draws a uniformly random value with `rng`; None if the space does not say how."""
    try:
        return parse(description).source(lambda leaf, indent: leaf.sample(indent), " " * 8)
    except KeyError, TypeError, ValueError, AttributeError:
        return None


def near_miss(description: Any, name: str, *, sampled: bool) -> str:
    """What is amiss; "" if it is in the format, or in quite another. Only one `sampled` needs all keys."""
    if isinstance(space := parse(description), Container):
        parts = space.parts.items()
        problems = (near_miss(part.description, f"{name}[{key!r}]", sampled=sampled) for key, part in parts)
        return next(filter(None, problems), "")
    if not isinstance(description, dict) or not isinstance(written := description.get("type"), str):
        return ""
    if not (close := get_close_matches(written.lower(), _NEEDED, n=1, cutoff=0.8)):
        return ""
    needed, familiar = _NEEDED[kind := close[0]], description.keys() <= _KEYS
    if written != kind:
        meant = familiar or needed <= description.keys()
        return f'{name} has the type {written!r}; write "{kind}"' if meant else ""
    if sampled and familiar and needed & description.keys() and not sample_source(description):
        return f"{name} is {description!r:.120}, but a {kind} space needs valid {', '.join(sorted(needed))}"
    return ""


class Space:
    """This base class serves a description in another format, of which nothing is known."""

    def __init__(self, description: Any) -> None:
        self.description = description

    @property
    def legal(self) -> str | None:
        """The key of the observation that lists the Actions which are valid now."""
        match self.description:
            case {"type": "discrete", "legal": str(key)}:
                return key
        return None

    def leaves(self, place: Place = ()) -> Iterator[tuple[Place, Space]]:
        yield place, self

    def source(self, write: Callable[[Space, str], str], indent: str) -> str:
        """An expression for a value, on a line with that `indent`. `write` gives that of each leaf."""
        return write(self, indent)

    def sample(self, indent: str) -> str:
        raise ValueError("the space is in another format")

    def explain(self, name: str) -> list[str]:
        return [f"{name}: {self.description!r:.400}"]

    def mismatch(self, value: Any, name: str) -> str:
        """How the types and shapes of an observation differ from the space's, or "". Bounds do not count."""
        return ""


class Array(Space):
    def __init__(self, description: Any) -> None:
        self.description, self.shape = description, tuple(description["shape"])
        self.low, self.high = description.get("low"), description.get("high")
        self.dtype = description.get("dtype", "float64" if description["type"] == "box" else "int64")
        self.tensor = len(self.shape) > 1 or description.get("encoding") == "tensor"

    def rows(self) -> list[Array]:
        """The spaces along the first axis."""
        lows, highs = (b if isinstance(b, list) else [b] * self.shape[0] for b in (self.low, self.high))
        row = self.description | {"shape": self.shape[1:]}
        return [Array(row | {"low": low, "high": high}) for low, high in zip(lows, highs, strict=True)]

    def sample(self, indent: str) -> str:
        if not self.description.keys() >= {"low", "high"}:
            return super().sample(indent)
        if not self.shape:
            return _draw(self.low, self.high, self.dtype)
        rows = [row.sample(indent + "    ") for row in self.rows()]
        if len(rows) > 1 and len(set(rows)) == 1:
            return f"[{rows[0]} for _ in range({len(rows)})]"
        return block("[]", rows, indent)

    def explain(self, name: str) -> list[str]:
        if not self.description.keys() >= {"low", "high"} or isinstance(self.description["shape"], tuple):
            return super().explain(name)
        dtype = self.description.get("dtype", "float64")
        form = f"a list of {self.shape[0]} {dtype}" if self.shape else f"one {dtype}"
        if self.tensor:
            form = f"a {dtype} tensor of shape {self.shape}, which numpy.asarray() reads"
        return [f"{name}: {form}, from {_bound(self.low, '-inf')} to {_bound(self.high, 'inf')}."]

    def mismatch(self, value: Any, name: str) -> str:
        fixed = all(type(length) is int and length >= 0 for length in self.shape)  # else another format
        if not fixed or _has_shape(value, self.shape):
            return ""
        return _unlike(name, value, f"numbers in the shape {list(self.shape)}")


class Discrete(Array):
    """One whole number."""

    shape, dtype, tensor = (), "int64", False

    def __init__(self, description: Any) -> None:
        self.description, self.n, self.low = description, description["n"], description.get("start", 0)
        self.high = self.low + self.n - 1

    def sample(self, indent: str) -> str:
        return _draw(self.low, self.high, self.dtype)

    def explain(self, name: str) -> list[str]:
        if isinstance(self.n, float):
            return Space.explain(self, name)
        return [f"{name}: an int from {self.low} to {self.high}."]

    def mismatch(self, value: Any, name: str) -> str:
        return "" if isinstance(value, int) else _unlike(name, value, "an int")


class Text(Space):
    def sample(self, indent: str) -> str:
        length = _draw(self.description["min_length"], self.description["max_length"], "int")
        return f'"".join(rng.choices({str(self.description["characters"])!r}, k={length}))'

    def explain(self, name: str) -> list[str]:
        return [f"{name}: a str."]

    def mismatch(self, value: Any, name: str) -> str:
        foreign = self.description.keys() - _KEYS
        return "" if foreign or isinstance(value, str) else _unlike(name, value, "a str")


class Container(Space):
    """A tuple, whose keys are its positions, or a dict."""

    def __init__(self, description: Any) -> None:
        self.description, self.named = description, description["type"] == "dict"
        parts = description["spaces"].items() if self.named else enumerate(description["spaces"])
        self.parts = {key: parse(part) for key, part in parts}

    def leaves(self, place: Place = ()) -> Iterator[tuple[Place, Space]]:
        for key, part in self.parts.items():
            yield from part.leaves((*place, key))

    def source(self, write: Callable[[Space, str], str], indent: str) -> str:
        items = {key: part.source(write, indent + "    ") for key, part in self.parts.items()}
        if self.named:
            return block("{}", [f"{key!r}: {item}" for key, item in items.items()], indent)
        return block("()", list(items.values()), indent)

    def explain(self, name: str) -> list[str]:
        if isinstance(self.description["spaces"], tuple):
            return super().explain(name)
        inner = [line for key, part in self.parts.items() for line in part.explain(f"{name}[{key!r}]")]
        return [f"{name}: a {self.description['type']}.", *inner]

    def mismatch(self, value: Any, name: str) -> str:
        if self.named and not (isinstance(value, dict) and value.keys() == self.parts.keys()):
            return _unlike(name, value, f"a dict with the keys {list(self.parts)}")
        if not self.named and not (isinstance(value, list | tuple) and len(value) == len(self.parts)):
            return _unlike(name, value, f"a tuple of length {len(self.parts)}")
        problems = (part.mismatch(value[key], f"{name}[{key!r}]") for key, part in self.parts.items())
        return next(filter(None, problems), "")


def block(brackets: str, items: list[str], indent: str) -> str:
    return brackets[0] + "".join(f"\n{indent}    {item}," for item in items) + f"\n{indent}{brackets[1]}"


def _draw(low: Any, high: Any, dtype: str) -> str:
    """Where a bound is missing there is no uniform draw, so a range of width 2 stands in."""
    low, high = (None if bound is None or abs(bound) > 1e30 else bound for bound in (low, high))
    if low is None:
        low = -1 if high is None else high - 2
    if high is None:
        high = low + 2
    if dtype.startswith("float"):
        return f"rng.uniform({float(low)!r}, {float(high)!r})"
    return f"rng.randint({int(low)}, {int(high)})"


def _bound(bound: Any, missing: str) -> str:
    if bound is None:
        return missing
    if not isinstance(bound, list):
        return f"{bound:.6g}" if isinstance(bound, float) else str(bound)
    parts = [_bound(part, missing) for part in bound]
    shown = [*parts[:32], "..."] if len(parts) > 32 else parts
    return parts[0] if len(set(parts)) == 1 else f"[{', '.join(shown)}]"


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if isinstance(value, TensorValue):
        return value.shape == shape
    if not shape:
        return isinstance(value, int | float)
    fits = isinstance(value, list | tuple) and len(value) == shape[0]
    return fits and all(_has_shape(item, shape[1:]) for item in value)


def _unlike(name: str, value: Any, wanted: str) -> str:
    seen = f"a tensor of shape {list(value.shape)}" if isinstance(value, TensorValue) else f"{value!r:.80}"
    return f"{name} is {seen}, but observation_space declares {wanted}"
