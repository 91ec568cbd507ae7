"""A Policy that fails because the machine is short of something has done nothing wrong.

A Policy can say what it likes, so its words only tell where to look. The machine is asked once the
Policy and its files are gone.
"""

import mmap
import os
import re
import signal
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from ...errors import EvaluationError
from ...execution.backend import Execution

# What a sound Policy can count on.
_FILE_BYTES = 256 * 2**20  # unless the back end has a limit of its own
_MEMORY_BYTES = 256 * 2**20
_FILES, _THREADS = 256, 32
_FULL_BYTES = 2**20

_NO_ROOM = re.compile(r"No space left|disk is full|requested and \d+ written|No usable temporary")


class Shortages:
    def __init__(self, folder: Path, execution: Execution) -> None:
        self._folder = folder
        self._file_bytes: int = (execution.settings() or {}).get("file_bytes", _FILE_BYTES)
        self._kills = _kills_for_memory()

    def room(self) -> int:
        """The bytes that a Policy could write now."""
        disk = os.statvfs(self._folder)
        return 0 if disk.f_files and disk.f_favail < 16 else disk.f_bavail * disk.f_frsize

    def check_disk(self, room_at_its_end: int) -> None:
        """For a Policy that wrote. One that catches the error plays otherwise, so it need not have failed."""
        if room_at_its_end < _FULL_BYTES and self.room() < self._file_bytes:
            raise self._full()

    def check_failure(self, words: str, status: int | None) -> None:
        """`status` is that of a process which died by itself."""
        if _NO_ROOM.search(words) and self.room() < self._file_bytes:
            raise self._full()
        if status == -signal.SIGKILL:
            before, self._kills = self._kills, _kills_for_memory()
            if self._kills > before:
                raise _short_of("memory", "the kernel killed a Policy to free some")
        probes = [
            (r"[Qq]uota exceeded", "room in TMPDIR", self._take_quota),
            (r"MemoryError|Cannot allocate memory|failed to map", "memory", _take_memory),
            (r"can't start new thread|pthread_create|temporarily unavailable", "threads", _take_threads),
            (r"Too many open files in system", "open files", _take_files),
        ]
        for sign, resource, take in probes:
            if re.search(sign, words):
                try:
                    take()
                except (OSError, RuntimeError) as error:
                    raise _short_of(resource, str(error)) from error

    def _full(self) -> EvaluationError:
        return _short_of("room in TMPDIR", f"{self._folder.parent} has {self.room() / 2**20:.1f} MiB free")

    def _take_quota(self) -> None:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            os.posix_fallocate(file.fileno(), 0, self._file_bytes)


def _short_of(resource: str, evidence: str) -> EvaluationError:
    return EvaluationError(
        f"this machine is short of {resource}, which is no fault of the Policy: {evidence}"
    )


def _kills_for_memory() -> int:
    with suppress(OSError):
        if counted := re.search(rb"\noom_kill (\d+)", Path("/proc/vmstat").read_bytes()):
            return int(counted[1])
    return 0


def _take_memory() -> None:
    mmap.mmap(-1, _MEMORY_BYTES, flags=mmap.MAP_PRIVATE).close()


def _take_threads() -> None:
    done = threading.Event()
    try:
        for _ in range(_THREADS):
            threading.Thread(target=done.wait).start()
    finally:
        done.set()


def _take_files() -> None:
    with ExitStack() as files:
        for _ in range(_FILES):
            files.enter_context(open(os.devnull, "rb"))
