"""A leaderboard as CSV, Markdown and LaTeX, all fit to publish: no seed, no path, and labels stay text."""

import csv
import io
from pathlib import Path
from typing import Any, get_args

from .._base.files import replace_file
from .._base.intervals import Estimate
from .._base.text import not_a_formula
from ..record.experiment import RANDOM
from .caveats import provenance_differences
from .cells import Cell
from .markup import LATEX_HEAD, Table, latex, markdown, markdown_list, markdown_text
from .run_row import Status
from .standings import Leaderboard, Standing
from .verdict import experiment_verdict

_SCORES = "Mean held-out score, with its 95% interval. IQM: the interquartile mean of the normalised scores."
_BEATS = "The probability that a Run of the row beats a Run of the column, with its 95% interval."
_FEEDBACK = (
    "What Feedback added, on the held-out Episodes, with 95% intervals. Gain: the final Program over the "
    "first Submission. Positive is better. Reward: 0 is random play, and 1 the top of the scale."
)
_MARKS: dict[Status, str] = {"host_picked": "Host-picked", "no_submission": "with no Submission"}


def tables(board: Leaderboard) -> list[Table]:
    """The scores and, where they are known, who beats whom and what Feedback added."""
    return [table for table in (scores_table(board), beats_table(board), feedback_table(board)) if table]


def scores_table(board: Leaderboard) -> Table:
    standings = board.standings
    rows = [["Benchmark", *board.agents]]
    for name in board.benchmarks:
        rows.append([_benchmark(board, name), *(_cell(board.cells.get((a, name))) for a in board.agents)])
    rows.append(["IQM", *(_interval(s.interquartile_mean, ".2f") for s in standings)])
    if any(s.gain for s in standings):
        rows.append(["IQM of gain", *(_interval(s.gain, ".2f") for s in standings)])
    if any(s.over_blind for s in standings):
        rows.append(["IQM over blind", *(_interval(s.over_blind, ".2f") for s in standings)])
    if any(s.reward is not None for s in standings):
        rows.append(["Reward", *(_number(s.reward, ".2f") for s in standings)])
    rows.append(["Rank score", *(_number(s.rank_score, ".3f") for s in standings)])
    rows.append(["Runs", *(str(sum(s.statuses.values()) or "-") for s in standings)])
    if any(s.cost_usd is not None for s in standings):
        rows.append(["Cost (USD)", *(_number(s.cost_usd, ".2f") for s in standings)])
    return Table(_SCORES, rows)


def beats_table(board: Leaderboard) -> Table | None:
    compared = [standing.agent for standing in board.standings if standing.rank_score is not None]
    rows = [[a, *(_interval(board.beats.get((a, b)), ".2f") for b in compared)] for a in compared]
    return Table(_BEATS, [["Beats", *compared], *rows]) if rows else None


def feedback_table(board: Leaderboard) -> Table | None:
    if not any(cell.first or cell.reward or cell.over_blind for cell in board.cells.values()):
        return None
    rows = [["Benchmark", "Agent", "Random", "First", "Final", "Top", "Gain", "Over blind", "Reward"]]
    for name in board.scored:
        random, top = board.cells.get((RANDOM, name)), board.tops.get(name)
        for cell in board.column(name):
            if cell.agent == RANDOM:
                continue
            means = [
                _point(estimate) for estimate in (random.mean if random else None, cell.first, cell.mean)
            ]
            figures = [_score(cell.gain), _score(cell.over_blind), _interval(cell.reward, ".2f")]
            top_score = _score(None if top is None else Estimate(top))
            rows.append([_benchmark(board, name), cell.agent, *means, top_score, *figures])
    if not any(cell.over_blind for cell in board.cells.values()):
        place = rows[0].index("Over blind")
        rows = [row[:place] + row[place + 1 :] for row in rows]
    return Table(_FEEDBACK, rows)


def _benchmark(board: Leaderboard, name: str) -> str:
    notes = ["lower is better"] if board.benchmarks[name] == "minimize" else []
    if any(row.same_episode for row in board.runs if row.benchmark == name):
        notes.append("nothing held out")
    return _annotated(name, notes)


