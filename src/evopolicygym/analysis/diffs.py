"""Unified diffs, in time that is bounded for files of any length."""

import difflib
import io
from collections.abc import Iterator
from typing import Any

from .kinds import text_of

_MOST_COMPARISONS = 10**6  # of lines, in one diff
_CONTEXT = 3


def diff(before: bytes, after: bytes) -> Iterator[str]:
    """The hunks, line by line, each with its line feed."""
    texts = text_of(before), text_of(after)
    if None in texts:
        yield f"Binary file: {len(before):,} bytes, now {len(after):,}\n"
        return
    old, new = (io.StringIO(text, newline="\n").readlines() for text in texts)
    for line in _hunks(old, new):
        yield line.removesuffix("\n") + "\n"
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """Equal ends are set aside first. What is still too long to compare in good time is replaced whole."""
    start = max(_shared(old, new) - _CONTEXT, 0)
    backwards = [lines[start + _CONTEXT :][::-1] for lines in (old, new)]
    end = max(_shared(*backwards) - _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MOST_COMPARISONS:
        groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
    for group in groups:
        (_, i, _, j, _), (_, _, i_end, _, j_end) = group[0], group[-1]
        yield f"@@ -{_span(start + i, i_end - i)} +{_span(start + j, j_end - j)} @@\n"
        for tag, i, i_end, j, j_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[i:i_end])
            yield from ("+" + line for line in new[j:j_end] if tag != "equal")


def _span(start: int, length: int) -> str:
    """Lines count from 1, but an empty span names the line before it."""
    return f"{start + 1},{length}" if length else f"{start},0"


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines both begin with."""
    unequal = (place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unequal, min(len(old), len(new)))
