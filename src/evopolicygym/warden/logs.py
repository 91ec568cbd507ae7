"""An Agent's output on its way into the record: without keys, and of bounded size."""

import fnmatch
import mmap
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from ..agents.invocation import LOG_CUT

HEAD_BYTES, TAIL_BYTES = 48 * 2**20, 16 * 2**20
_PIECE_BYTES = 2**20
_SCRUB_BYTES = 2**28  # of each file: a sparse one can be as large as it likes


def redact(data: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"[redacted]")
    return data


def copy_log(
    source: IO[bytes],
    path: str,
    secrets: list[bytes],
    final: bytes | None = None,
    on_final: Callable[[], None] = lambda: None,
) -> None:
    """Copy `source` until it ends. A flood keeps its start, and its end, where tools report their usage."""
    final_line = re.compile(final, re.MULTILINE) if final else None
    tail: deque[bytes] = deque()
    seen = held = 0
    with open(path, "ab", buffering=0) as log:

        def write(data: bytes) -> None:
            with suppress(OSError):  # a full disk must not block the Agent; the journal reports it
                log.write(data)

        for piece in _pieces(source, secrets):
            if final_line and final_line.search(piece):
                on_final()
            if seen < HEAD_BYTES:
                write(piece)
            else:
                if not tail:
                    write(b"\n" + LOG_CUT)
                tail.append(piece)
                held += len(piece)
                while held > TAIL_BYTES:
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


def keep_logs(home: str, pattern: str, path: str, secrets: list[bytes]) -> None:
    """Copy the tool's own logs out of its home. No link is followed, and the whole is of bounded size."""
    room = HEAD_BYTES + TAIL_BYTES
    with suppress(OSError, RecursionError):
        for folder, _, names, parent in os.fwalk(home):
            for name in sorted(names):
                facts = os.stat(name, dir_fd=parent, follow_symlinks=False)
                wanted = fnmatch.fnmatchcase(os.path.relpath(os.path.join(folder, name), home), pattern)
                if wanted and stat.S_ISREG(facts.st_mode) and facts.st_size <= room:
                    room -= facts.st_size
                    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=parent), "rb") as source:
                        copy_log(source, path, secrets)


def scrub(folder: str, secrets: list[bytes]) -> None:
    """Overwrite keys that the Agent left in its files, as after `env > notes`. No link is followed."""
    for _, _, names, parent in os.fwalk(folder) if secrets and not os.path.islink(folder) else ():
        for name in names:
            with suppress(OSError, ValueError):  # a link, a special file or an empty one
                descriptor = os.open(name, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
                with open(descriptor, "r+b", buffering=0), mmap.mmap(descriptor, 0) as content:
                    for secret in secrets:
                        at = 0
                        while (at := content.find(secret, at, _SCRUB_BYTES)) >= 0:
                            content[at : at + len(secret)] = b"*" * len(secret)
                            at += len(secret)
