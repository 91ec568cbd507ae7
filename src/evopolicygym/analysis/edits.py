"""What each Submission changed: whether its structure or only its numbers, and the diff."""

import ast
import difflib
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal
from zipfile import ZipFile

from ..record import Record

type Kind = Literal["unchanged", "cosmetic", "numbers_only", "structural"]
_ORDER: tuple[Kind, ...] = ("unchanged", "cosmetic", "numbers_only", "structural")

_SPACE = b" \t\r\n"
_NUMBER = re.compile(rb"\d(?<![\w.]\d)[\d_]*\.?\d*(?:[eE][-+]?\d+)?")  # a digit first, which is quick to find
_SIGN = re.compile(rb"-(?:(?<=[\[(,=:]-)|(?<=[\[(,=:] -))(?=0)")  # and not a subtraction
_WRAP = re.compile(rb",\n *-?(?=0)")
_TABLE = re.compile(rb"\[[-+.e0-9, \n\[\]]{200,}")
_COMMENT = re.compile(rb"#.*")
_STRING = rb"""(?s:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:[^"\\\n]+|\\.)*+"?|'(?:[^'\\\n]+|\\.)*+'?)"""
_LITERAL = re.compile(rb"#.*|[0-9](?<!\w\d)\w*|" + _STRING)  # a comment, a number or a string
_LARGEST_PARSED = 2**20  # a syntax tree takes some hundred times the room of its source
_MOST_COMPARISONS = 10**6  # of lines, in one diff
_CONTEXT = 3


@dataclass(frozen=True)
class Change:
    """One file, before and after. None: it did not exist."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def kind(self) -> Kind:
        if self.before is None or self.after is None:
            return "cosmetic" if self.path.endswith(".md") else "structural"
        if self.path.endswith(".py"):
            return _python_kind(self.before, self.after)
        if self.path.endswith(".md"):
            return "cosmetic"
        same = _layout(self.path, self.before) == _layout(self.path, self.after)
        return "numbers_only" if same else "structural"

    def diff(self) -> Iterator[str]:
        """The hunks of a unified diff, line by line, each with its line feed."""
        before, after = text_of(self.before or b""), text_of(self.after or b"")
        if before is None or after is None:
            yield f"Binary file: {len(self.before or b''):,} bytes, now {len(self.after or b''):,}\n"
            return
        old, new = (io.StringIO(text, newline="\n").readlines() for text in (before, after))
        for line in _hunks(old, new):
            yield line.removesuffix("\n") + "\n"
            if not line.endswith("\n"):
                yield "\\ No newline at end of file\n"


@dataclass(frozen=True)
class Edit:
    submission_id: str
    changes: tuple[Change, ...]

    @property
    def kind(self) -> Kind:
        return max((change.kind for change in self.changes), key=_ORDER.index, default="unchanged")


def edits(record: Record) -> Iterator[Edit]:
    """Each Submission against the one before it; the first against the initial Program."""
    get = lru_cache(8)(lambda digest: digest and record.objects.get(digest))
    before: Mapping[str, str] = record.state.started.initial_program.files
    for name, submission in record.state.submissions.items():
        after = submission.program.files
        paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        yield Edit(name, tuple(Change(path, get(before.get(path)), get(after.get(path))) for path in paths))
        before = after


def text_of(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _masked(text: bytes) -> bytes:
    return _SIGN.sub(b"", _NUMBER.sub(b"0", text))


def _layout(path: str, content: bytes) -> object:
    """What is left of a data file without its numbers."""
    if path.endswith(".npy"):
        return content.partition(b"}")[0]  # the header: dtype and shape
    if path.endswith(".npz"):
        with suppress(Exception):  # a damaged archive fails in many ways
            return [(item.filename, item.file_size) for item in ZipFile(io.BytesIO(content)).infolist()]
    return content if text_of(content) is None else _masked(content).replace(b"-0", b"0").split()


def _python_kind(before: bytes, after: bytes) -> Kind:
    """Two tests on the text settle most edits, in a small part of the time that parsing takes."""
    if _skeleton(before) != _skeleton(after):
        return "structural"
    only_spaces_differ = before.translate(None, _SPACE) == after.translate(None, _SPACE)
    if _outline(before) == _outline(after) and not only_spaces_differ:
        return "numbers_only"
    if max(len(before), len(after)) <= _LARGEST_PARSED:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            trees = [_code(before), _code(after)]
            if ast.compare(*trees):
                return "cosmetic"
            return "numbers_only" if ast.compare(*map(_WithoutNumbers().visit, trees)) else "structural"
    return "numbers_only" if _masked(before) == _masked(after) else "structural"


@lru_cache(2)
def _without_tables(source: bytes) -> bytes:
    """A long table of numbers keeps only its commas and brackets, which spares a match for each number."""

    def emptied(found: re.Match[bytes]) -> bytes:
        table, bracket, rest = found[0].rpartition(b"]")
        return table.translate(None, b"-+.e0123456789" + _SPACE) + bracket + rest

    return _TABLE.sub(emptied, source)


@lru_cache(2)
def _skeleton(source: bytes) -> bytes:
    """The code without any character that a number, a comment, a string or the layout could account for."""
    return _LITERAL.sub(b"", _without_tables(source)).translate(None, b" \t\r\n\\(),;.+-rRuU\xef\xbb\xbf")


@lru_cache(2)
def _outline(source: bytes) -> tuple[bytes, list[bytes]]:
    """The text without its numbers, however their lists are wrapped; and its comments as they are."""
    return _WRAP.sub(b", ", _masked(_without_tables(source))), _COMMENT.findall(source)


def _code(source: bytes) -> ast.AST:
    """The syntax tree, less its docstrings."""
    with warnings.catch_warnings(action="ignore"):
        return _WithoutDocstrings().visit(ast.parse(source))  # type: ignore[no-any-return]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


class _WithoutNumbers(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if type(node.value) is str:  # it may hold weights as JSON
            return ast.Constant(_masked(node.value.encode(errors="replace")))
        return ast.Constant(0) if type(node.value) in (int, float, complex) else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        is_sign = isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant)
        return self.visit(node.operand) if is_sign else self.generic_visit(node)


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
