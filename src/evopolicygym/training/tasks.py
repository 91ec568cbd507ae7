"""World tasks as the rows of a data set."""

import hashlib
from collections.abc import Sequence
from itertools import cycle
from typing import Any, Literal

from ..catalog import expand_suites, suites
from ..errors import ConfigError

_SPLITS = ("train", "test")


def world_tasks(
    split: Literal["train", "test"],
    count: int,
    *,
    worlds: str | Sequence[str] = "worlds",
    level: int = 2,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Rows for `Rollout.reset`, which take the Worlds in turn. A longer list begins with the shorter one.

    Training tasks have even numbers and test tasks odd ones, so the two never meet, whatever their seeds.
    """
    if split not in _SPLITS:
        raise ConfigError(f"split is train or test, not {split!r}")
    if type(count) is not int or count < 0:
        raise ConfigError(f"count is a number of tasks, not {count!r}")
    if not (known := suites().get("worlds")):
        raise ConfigError(
            "no Worlds are installed. In a clone of evopolicygym, run: pip install ./benchmarks"
        )
    names = expand_suites([worlds] if isinstance(worlds, str) else worlds)
    if not names or not set(names) <= set(known):
        raise ConfigError(f"worlds takes some of {', '.join(known)}; not {worlds!r}")
    return [
        {
            "prompt": [{"role": "user", "content": ""}],  # TRL appends what `reset` returns
            "benchmark": name,
            "options": {"task": 2 * _drawn("task", seed, split, row) + _SPLITS.index(split), "level": level},
            "seed": _drawn("episodes", seed, split, row),
        }
        for row, name in zip(range(count), cycle(names))
    ]


def _drawn(*key: object) -> int:
    """62 bits, so that twice as much still fits a column of signed integers."""
    return int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8]) >> 2
