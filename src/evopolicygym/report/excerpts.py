"""A Run's own text, cut to fit a room of so many characters. Each cut is marked."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..agents.transcript import Entry, read_transcript
from ..analysis.edits import Change
from ..analysis.kinds import text_of
from ..analysis.privacy import Scrubber
from ..record import Record

_LONGEST_LINE, LONGEST_ENTRY, _LONGEST_FILE = 600, 6_000, 60_000
_LINE_STYLES = {"+": "added", "-": "removed", " ": "same"}


class SourceFile(NamedTuple):
    path: str
    shown: str
    whole: str | None
    """To copy. None if it is not text, or there is no room."""


class Start(NamedTuple):
    task: str
    stdout: list[Entry]
    stderr: list[Entry]


def clipped(text: str, most: int) -> str:
    """The start and the end. The word at each cut goes too, as it may be a piece of a path."""
    if len(text) <= most:
        return text
    head, tail = text[: most * 3 // 4], text[len(text) - most // 4 :]
    head = head if "/" not in head[-200:] else "".join(head.rsplit(None, 1)[:-1])
    tail = tail if "/" not in tail[:200] else "".join(tail.split(None, 1)[1:])
    return f"{head} [... {len(text) - len(head) - len(tail):,} characters left out ...] {tail}"


def diff_parts(changes: Sequence[Change], room: int) -> Iterator[tuple[str, str]]:
    """Styles and text."""
    room = min(max(room, LONGEST_ENTRY), _LONGEST_FILE)
    for change in changes:
        fate = " (new)" if change.before is None else " (deleted)" if change.after is None else ""
        yield "file", change.path + fate
        lines = []
        for line in change.diff():
            lines.append(clipped(line.rstrip("\r\n"), _LONGEST_LINE))
            if (room := room - len(lines[-1]) - 1) < 0:
                break
        for style, group in groupby(lines, lambda line: _LINE_STYLES.get(line[0], "hunk")):
            yield style, "\n".join(group)
        if room < 0:
            yield "hunk", "[the rest of the diff is left out]"
            return


def source_files(record: Record, submission_id: str, room: int) -> Iterator[SourceFile]:
    files = record.state.submissions[submission_id].program.files
    for path in sorted(files, key=lambda path: (path != "policy.py", not path.endswith(".py"))):
        if room <= 0:
            yield SourceFile(path, "[left out]", None)
        elif (text := text_of(record.objects.get(files[path]))) is None:
            yield SourceFile(path, "[a binary file]", None)
        else:
            shown = clipped(text, min(max(room, 200), _LONGEST_FILE))
            whole = text if len(text) <= room else None
            room -= len(whole or shown)
            yield SourceFile(path, shown, whole)


def archive(record: Record, submission_id: str, scrub: Scrubber, room: int) -> bytes | None:
    """The Program as a zip file, if that fits."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as zipped:
        program = record.program(submission_id)
        for path in program.files:
            text = text_of(content := program.read_bytes(path))
            entry = ZipInfo(f"program/{path}")  # with no date, so that equal records give equal pages
            entry.external_attr = 0o644 << 16
            zipped.writestr(entry, content if text is None else scrub(text), ZIP_DEFLATED)
            if buffer.tell() > room:
                return None
    return buffer.getvalue()


def logs(record: Record, start: int, room: int) -> Start:
    folder = record.agent_folder(start)
    task = folder / "task.md"
    return Start(
        task=clipped(task.read_text("utf-8", "replace"), _LONGEST_FILE) if task.is_file() else "",
        stdout=_fitted(list(read_transcript(folder / "stdout.log", 4 * room)), room),
        stderr=_fitted(list(read_transcript(folder / "stderr.log", room // 4)), room // 4),
    )


def _fitted(entries: list[Entry], room: int) -> list[Entry]:
    """Long entries are cut, and then entries go from the middle."""
    limits = {"output": room // 3, "message": min(_LONGEST_FILE, room // 3)}
    middle = deque(e._replace(text=clipped(e.text, limits.get(e.kind, LONGEST_ENTRY))) for e in entries)
    head: list[Entry] = []
    tail: list[Entry] = []
    while middle and room > 0:
        end, entry = (head, middle.popleft()) if len(head) == len(tail) else (tail, middle.pop())
        end.append(entry)
        room -= len(entry.text) + 200  # with its markup
    gap = [Entry("gap", "the middle of the log is left out")] if middle else []
    return [*head, *gap, *reversed(tail)]
