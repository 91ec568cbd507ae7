"""Played Episodes wait for `feedback()` in a nameless temporary file, so memory does not grow with them.

An Episode is its observations, each followed by its metrics; then its Actions; then a row for each step.
"""

import math
import os
import struct
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple, overload

from lz4.block import compress, decompress

from .._base.fields import unchecked
from .._base.wire import decode, decode_packed, decode_stream, encoder
from ..authoring.contract import Columns, Step, Transition

# Where the observation starts, its size, the metrics' size, where the Action starts, its size, the reward.
_ROW = struct.Struct("<QIIQId")
_SMALL_BYTES = 2**20
_WORTH_COMPRESSING_BYTES = 4096


class Place(NamedTuple):
    """Where an Episode lies in its spool, and how its last step ended."""

    start: int
    initial_size: int
    actions: int
    rows: int
    steps: int
    terminated: bool
    truncated: bool
    compressed: bool


class EpisodeWriter:
    """Appends one Episode to a spool's file. Observations and Actions come already encoded."""

    def __init__(self, file: BinaryIO, first_observation: bytes) -> None:
        self._write, self._encode = file.write, encoder()
        # Drawn images shrink many times over, in less time than it takes to write them. Noise does not.
        size = len(first_observation)
        self._compressed = size > _WORTH_COMPRESSING_BYTES and len(compress(first_observation)) < size / 2
        self._start = file.tell()
        self._initial_size = file.write(
            compress(first_observation) if self._compressed else first_observation
        )
        self._position = self._start + self._initial_size
        self._actions, self._rows = bytearray(), bytearray()

    def add(self, action: bytes, observation: bytes, reward: float, metrics: object) -> None:
        size = self._write(compress(observation) if self._compressed else observation)
        metrics_size = 0 if metrics is None else self._write(self._encode(metrics))
        self._rows += _ROW.pack(self._position, size, metrics_size, len(self._actions), len(action), reward)
        self._actions += action
        self._position += size + metrics_size

    def finish(self, last: Step | None) -> tuple[Place, float]:
        """Returns the Episode's place and total reward. `last` is None if its Policy failed."""
        rows_start = self._position + self._write(self._actions)
        steps = self._write(self._rows) // _ROW.size
        ending = (last.terminated, last.truncated) if last else (False, False)
        place = Place(
            self._start, self._initial_size, self._position, rows_start, steps, *ending, self._compressed
        )
        return place, math.fsum(_rewards(self._rows))


def _rewards(rows: bytes | bytearray) -> list[float]:
    return [row[-1] for row in _ROW.iter_unpack(rows)]


class Spool:
    def __init__(self) -> None:
        with tempfile.TemporaryFile() as file:
            self.descriptor = os.dup(file.fileno())
        self._close = weakref.finalize(self, os.close, self.descriptor)
        self._content: bytes | None = None

    def seal(self) -> None:
        """Writing is over. A small spool moves into memory: a Benchmark may keep thousands of records."""
        if (size := os.fstat(self.descriptor).st_size) <= _SMALL_BYTES:
            self._content = self.read(0, size)
            self._close()

    def read(self, start: int, size: int) -> bytes:
        if self._content is None:
            return os.pread(self.descriptor, size, start)
        return self._content[start : start + size]


class Transitions(Sequence[Transition], Columns):
    """An Episode's Transitions, each read when it is asked for. It compares and slices like a tuple."""

    def __init__(self, spool: Spool, place: Place) -> None:
        self._spool, self._place = spool, place

    def observation(self, step: int, packed: bool) -> Any:
        if not step:
            return self._observation(self._place.start, self._place.initial_size)
        start, size, *_ = self._row(range(len(self))[step - 1])
        return self._observation(start, size, packed)

    def actions(self) -> list[Any]:
        return list(decode_stream(self.encoded_actions()))

    def _row(self, index: int) -> tuple[Any, ...]:
        return _ROW.unpack(self._spool.read(self._place.rows + index * _ROW.size, _ROW.size))

    def _observation(self, start: int, size: int, packed: bool = False) -> Any:
        data = self._spool.read(start, size)
        return (decode_packed if packed else decode)(decompress(data) if self._place.compressed else data)

    def encoded_actions(self) -> bytes:
        return self._spool.read(self._place.actions, self._place.rows - self._place.actions)

    def rewards(self) -> list[float]:
        return _rewards(self._spool.read(self._place.rows, len(self) * _ROW.size))

    def __len__(self) -> int:
        return self._place.steps

    @overload
    def __getitem__(self, index: int) -> Transition: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Transition, ...]: ...
    def __getitem__(self, index: int | slice) -> Transition | tuple[Transition, ...]:
        chosen = range(len(self))[index]
        return self._read(chosen) if isinstance(chosen, int) else tuple(map(self._read, chosen))

    def __iter__(self) -> Iterator[Transition]:
        return map(self._read, range(len(self)))

    def _read(self, index: int) -> Transition:
        read, place = self._spool.read, self._place
        start, size, metrics_size, action_start, action_size, reward = self._row(index)
        last = index == place.steps - 1
        step = unchecked(
            Step,
            observation=self._observation(start, size),
            reward=reward,
            terminated=last and place.terminated,
            truncated=last and place.truncated,
            metrics=decode(read(start + size, metrics_size)) if metrics_size else None,
        )
        action = decode(read(place.actions + action_start, action_size))
        return unchecked(Transition, action=action, step=step)  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Transitions | tuple):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __add__(self, other: Sequence[Transition]) -> tuple[Transition, ...]:
        return (*self, *other)

    def __radd__(self, other: Sequence[Transition]) -> tuple[Transition, ...]:
        return (*other, *self)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    def __repr__(self) -> str:
        return f"<{len(self)} transitions>"
