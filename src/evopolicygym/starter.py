"""The Program that a Run starts from: uniformly random legal Actions, with the spaces explained."""

import textwrap
from collections.abc import Iterator
from typing import Any

from .authoring import BenchmarkSpec
from .errors import BenchmarkError
from .program import Program
from .spaces.sampling import ARRAYS, sample_source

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


def starter_program(spec: BenchmarkSpec) -> Program:
    match spec.action_space:
        case {"type": "discrete", "legal": str(key)}:
            action: str | None = f"rng.choice(observation[{key!r}])"
        case space:
            action = sample_source(space)
    if action is None:
        raise BenchmarkError(
            f"cannot play {spec.id} at random: its Action space, {spec.action_space!r:.120}, is not in the "
            "format of docs/gymnasium.md. Write a policy.py, and give its directory as the Program."
        )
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


def _explain(name: str, space: Any) -> Iterator[str]:
    match space:
        case {"type": "discrete", "n": int(n)}:
            start = space.get("start", 0)
            yield f"{name}: an int from {start} to {start + n - 1}."
        case {"type": kind, "shape": list(shape), "low": low, "high": high} if kind in ARRAYS:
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