def _cell(cell: Cell | None) -> str:
    if not cell:
        return "-"
    marks = ["one Run"] if len(cell.scores) == 1 and cell.statuses else []
    marks += [f"{n} {_MARKS.get(name, name)}" for name, n in cell.statuses.items() if name != "finished"]
    return _annotated(_score(cell.mean), [*marks, *cell.weaknesses])


def _annotated(text: str, notes: list[str]) -> str:
    return f"{text} ({', '.join(notes)})" if notes else text


def _score(estimate: Estimate | None) -> str:
    """With as many decimals as give four digits of its largest number."""
    largest = max((abs(x) for x in _numbers(estimate) if x is not None), default=0)
    decimals = max(3 - int(f"{largest:e}".partition("e")[2]), 0)
    return _interval(estimate, f".{decimals}f" if decimals < 8 and largest < 1e7 else ".4g")


def _point(estimate: Estimate | None) -> str:
    return _score(Estimate(estimate.value) if estimate else None)


def _numbers(estimate: Estimate | None) -> tuple[float | None, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (None,) * 3


def _interval(estimate: Estimate | None, form: str) -> str:
    value, low, high = (_number(x, form) for x in _numbers(estimate))
    return value if low == "-" else f"{value} [{low}, {high}]"


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else f"{value:z{form}}"


def estimate_columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), _numbers(estimate), strict=True))


def records(board: Leaderboard) -> list[dict[str, Any]]:
    """The lines of `leaderboard.csv`: one for each cell, with its Agent's aggregates."""
    facts = {name: _benchmark_facts(board, name) for name in board.benchmarks}
    return [
        _record(board, standing, cell) | facts[name]
        for standing in board.standings
        for name in board.benchmarks
        if (cell := board.cells.get((standing.agent, name)))
    ]


def _record(board: Leaderboard, standing: Standing, cell: Cell) -> dict[str, Any]:
    return {
        "agent": cell.agent,
        "benchmark": cell.benchmark,
        "direction": board.benchmarks[cell.benchmark],
        "scores": len(cell.scores),
        **estimate_columns("mean", cell.mean),
        "interval_over": cell.interval_over,
        **estimate_columns("normalised", cell.normalised),
        **{status: cell.statuses.get(status, 0) for status in get_args(Status.__value__)},
        "mean_cost_usd": cell.cost_usd,
        **estimate_columns("agent_iqm", standing.interquartile_mean),
        "agent_rank_score": standing.rank_score,
        "blind": standing.blind,
        **estimate_columns("first", cell.first),
        **estimate_columns("gain", cell.gain),
        **estimate_columns("over_blind", cell.over_blind),
        **estimate_columns("reward", cell.reward),
        **estimate_columns("agent_gain", standing.gain),
        **estimate_columns("agent_over_blind", standing.over_blind),
        "agent_reward": standing.reward,
        "weaknesses": "; ".join(cell.weaknesses),
    }


def _benchmark_facts(board: Leaderboard, name: str) -> dict[str, Any]:
    rows = [row for row in board.runs if row.benchmark == name]
    return {
        "top": board.tops.get(name),
        "same_episode": any(row.same_episode for row in rows),
        "provenance_differs": "; ".join(provenance_differences([r for r in rows if r.score is not None])),
    }


def to_csv(board: Leaderboard) -> str:
    lines, text = records(board), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(lines[0] if lines else ())
    for line in lines:
        writer.writerow(not_a_formula(x) if isinstance(x, str) else x for x in line.values())
    return text.getvalue()


def to_markdown(board: Leaderboard) -> str:
    parts = [markdown_text(experiment_verdict(board)), *map(markdown, tables(board))]
    return "\n\n".join(filter(None, [*parts, markdown_list(board.warnings)])) + "\n"


def to_latex(board: Leaderboard) -> str:
    """Tables for `\\input`, which need the packages booktabs and graphicx. The first has the warnings."""
    first, *others = tables(board)
    parts = [LATEX_HEAD, latex(first, "leaderboard-1", board.warnings)]
    parts += [latex(table, f"leaderboard-{number}") for number, table in enumerate(others, 2)]
    return "\n".join(parts) + "\n"


def write_tables(board: Leaderboard, folder: Path) -> None:
    for suffix, form in {"csv": to_csv, "md": to_markdown, "tex": to_latex}.items():
        replace_file(folder / f"leaderboard.{suffix}", form(board).encode())
