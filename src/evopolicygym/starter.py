"""The Program that a Run starts from: uniformly random legal Actions, with the spaces explained."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from .authoring import BenchmarkSpec
from .errors import BenchmarkError
from .program import Program

_SOURCE = '''\
{header}

import random


class Policy:
    def __init__(self, context):
        self.random = random.Random(context.policy_seed)

    def act(self, observation):
        # Return plain Python values; convert NumPy's with .tolist() or .item().
        rng = self.random
        return {action}


def make_policy(context):
    """Called once for each Episode. What the Policy keeps on `self` lasts until that Episode ends."""
    return Policy(context)
'''
_ARRAYS = ("box", "multi_discrete", "multi_binary")


def starter_program(spec: BenchmarkSpec) -> Program:
    try:
        action = _sample(spec.action_space, 2)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BenchmarkError(
            f"cannot play {spec.id} at random: its Action space, {spec.action_space!r:.120}, is not in the "
            "format of docs/gymnasium.md. Write a policy.py, and give its directory as the Program."
        ) from error
    lines = [
        f"A Policy for {spec.id} that plays uniformly random legal Actions.",
        f"An Episode has at most {spec.max_episode_steps} steps.",
        "",
        *_explain("Observation", spec.observation_space),
        *_explain("Action", spec.action_space),
        "",
        "An Action outside its space fails the Episode; it is never clipped.",
    ]
    # A Benchmark's text stays in the comment, whatever characters it holds.
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    wrapped = (
        textwrap.fill(line, 100, initial_indent="# ", subsequent_indent="#     ") for line in printable
    )
    header = "\n".join(line or "#" for line in wrapped)
    return Program({"policy.py": _SOURCE.format(header=header, action=action).encode()})


def _sample(space: Any, depth: int) -> str:
    """An expression that draws from `space` with `rng`, laid out for `depth` levels of indentation."""
    kind = space["type"]
    if kind == "discrete":
        start = space.get("start", 0)
        return _draw(start, start + space["n"] - 1, "int")
    if kind in _ARRAYS:
        return _array(space["shape"], space["low"], space["high"], space.get("dtype", "float64"), depth)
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
    if low is None or high is None or math.isinf(high - low):
        low = min(-1, high - 2) if low is None and high is not None else low
        low = -1 if low is None or low < -1e300 else low
        high = max(1, low + 2) if high is None or high > 1e300 else high
    if dtype.startswith("float"):
        return f"rng.uniform({float(low)!r}, {float(high)!r})"
    return f"rng.randint({int(low)}, {int(high)})"


def _block(brackets: str, items: list[str], depth: int) -> str:
    inner = "".join(f"{'    ' * (depth + 1)}{item},\n" for item in items)
    return f"{brackets[0]}\n{inner}{'    ' * depth}{brackets[1]}"


def _explain(name: str, space: Any) -> Iterator[str]:
    match space:
        case {"type": "discrete", "n": int(n)}:
            start = space.get("start", 0)
            yield f"{name}: an int from {start} to {start + n - 1}."
        case {"type": kind, "shape": list(shape), "low": low, "high": high} if kind in _ARRAYS:
            dtype = space.get("dtype", "float64")
            form = f"a list of {shape[0]} {dtype}" if len(shape) == 1 else f"one {dtype}"
            if len(shape) > 1 or space.get("encoding") == "tensor":
                form = f"a {dtype} tensor of shape {tuple(shape)}, which numpy.asarray() reads"
            yield f"{name}: {form}, from {_bound(low, '-inf')} to {_bound(high, 'inf')}."
        case {"type": "text"}:
            yield f"{name}: a str."
        case {"type": "tuple" | "dict" as kind, "spaces": list() | dict() as parts}:
            yield f"{name}: a {kind}."
            for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
                yield from _explain(f"{name}[{key!r}]", part)
        case _:
            yield f"{name}: {space!r:.400}"


def _bound(bound: Any, missing: str) -> str:
    if not isinstance(bound, list):
        return missing if bound is None else f"{bound:.6g}" if isinstance(bound, float) else str(bound)
    parts = [_bound(part, missing) for part in bound]
    return parts[0] if len(set(parts)) == 1 else f"[{', '.join(parts[:32])}{', ...' * (len(parts) > 32)}]"
