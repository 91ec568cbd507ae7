"""Random play and the expert are played once for all Runs that share their held-out Episodes."""

import fcntl
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec

from .._base.files import replace_file
from ..results import EpisodeSummary

_MOST_IN_MEMORY = 64


class Reference(msgspec.Struct, frozen=True):
    """An Evaluation, with the content that each record stores for itself."""

    score: float
    episodes: tuple[EpisodeSummary, ...]
    content: bytes
    trajectories: bytes


type Refresh = Callable[[Reference | None], Reference]
"""Takes what is known, and returns it if it still holds; otherwise plays."""


class SharedReferences(Protocol):
    def get(self, key: str, refresh: Refresh) -> Reference:
        """Others that ask for the same `key` meanwhile wait, and then find the result."""


@dataclass(frozen=True)
class InFolder:
    """For the Runs of an Experiment, which have a process each."""

    folder: Path

    def get(self, key: str, refresh: Refresh) -> Reference:
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / key
        with file.with_suffix(".lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                known = msgspec.msgpack.decode(file.read_bytes(), type=Reference)
            except FileNotFoundError, msgspec.DecodeError:
                known = None
            if (reference := refresh(known)) is not known:
                replace_file(file, msgspec.msgpack.encode(reference))
            return reference


@dataclass
class _Slot:
    benchmark: object  # held, so that no other takes its id
    lock: threading.Lock = field(default_factory=threading.Lock)
    reference: Reference | None = None


_slots: OrderedDict[tuple[int, str], _Slot] = OrderedDict()
_slots_lock = threading.Lock()


@dataclass(frozen=True)
class InMemory:
    """For the Runs of one process. They must have the very same Benchmark, as equal specs prove little."""

    benchmark: object

    def get(self, key: str, refresh: Refresh) -> Reference:
        with _slots_lock:
            slot = _slots.setdefault((id(self.benchmark), key), _Slot(self.benchmark))
            _slots.move_to_end((id(self.benchmark), key))
            if len(_slots) > _MOST_IN_MEMORY:
                _slots.popitem(last=False)
        with slot.lock:
            slot.reference = refresh(slot.reference)
            return slot.reference
