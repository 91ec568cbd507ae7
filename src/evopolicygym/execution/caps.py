"""Caps that no kernel keeps for an ordinary user. They are measured from outside, now and then."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from .._base.activity import threads

_PAUSE_SECONDS = 0.5  # before the first look too, so that a short Episode or command pays for none
_PAUSE_PER_COST = 100  # the looks at one cap take at most a hundredth of a core
_ENTRY_BYTES = 4096  # the least that a file counts for, which bounds their number too

type _Measure = Callable[[int, Sequence[str], int], int]
"""Takes a process, its folders and the cap. It need be exact only near the cap."""


@dataclass(frozen=True)
class Cap:
    setting: str
    most: int
    what: str
    measure: _Measure


class Meter:
    """Watches one process and its folders."""

    def __init__(self, caps: Sequence[Cap], process: int, folders: Sequence[str]) -> None:
        self._caps, self._process, self._folders = caps, process, folders
        self._due = dict.fromkeys((cap.setting for cap in caps), time.monotonic() + _PAUSE_SECONDS)

    def passed(self) -> str | None:
        """Which cap has been passed, in words. Call it as often as you like."""
        for cap in self._caps:
            if time.monotonic() < self._due[cap.setting]:
                continue
            began = time.thread_time()
            if cap.measure(self._process, self._folders, cap.most) > cap.most:
                return f"passed its cap of {cap.most:,} {cap.what} ({cap.setting})"
            cost = time.thread_time() - began
            self._due[cap.setting] = time.monotonic() + max(_PAUSE_SECONDS, cost * _PAUSE_PER_COST)
        return None


def agent_caps(settings: Mapping[str, Any] | None) -> list[Cap]:
    """For the descendants of a warden."""
    return _those_set(
        settings,
        agent_processes=("processes and threads", _descendants_threads),
        agent_memory_bytes=("bytes of memory", _descendants_memory),
        agent_disk_bytes=("bytes in files", _disk),
    )


def policy_caps(settings: Mapping[str, Any] | None) -> list[Cap]:
    return _those_set(settings, threads=("threads", _own_threads), disk_bytes=("bytes in files", _disk))


def _those_set(settings: Mapping[str, Any] | None, **kinds: tuple[str, _Measure]) -> list[Cap]:
    return [Cap(name, settings[name], *kind) for name, kind in kinds.items() if settings and name in settings]


def _own_threads(process: int, folders: Sequence[str], most: int) -> int:
    return len(threads(process))


def _descendants_threads(process: int, folders: Sequence[str], most: int) -> int:
    return sum(_of_descendants(process, psutil.Process.num_threads))


def _descendants_memory(process: int, folders: Sequence[str], most: int) -> int:
    """Forks share most of their pages. Counting each page once is slow, so that is only the second step."""
    if (resident := sum(_of_descendants(process, lambda each: each.memory_info().rss))) <= most:
        return resident
    return sum(_of_descendants(process, lambda each: each.memory_full_info().pss))


def _of_descendants(process: int, fact: Callable[[psutil.Process], int]) -> Iterator[int]:
    for descendant in psutil.Process(process).children(recursive=True):
        with suppress(psutil.Error, OSError):
            yield fact(descendant)


def _disk(process: int, folders: Sequence[str], most: int) -> int:
    total, waiting = 0, list(folders)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    total += max(status.st_blocks * 512 // (status.st_nlink or 1), _ENTRY_BYTES)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                if total > most:
                    return total
    return total
