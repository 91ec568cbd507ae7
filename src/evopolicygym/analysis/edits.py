"""What each Submission changed: whether its structure or only its numbers, and the diff."""

import ast
import difflib
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from ..record import Record

type Kind = Literal["unchanged", "cosmetic", "numbers_only", "structural"]
_ORDER: tuple[Kind, ...] = ("unchanged", "cosmetic", "numbers_only", "structural")

_NUMBER = re.compile(rb"\d(?<![\w.]\d)[\d_]*\.?\d*(?:[eE][-+]?\d+)?")
_SIGN = re.compile(rb"-(?:(?<=[\[(,=:]-)|(?<=[\[(,=:] -))(?=0)")  # and not a subtraction
_WRAP, _COMMENT = re.compile(rb",\n *-?(?=0)"), re.compile(rb"#.*")
_LITERAL = re.compile(  # comments, numbers and strings
    rb"#.*|[0-9](?<!\w\d)\w*|"
    + b"|".join(rb"QQQ(?s:.*?)(?:QQQ|\Z)|Q(?:[^Q\\\n]+|\\(?s:.))*+Q?".replace(b"Q", q) for q in (b'"', b"'"))
)
_TABLE, _SPACE = re.compile(rb"\[[-+.e0-9, \n\[\]]{200,}"), b" \t\r\n"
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
            yield from [line] if line.endswith("\n") else [f"{line}\n", "\\ No newline at end of file\n"]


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
        try:
            return [
                (item.filename, item.file_size) for item in zipfile.ZipFile(io.BytesIO(content)).infolist()
            ]
        except Exception:  # a damaged archive fails in many ways
            return content
    return content if text_of(content) is None else _masked(content).replace(b"-0", b"0").split()


def _python_kind(before: bytes, after: bytes) -> Kind:
    """Two tests on the text settle most edits, in a small part of the time that parsing takes."""
    if _skeleton(before) != _skeleton(after):
        return "structural"
    if _outline(before) == _outline(after) and before.translate(None, _SPACE) != after.translate(
        None, _SPACE
    ):
        return "numbers_only"
    if not (first := _parsed(before)) or not (second := _parsed(after)):
        return "numbers_only" if _masked(before) == _masked(after) else "structural"
    if first[0] != second[0]:
        return "structural"
    return "cosmetic" if first[1] == second[1] else "numbers_only"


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


@lru_cache(2)
def _parsed(source: bytes) -> tuple[list[Any], list[Any]] | None:
    """The syntax tree as a flat list, less docstrings and numbers; and the numbers."""
    if len(source) > _LARGEST_PARSED:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[Any] = [ast.parse(source)]
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    shape: list[Any] = []
    numbers: list[Any] = []
    while waiting:
        node = waiting.pop()
        if (kind := type(node)) is list:
            items = [
                item for item in node if type(item) is not ast.Expr or type(item.value) is not ast.Constant
            ]
            shape.append(len(items))
            waiting += items
        elif kind is ast.Constant and type(node.value) in (int, float, complex):
            shape.append(float)
            numbers.append(node.value)
        elif kind is ast.Constant and type(node.value) is str:  # it may hold weights as JSON
            shape.append(_masked(node.value.encode(errors="replace")))
            numbers.append(node.value)
        elif kind is ast.UnaryOp and type(node.op) is ast.USub and type(node.operand) is ast.Constant:
            numbers.append("-")
            waiting.append(node.operand)
        elif isinstance(node, ast.AST):
            shape.append(kind)
            waiting += [getattr(node, field) for field in node._fields]
        else:
            shape.append(node)
    return shape, numbers


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """Equal ends are set aside first. What is still too long to compare in good time is replaced whole."""
    start = max(_shared(old, new) - _CONTEXT, 0)
    end = max(_shared(old[start + _CONTEXT :][::-1], new[start + _CONTEXT :][::-1]) - _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MOST_COMPARISONS:
        groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
    for group in groups:
        (_, i, _, j, _), (_, _, last_i, _, last_j) = group[0], group[-1]
        yield f"@@ -{start + i + (last_i > i)},{last_i - i} +{start + j + (last_j > j)},{last_j - j} @@\n"
        for tag, i, i_end, j, j_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[i:i_end])
            yield from ("+" + line for line in new[j:j_end] if tag != "equal")


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(old), len(new)))
