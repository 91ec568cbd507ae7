"""What the overview of many Runs shows."""

import statistics
from bisect import bisect_right
from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..analysis.rows import RunRow
from ..analysis.scores import Point
from ..analysis.standings import Leaderboard, leaderboard
from ..record.experiment import RANDOM
from .charts import Axis, Mark, Plot, budget_axis, interval_axis, number

_SHAPES = ("dot", "square", "diamond", "triangle", "ring")  # with seven colours, 35 Agents look different
_COLOURS = 7

Look = tuple[str, str]  # a shape and a style


def experiment_view(rows: Sequence[RunRow], paths: Mapping[int, Sequence[Point]]) -> dict[str, Any]:
    """`paths` has `best_so_far` of each row that has a page, by the row's position."""
    board = leaderboard(rows)
    agents = enumerate(dict.fromkeys(row.agent for row in rows))
    looks = {agent: (_SHAPES[n % len(_SHAPES)], f"series{n % _COLOURS}") for n, agent in agents}
    looks[RANDOM] = ("ring", "random")
    return {
        "board": board,
        "looks": looks,
        "pages": paths,
        "random": RANDOM,
        "overall_axis": interval_axis(standing.interquartile_mean for standing in board.standings),
        "panels": [_panel(board, name, paths, looks) for name in board.benchmarks],
    }


def _panel(
    board: Leaderboard, benchmark: str, paths: Mapping[int, Sequence[Point]], looks: Mapping[str, Look]
) -> dict[str, Any]:
    runs = {place: row for place, row in enumerate(board.runs) if row.benchmark == benchmark}
    cells = [board.cells[agent, benchmark] for agent in board.agents if (agent, benchmark) in board.cells]
    scored = {place: row for place, row in runs.items() if row.score is not None}
    return {
        "benchmark": benchmark,
        "runs": runs,
        "cells": cells,
        "axis": interval_axis((cell.mean for cell in cells), (x for cell in cells for x in cell.scores)),
        "budget": _against_budget(runs, paths, looks),
        "cost": _against_cost(scored, paths, looks),
        "unpriced": list(dict.fromkeys(row.agent for row in scored.values() if row.cost_usd is None)),
    }


def _against_budget(
    runs: Mapping[int, RunRow], paths: Mapping[int, Sequence[Point]], looks: Mapping[str, Look]
) -> Plot | None:
    budget = max(row.budget for row in runs.values())
    curves = {}
    for agent in dict.fromkeys(row.agent for row in runs.values()):
        own = [paths.get(place) for place, row in runs.items() if row.agent == agent and row.complete]
        if drawn := [path for path in own if path]:
            curves[agent] = _mean_path(drawn, budget)
    if not curves:
        return None
    # A first Submission that failed can score so low that all else would lie on a line.
    ends = [curve[-1][1] for curve in curves.values()]
    reach = 100 * max(1, *map(abs, ends))
    in_reach = [y for curve in curves.values() for _, y in curve if abs(y) <= reach]
    plot = Plot(budget_axis(budget), Axis(in_reach, "best training score"))
    for agent, curve in curves.items():
        plot.add_steps(looks[agent][1], curve)
        plot.marks.append(Mark(*curve[-1], *looks[agent], f"{agent}: {number(curve[-1][1])}"))
    return plot


def _mean_path(paths: Sequence[Sequence[Point]], budget: int) -> list[Point]:
    """From where every Run has a score. A Run that stopped early keeps its best."""
    start = max(path[0][0] for path in paths)
    spent = sorted({budget, *(x for path in paths for x, _ in path if x >= start)})
    return [(x, statistics.fmean(_held_at(path, x) for path in paths)) for x in spent]


def _held_at(path: Sequence[Point], spent: float) -> float:
    return path[bisect_right(path, spent, key=lambda point: point[0]) - 1][1]


def _against_cost(
    runs: Mapping[int, RunRow], pages: Container[int], looks: Mapping[str, Look]
) -> Plot | None:
    marks = []
    for place, row in runs.items():
        if row.cost_usd is not None and row.score is not None:
            title, link = f"{row.agent}, repeat {row.repeat}", f"#run-{place}" if place in pages else ""
            marks.append(Mark(row.cost_usd, row.score, *looks[row.agent], title, link))
    if not (dearest := max((mark.x for mark in marks), default=0)):
        return None
    return Plot(Axis([0, dearest], "cost of a Run, USD"), Axis((m.y for m in marks), "held-out score"), marks)
