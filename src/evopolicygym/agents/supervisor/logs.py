"""An Agent's output on its way into the record: without keys, and of bounded size."""

import fnmatch
import mmap
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO

from ...record.redaction import redact
from ..invocation import LOG_CUT

_PIECE_BYTES = 2**20
_SCRUB_BYTES = 2**28  # of each file: a sparse one can be as large as it likes


def copy_log(
    source: IO[bytes],
    path: str,
    secrets: list[bytes],
    log_bytes: tuple[int, int],
    final: bytes | None = None,
    on_final: Callable[[], None] = lambda: None,
) -> None:
    """Copy `source` until it ends. A flood keeps its start, and its end, where tools report their usage."""
    final_line = re.compile(final, re.MULTILINE) if final else None
    head_bytes, tail_bytes = log_bytes
    tail: deque[bytes] = deque()
    seen = held = 0
    with open(path, "ab", buffering=0) as log:

        def write(data: bytes) -> None:
            with suppress(OSError):  # a full disk must not block the Agent; the journal reports it
                log.write(data)

        for piece in _pieces(source, secrets):
            if final_line and final_line.search(piece):
                on_final()
            if seen < head_bytes:
                write(piece)
            else:
                if not tail:
                    write(b"\n" + LOG_CUT)
                tail.append(piece)
                held += len(piece)
                while held - len(tail[0]) >= tail_bytes:
                    held -= len(tail.popleft())
            seen += len(piece)
        write(b"".join(tail))


def _pieces(source: IO[bytes], secrets: list[bytes]) -> Iterable[bytes]:
    """Whole lines where they are short enough, and never a cut through a secret."""
    waiting = b""
    while data := source.read(_PIECE_BYTES):
        margin = max(map(len, secrets), default=0)  # a renewed login adds to them
        waiting = redact(waiting + data, secrets)
        cut = waiting.rfind(b"\n") + 1 or (len(waiting) - margin if len(waiting) > _PIECE_BYTES else 0)
        if cut > 0:
            yield waiting[:cut]
            waiting = waiting[cut:]
    yield waiting


def keep_logs(home: str, pattern: str, path: str, secrets: list[bytes], log_bytes: tuple[int, int]) -> None:
    """Copy the tool's own logs out of its home. The whole is of bounded size."""
    room = sum(log_bytes)
    for file in _files(home):
        with suppress(OSError):
            if fnmatch.fnmatchcase(os.path.relpath(file, home), pattern) and file.stat().st_size <= room:
                room -= file.stat().st_size
                with open(file, "rb") as source:
                    copy_log(source, path, secrets, log_bytes)


def scrub(folder: str, secrets: list[bytes]) -> None:
    """Overwrite keys that the Agent left in its files, as after `env > notes`, or in their names."""
    entries = list(_entries(folder)) if secrets else []
    for entry in reversed(entries):  # what a folder holds comes before the folder
        with suppress(OSError, ValueError):  # an empty file cannot be mapped
            if entry.is_file(follow_symlinks=False):
                _overwrite(entry, secrets)
            elif entry.is_symlink() and (target := os.fsencode(os.readlink(entry))) != redact(
                target, secrets
            ):
                os.unlink(entry)
        if (name := redact(os.fsencode(entry.name), secrets)) != os.fsencode(entry.name):
            with suppress(OSError):
                os.rename(
                    entry, os.path.join(os.path.dirname(entry), f"{os.fsdecode(name)[:200]}-{entry.inode()}")
                )


def _overwrite(file: os.DirEntry[str], secrets: list[bytes]) -> None:
    if not os.access(file, os.R_OK | os.W_OK):
        os.chmod(file, file.stat().st_mode | 0o600)
    with open(file, "r+b", buffering=0) as opened, mmap.mmap(opened.fileno(), 0) as content:
        for secret in secrets:
            at = 0
            while (at := content.find(secret, at, _SCRUB_BYTES)) >= 0:
                content[at : at + len(secret)] = b"*" * len(secret)
                at += len(secret)


def _files(folder: str) -> Iterator[os.DirEntry[str]]:
    return (entry for entry in _entries(folder) if entry.is_file(follow_symlinks=False))


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """All in a tree of any depth, never through a link. The Agent is gone, so nothing moves."""
    folders = [] if os.path.islink(folder) else [folder]
    while folders:
        entries = []
        with suppress(OSError):
            if not os.access(folder := folders.pop(), os.R_OK | os.W_OK | os.X_OK):
                os.chmod(folder, 0o700)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        folders += [entry.path for entry in reversed(entries) if entry.is_dir(follow_symlinks=False)]
        yield from entries
