"""Whether a file changed in its structure, only in its numbers, or in nothing that plays."""

import ast
import io
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal
from zipfile import ZipFile

import msgspec

type Kind = Literal["unchanged", "cosmetic", "numbers_only", "structural"]
KINDS: tuple[Kind, ...] = ("unchanged", "cosmetic", "numbers_only", "structural")  # the least first

_SPACE = b" \t\r\n"
_NUMBER = re.compile(rb"\d(?<![\w.]\d)[\d_]*\.?\d*(?:[eE][-+]?\d+)?")  # a digit first, which is quick to find
_SIGN = re.compile(rb"-(?:(?<=[\[(,=:]-)|(?<=[\[(,=:] -))(?=0)")  # and not a subtraction
_WRAP = re.compile(rb",\n *-?(?=0)")
_TABLE = re.compile(rb"\[[-+.e0-9, \n\[\]]{200,}")
_COMMENT = re.compile(rb"#.*")
_STRING = rb"""(?s:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:[^"\\\n]+|\\.)*+"?|'(?:[^'\\\n]+|\\.)*+'?)"""
_LITERAL = re.compile(rb"#.*|[0-9](?<!\w\d)\w*|" + _STRING)  # a comment, a number or a string
_LARGEST_PARSED = 2**20  # a syntax tree takes some hundred times the room of its source


def kind_of(path: str, before: bytes | None, after: bytes | None) -> Kind:
    """None: the file did not exist."""
    if path.endswith(".md"):
        return "cosmetic"
    if before is None or after is None:
        return "structural"
    if path.endswith(".py"):
        return _python_kind(before, after)
    if path.endswith(".json"):
        with suppress(ValueError, RecursionError):
            before, after = (msgspec.json.format(content, indent=-1) for content in (before, after))
    if before == after:
        return "cosmetic"
    return "numbers_only" if _layout(path, before) == _layout(path, after) else "structural"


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
    return content if text_of(content) is None else re.sub(rb"[-+](?=0)", b"", _masked(content)).split()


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
    """The text without its numbers and signs, however their lists are wrapped; and its comments."""
    outline = _WRAP.sub(b", ", _masked(_without_tables(source)))
    return outline.replace(b" - ", b" + "), _COMMENT.findall(source)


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
        is_sign = isinstance(node.op, ast.USub | ast.UAdd)
        return self.visit(node.operand) if is_sign else self.generic_visit(node)

    def visit_Sub(self, node: ast.Sub) -> ast.AST:
        """`a - b` is `a + b` with another sign."""
        return ast.Add()
