"""A table as Markdown and as LaTeX. Every label stays text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._base.text import one_line

LATEX_HEAD = r"% Needs \usepackage{booktabs,graphicx}."


class Table(NamedTuple):
    caption: str
    rows: list[list[str]]
    """The first is the header."""


_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # a row's end would take these as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
}


def markdown_text(text: str) -> str:
    # Square brackets stay readable; what would make a link of them does not.
    return re.sub(r"[\\`*_<>|&~$#]|(?<=\])[(:]|:(?=//)", r"\\\g<0>", one_line(text))


def markdown(table: Table, notes: Sequence[str] = ()) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in table.rows)
    lines = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows)]
    parts = [markdown_text(table.caption), "\n".join(lines), markdown_list(notes)]
    return "\n\n".join(filter(None, parts))


def markdown_list(notes: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_text(note)}" for note in notes)


def latex(table: Table, label: str, notes: Sequence[str] = ()) -> str:
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in table.rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex_text(table.caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        *(rf"\par{{\footnotesize\raggedright {_latex_text(note)}\par}}" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex_text(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", one_line(text).translate(str.maketrans(_LATEX)))
