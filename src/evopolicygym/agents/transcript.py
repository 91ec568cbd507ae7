"""An Agent's log as things said, thought, called and answered. A line of no known form stays as it is."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import msgspec

from .tools import claude_code, codex, gemini_cli, opencode
from .tools.reading import Entry, chat_entries

__all__ = ["Entry", "read_transcript"]

# The log's tool may be unknown, as with --command, so each line goes to the first reader that knows it.
_READERS = (gemini_cli.entries, claude_code.entries, codex.entries, opencode.entries, chat_entries)


def read_transcript(log: Path, most_bytes: int | None = None) -> Iterator[Entry]:
    """With `most_bytes`, a longer log gives its start and its end."""
    if not log.is_file():
        return
    with log.open("rb") as file:
        size = log.stat().st_size
        if most_bytes is None or size <= most_bytes:
            yield from _entries(file)
            return
        head = file.read(most_bytes // 2).rpartition(b"\n")[0]
        file.seek(size - most_bytes // 2)
        tail = file.read(most_bytes // 2).partition(b"\n")[2]
    yield from _entries(head.splitlines(True))
    yield Entry("gap", f"{size - len(head) - len(tail):,} bytes of the log are left out")
    yield from _entries(tail.splitlines(True))


def _entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    found = (entry for line in lines for entry in _line(line))
    for kind, group in groupby(found, lambda entry: entry.kind):
        if kind == "output":
            yield Entry(kind, "".join(entry.text for entry in group))
        elif kind == "piece":
            yield Entry("message", "".join(entry.text for entry in group))
        else:
            yield from (entry for entry in group if entry.text.strip() or entry.tool)


def _line(line: bytes) -> list[Entry]:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        event = msgspec.json.decode(line, type=dict) if line.startswith(b"{") else {}
        for read in _READERS:
            if (found := read(event)) is not None:
                return found
    return [Entry("output", line.decode(errors="replace"))]
