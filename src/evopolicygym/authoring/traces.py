"""Episodes as NumPy files, in bounded time and memory whatever the Evaluation's size."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.json_values import to_json
from ..artifacts import ARTIFACT_MAX_BYTES, Artifact
from ..policy import TensorValue
from .contract import EpisodeRecord

type Arrays = dict[str, NDArray[Any]]

# Episodes are traced in order until one of these is reached.
MAX_EPISODES = 256
MAX_STEPS = 2**18
MAX_READ_BYTES = 4 * 2**30

# The observations that are kept, before compression: in all traces together, and in one.
KEPT_BYTES = 64 * 2**20
KEPT_BYTES_EACH = 12 * 2**20
# Beyond that, the first Episodes stay whole if they compress well enough. If the very first is too long, it
# keeps its opening: motion shows there, and a Program can be tried on it.
WHOLE_EPISODES, WHOLE_BYTES_EACH, OPENING_BYTES = 2, 32 * 2**20, 16 * 2**20

_LONG_ROW = 512


def traces(episodes: Sequence[EpisodeRecord], more: Sequence[Arrays] = ()) -> list[Artifact]:
    """`more` has further arrays for each Episode, with a row for each step."""
    chosen = list(_within_limits(episodes))
    files = []
    for position, record in enumerate(chosen):
        room, extra = min(KEPT_BYTES // len(chosen), KEPT_BYTES_EACH), more[position] if more else {}
        opening = _opening_bytes(position, _whole_size(record), room)
        content = _npz(_joined(_parts(record, room, extra, opening))) if opening else b""
        if not content or len(content) > ARTIFACT_MAX_BYTES:
            content = _trace(_parts(record, room, extra))
        files.append(Artifact(trace_name(position), "application/x-npz", content, "bulk"))
    return files


def trace_name(position: int) -> str:
    return f"traces/{position:04}.npz"


def unbroken_observations(trace: Path) -> int:
    """How many it has from the Episode's start, before the first that is left out."""
    with suppress(ValueError, KeyError, TypeError, zipfile.BadZipFile), np.load(trace) as arrays:
        steps = arrays["observation_steps"]
        return int((steps == np.arange(len(steps))).sum())
    return 0


def _opening_bytes(position: int, size: int, room: int) -> int:
    if position >= WHOLE_EPISODES or size <= room:
        return 0
    if size <= WHOLE_BYTES_EACH:
        return size
    return OPENING_BYTES if position == 0 else 0


def _whole_size(record: EpisodeRecord) -> int:
    return _size(record.initial_observation) * (record.steps + 1)


def _within_limits(episodes: Sequence[EpisodeRecord]) -> Iterator[EpisodeRecord]:
    steps = read = 0
    for record in episodes[:MAX_EPISODES]:
        size = _size(record.initial_observation)
        yield record
        steps += record.steps
        read += max(size * (record.steps + 1), size * MAX_READ_BYTES // KEPT_BYTES)  # it keeps one at least
        if steps >= MAX_STEPS or read >= MAX_READ_BYTES:
            return


def _parts(record: EpisodeRecord, room: int, more: Arrays, opening_bytes: int = 0) -> list[Arrays]:
    size = _size(record.initial_observation) or 1
    steps = min(record.steps, MAX_STEPS)
    stride = math.ceil((steps + 1) / max(1, room // size))
    seen: Sequence[int] = range(0, steps + 1, stride)
    if opening_bytes:
        seen = sorted({*range(min(steps + 1, opening_bytes // size)), *seen})
    observations = record.observations(seen, packed=True)
    actions, rewards = record.actions[:steps], record.rewards[:steps]
    return [
        {name: array[:steps] for name, array in more.items()},
        {"rewards": np.array(rewards, float)},
        dict(_columns("actions", actions)),
        dict(_columns("observations", observations), observation_steps=np.array(seen)),
    ]


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: array for part in parts for name, array in part.items()}


def _trace(parts: list[Arrays]) -> bytes:
    # Values that grow as the Episode goes on can pass the limit. The bulkiest part then goes.
    while len(content := _npz(_joined(parts))) > ARTIFACT_MAX_BYTES:
        parts = sorted(parts, key=lambda part: sum(array.nbytes for array in part.values()))[:-1]
    return content


def _size(value: object) -> int:
    """About how many bytes `value` takes in a trace."""
    match value:
        case TensorValue(data=data) | (bytes() as data):
            return len(data)
        case str():
            return 4 * len(value)
        case dict():
            return sum(map(_size, value.values()))
        case [float(), *_] if set(map(type, value)) == {float}:
            return 8 * len(value)
        case list() | tuple():
            return sum(map(_size, value))
    return 8


def _columns(name: str, values: list[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """One array for each leaf, with a row for each value."""
    kinds = set(map(type, values))
    if kinds == {dict} and all(value.keys() == values[0].keys() for value in values):
        for key in values[0]:
            yield from _columns(f"{name}.{key}", [value[key] for value in values])
    elif kinds == {tuple} and len(set(map(len, values))) == 1:
        for place, column in enumerate(zip(*values, strict=True)):
            yield from _columns(f"{name}.{place}", list(column))
    else:
        yield name, _stack(values, kinds)


def _stack(values: list[Any], kinds: set[type]) -> NDArray[Any]:
    """Numbers or text as they are. What makes no regular array becomes JSON text."""
    if kinds == {TensorValue} and len({(value.dtype, value.shape) for value in values}) == 1:
        data = b"".join(value.data for value in values)
        return np.frombuffer(data, values[0].dtype).reshape(len(values), *values[0].shape)
    try:
        array = np.array(values)
        if array.dtype == float and array.size > _LONG_ROW * len(array):
            with np.errstate(over="ignore"):
                single = array.astype(np.float32)
            return single if (single == array).all() else array  # half the size, without slow compression
        if array.dtype.kind in "biuf" or kinds == {str}:
            return array
    except ValueError:
        pass
    return np.array([json.dumps(to_json(value)) for value in values])


def _npz(arrays: Arrays) -> bytes:
    """What `numpy.savez_compressed` writes, at a quicker level of compression."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, array)
            content = member.getvalue()
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content, _method(content), 1)
    return buffer.getvalue()


def _method(content: bytes) -> int:
    """Full-precision floats barely shrink, and trying takes as long as playing the Episode."""
    sample = content[(middle := len(content) // 2) : middle + 4096]
    shrinks = len(zlib.compress(sample, 1)) < 0.8 * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
