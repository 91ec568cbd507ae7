"""A leaderboard as CSV, Markdown and LaTeX, all fit to publish: no seed, no path, and labels stay text."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from .._base.files import replace_file
from .._base.intervals import Estimate
from .._base.text import not_a_formula, one_line
from .rows import Status
from .standings import Cell, Leaderboard

Table = list[list[str]]  # the first row is the header

_SCORES = "Mean held-out score, with its 95% interval. IQM: the interquartile mean of the normalised scores."
_BEATS = "The probability that a Run of the row beats a Run of the column, with its 95% interval."
_MARKS: dict[Status, str] = {"host_picked": "Host-picked", "no_submission": "with no Submission"}


def tables(board: Leaderboard) -> list[tuple[str, Table]]:
    """The scores and, where two Agents can be compared, who beats whom. Each comes with its caption."""
    scores = [["Benchmark", *board.agents]]
    for name, direction in board.benchmarks.items():
        label = f"{name} (lower is better)" if direction == "minimize" else name
        scores.append([label, *(_cell(board.cells.get((agent, name))) for agent in board.agents)])
    standings = board.standings
    scores.append(["IQM", *(_interval(s.interquartile_mean, ".2f") for s in standings)])
    scores.append(["Rank score", *(_number(s.rank_score, ".3f") for s in standings)])
    scores.append(["Runs", *(str(sum(s.statuses.values()) or "-") for s in standings)])
    if any(s.cost_usd is not None for s in standings):
        scores.append(["Cost (USD)", *(_number(s.cost_usd, ".2f") for s in standings)])
    if not board.beats:
        return [(_SCORES, scores)]
    compared = [standing.agent for standing in standings if standing.rank_score is not None]
    pairs = [[a, *(_interval(board.beats.get((a, b)), ".2f") for b in compared)] for a in compared]
    return [(_SCORES, scores), (_BEATS, [["Beats", *compared], *pairs])]


def _cell(cell: Cell | None) -> str:
    if not cell:
        return "-"
    marks = [f"{n} {_MARKS.get(name, name)}" for name, n in cell.statuses.items() if name != "finished"]
    if len(cell.scores) == 1 and cell.statuses:
        marks.insert(0, "one Run")
    largest = max((abs(x) for x in _numbers(cell.mean) if x is not None), default=0)
    decimals = max(3 - int(f"{largest:e}".partition("e")[2]), 0)  # four digits of the largest
    text = _interval(cell.mean, f".{decimals}f" if decimals < 8 and largest < 1e7 else ".4g")
    return f"{text} ({', '.join(marks)})" if marks else text


def _numbers(estimate: Estimate | None) -> tuple[float | None, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (None,) * 3


def _interval(estimate: Estimate | None, form: str) -> str:
    value, low, high = (_number(x, form) for x in _numbers(estimate))
    return value if low == "-" else f"{value} [{low}, {high}]"


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else f"{value:z{form}}"


def records(board: Leaderboard) -> list[dict[str, Any]]:
    """The lines of `leaderboard.csv`: one for each cell, with its Agent's aggregates."""

    def columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), _numbers(estimate), strict=True))

    return [
        {
            "agent": cell.agent,
            "benchmark": name,
            "direction": direction,
            "scores": len(cell.scores),
            **columns("mean", cell.mean),
            "interval_over": cell.interval_over,
            **columns("normalised", cell.normalised),
            **{status: cell.statuses.get(status, 0) for status in get_args(Status.__value__)},
            "mean_cost_usd": cell.cost_usd,
            **columns("agent_iqm", standing.interquartile_mean),
            "agent_rank_score": standing.rank_score,
        }
        for standing in board.standings
        for name, direction in board.benchmarks.items()
        if (cell := board.cells.get((standing.agent, name)))
    ]


def to_csv(board: Leaderboard) -> str:
    lines, text = records(board), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(lines[0] if lines else ())
    for line in lines:
        writer.writerow(not_a_formula(x) if isinstance(x, str) else x for x in line.values())
    return text.getvalue()


def to_markdown(board: Leaderboard) -> str:
    def escaped(text: str) -> str:
        # Square brackets stay readable; what would make a link of them does not.
        return re.sub(r"[\\`*_<>|&~$#]|(?<=\])[(:]|:(?=//)", r"\\\g<0>", one_line(text))

    parts = []
    for caption, (header, *rows) in tables(board):
        lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
        parts += [caption, "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    parts.append("\n".join(f"- {escaped(warning)}" for warning in board.warnings))
    return "\n\n".join(filter(None, parts)) + "\n"


_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # a row's end would take these as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def to_latex(board: Leaderboard) -> str:
    """Tables for `\\input`, which need the packages booktabs and graphicx."""

    def escaped(text: str) -> str:
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", one_line(text).translate(str.maketrans(_LATEX)))

    def line(row: Sequence[str]) -> str:
        return " & ".join(map(escaped, row)) + r" \\"

    lines, notes = [r"% Needs \usepackage{booktabs,graphicx}."], board.warnings
    for number, (caption, (header, *rows)) in enumerate(tables(board), 1):
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(caption)}}}",
            rf"\label{{tab:leaderboard-{number}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            *(r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"),
            r"\end{tabular}}",
            *(rf"\par{{\footnotesize\raggedright {escaped(note)}\par}}" for note in notes),
            r"\end{table}",
        ]
        notes = ()
    return "\n".join(lines) + "\n"


def write_tables(board: Leaderboard, folder: Path) -> None:
    for suffix, form in {"csv": to_csv, "md": to_markdown, "tex": to_latex}.items():
        replace_file(folder / f"leaderboard.{suffix}", form(board).encode())
