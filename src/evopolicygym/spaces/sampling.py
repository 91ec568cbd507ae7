"""Uniformly random values of a described space, as Python source: the starter Program shows it."""

from typing import Any

ARRAYS = ("box", "multi_discrete", "multi_binary")


def sample_source(space: object) -> str | None:
    """An expression that draws from `space` with `rng`; None if the space is in another format."""
    try:
        return _sample(space, 2)
    except KeyError, TypeError, ValueError, AttributeError:
        return None


def _sample(space: Any, depth: int) -> str:
    """`depth` is the indentation of the line on which the expression starts."""
    kind = space["type"]
    if kind == "discrete":
        start = space.get("start", 0)
        return _draw(start, start + space["n"] - 1, "int")
    if kind in ARRAYS:
        dtype = space.get("dtype", "float64" if kind == "box" else "int64")
        return _array(space["shape"], space["low"], space["high"], dtype, depth)
    if kind == "text":
        length = _draw(space["min_length"], space["max_length"], "int")
        return f'"".join(rng.choices({str(space["characters"])!r}, k={length}))'
    if kind == "tuple":
        return _block("()", [_sample(part, depth + 1) for part in space["spaces"]], depth)
    if kind == "dict":
        return _block("{}", [f"{k!r}: {_sample(v, depth + 1)}" for k, v in space["spaces"].items()], depth)
    raise ValueError(f"unknown type {kind!r}")


def _array(shape: list[int], low: Any, high: Any, dtype: str, depth: int) -> str:
    if not shape:
        return _draw(low, high, dtype)
    lows, highs = (bound if isinstance(bound, list) else [bound] * shape[0] for bound in (low, high))
    rows = [_array(shape[1:], *bounds, dtype, depth + 1) for bounds in zip(lows, highs, strict=True)]
    if len(rows) > 1 and len(set(rows)) == 1:
        return f"[{rows[0]} for _ in range({len(rows)})]"
    return _block("[]", rows, depth)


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


def _block(brackets: str, items: list[str], depth: int) -> str:
    inner = "".join(f"{'    ' * (depth + 1)}{item},\n" for item in items)
    return f"{brackets[0]}\n{inner}{'    ' * depth}{brackets[1]}"
