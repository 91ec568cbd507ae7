"""The numbers of `info` that the operator keeps. They go to Feedback, and never to the Policy."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..authoring import EpisodeRecord
from ..errors import BenchmarkError, ConfigError

ABOUT = (
    "For each of info_keys, a trace has an array 'info.KEY' with a number for each step (NaN for none), and "
    "Feedback's content has each Episode's sum and last value under 'info'. The Policy does not get them."
)


def named_keys(given: object) -> list[str]:
    keys = [key.strip() for key in given.split(",")] if isinstance(given, str) else given
    if not isinstance(keys, list | tuple) or not all(key and isinstance(key, str) for key in keys):
        raise ConfigError(f"info_keys must be a list of keys of info, not {given!r:.60}")
    return list(dict.fromkeys(keys))


def kept(info: Mapping[str, Any], keys: Sequence[str]) -> dict[str, float]:
    numbers = {}
    for key in keys:
        if (value := info.get(key)) is None:
            continue
        if (array := np.asarray(value)).size != 1 or array.dtype.kind not in "biuf":
            raise BenchmarkError(f"info[{key!r}] is {value!r:.60}, and info_keys keeps only single numbers")
        if math.isfinite(number := float(array.item())):
            numbers[key] = number
    return numbers


def gathered(
    episodes: Sequence[EpisodeRecord], keys: Sequence[str]
) -> tuple[list[dict[str, NDArray[Any]]], dict[str, Any]]:
    """The arrays of each Episode's trace, and Feedback's content."""
    arrays = []
    figures: dict[str, Any] = {key: {"sum": [], "last": []} for key in keys}
    for record in episodes:
        steps: list[Any] = [transition.step.metrics for transition in record.transitions]
        arrays.append(
            {f"info.{key}": np.array([s["info"].get(key, math.nan) for s in steps]) for key in keys}
        )
        for key in keys:
            seen = [step["info"][key] for step in steps if key in step["info"]]
            figures[key]["sum"].append(math.fsum(seen) if seen else None)
            figures[key]["last"].append(seen[-1] if seen else None)
    return arrays, {"info": figures}
