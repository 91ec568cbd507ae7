"""The charts of one Benchmark in the overview of many Runs."""

import statistics
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..analysis import Cell, Leaderboard, RunRow, Standing
from ..analysis.edits import Verdict
from ..analysis.kinds import Kind
from ..analysis.scores import Pick
from ..analysis.wording import number, words
from ..record.experiment import RANDOM
from .charts import Axis, Forest, Mark, Plot, Point, Tick, Whisker, budget_axis
from .looks import Look


@dataclass(frozen=True)
class RunPage:
    """What the overview needs of a Run that has a page."""

    id: str
    held_out_curve: Sequence[Pick]
    training_curve: Sequence[Pick]
    edits: Mapping[Kind, Counter[Verdict]]


@dataclass(frozen=True)
class Entry:
    row: RunRow
    page: RunPage | None

    @property
    def title(self) -> str:
        return f"{self.row.agent}, repeat {self.row.repeat}"

    @property
    def link(self) -> str:
        return self.page.id if self.page else ""


def flags(counted: Cell | Standing) -> list[str]:
    """What must stand beside its score."""
    statuses = [f"{n} {words(status)}" for status, n in counted.statuses.items() if status != "finished"]
    return [*statuses, *counted.weaknesses]


def cell_id(board: Leaderboard, agent: str, benchmark: str) -> str:
    """Of the list of its Runs."""
    return f"cell-{list(board.benchmarks).index(benchmark) + 1}-{board.agents.index(agent) + 1}"


@dataclass(frozen=True)
class Panel:
    board: Leaderboard
    benchmark: str
    entries: Mapping[str, Sequence[Entry]]
    """By Agent."""
    looks: Mapping[str, Look]

    @property
    def notes(self) -> list[str]:
        notes = ["lower is better"] if self.board.benchmarks[self.benchmark] == "minimize" else []
        if any(entry.row.same_episode for own in self.entries.values() for entry in own):
            notes.append("nothing held out")
        return notes

    def scores(self) -> Forest:
        rows = []
        for cell in self.board.column(self.benchmark):
            if cell.agent == RANDOM:
                ticks, link = [Tick(score) for score in cell.scores], ""
            else:
                ticks = [Tick(score, entry.title, entry.link) for entry, score in self._scored(cell.agent)]
                link = cell_id(self.board, cell.agent, self.benchmark)
            rows.append(Whisker(cell.agent, self.looks[cell.agent], cell.mean, ticks, link, flags(cell)))
        note = "Marks are means, lines 95% intervals, and small ticks single Runs."
        return Forest(self._title("held-out score"), ["Agent", "Held-out score"], rows, note)

    def against_budget(self) -> Plot | None:
        """On the held-out Episodes if every Run measured that. The marks are always held-out scores."""
        runs = [entry for agent in self.entries for entry, _ in self._scored(agent)]
        if not runs:
            return None
        budget = max(entry.row.budget for entry in runs)
        learning = [entry.page for entry in runs if entry.page and _learns(entry.row)]
        is_held_out = all(page.held_out_curve for page in learning)
        cells = self.board.column(self.benchmark)
        finals = {cell.agent: cell.mean.value for cell in cells if cell.mean}
        curves = {agent: self._mean_path(agent, is_held_out, budget) for agent in finals if agent != RANDOM}
        # A first Submission that failed can score so low that all else would lie on a line.
        reach = 100 * max(1, *map(abs, finals.values()))
        in_reach = [y for curve in curves.values() for _, y in curve if abs(y) <= reach]
        stage = "held-out" if is_held_out else "training"
        plot = Plot(
            self._title("score against budget"),
            budget_axis(budget),
            Axis([*in_reach, *finals.values()], f"{stage} score of the Host's pick so far"),
            note="The mean over an Agent's Runs.",
        )
        if not is_held_out:
            plot.note += " Training scores flatter: each line drops, dashed, to its held-out score."
        for agent, final in finals.items():
            look = self.looks[agent]
            dashed = look._replace(hollow=True)
            if agent == RANDOM:
                plot.add_steps(dashed, [(0, final), (budget, final)])
                plot.legend[agent] = dashed._replace(shape="line")
                continue
            if curve := curves[agent]:
                plot.add_steps(look, curve)
                plot.add_steps(dashed, [curve[-1], (budget, final)])
            link = cell_id(self.board, agent, self.benchmark)
            plot.marks.append(Mark(budget, final, look, f"{agent}, held out: {number(final)}", link))
            plot.legend[agent] = look
        return plot

    def against_cost(self) -> Plot | None:
        marks, legend, unpriced = [], {}, []
        for agent in self.entries:
            for entry, score in self._scored(agent):
                if entry.row.cost_usd is None:
                    unpriced.append(agent)
                else:
                    marks.append(Mark(entry.row.cost_usd, score, self.looks[agent], entry.title, entry.link))
                    legend[agent] = self.looks[agent]
        if not (dearest := max((mark.x for mark in marks), default=0)):
            return None
        x, y = Axis([0, dearest], "cost of a Run, USD"), Axis((mark.y for mark in marks), "held-out score")
        note = f"Left out, as their cost is unknown: Runs of {', '.join(dict.fromkeys(unpriced))}."
        return Plot(self._title("score against cost"), x, y, legend, marks, note=note if unpriced else "")

    def _title(self, subject: str) -> str:
        return f"{self.benchmark}: {subject}" + (f" ({', '.join(self.notes)})" if self.notes else "")

    def _scored(self, agent: str) -> list[tuple[Entry, float]]:
        return [(entry, entry.row.score) for entry in self.entries[agent] if entry.row.score is not None]

    def _mean_path(self, agent: str, is_held_out: bool, budget: int) -> list[Point]:
        """From where every Run has a score. A Run that stopped early keeps its last."""
        paths: list[list[Point]] = []
        for entry, score in self._scored(agent):
            if not _learns(entry.row):
                paths.append([(0, score)])
            elif entry.page:
                picks = entry.page.held_out_curve if is_held_out else entry.page.training_curve
                paths.append([(pick.spent, pick.score) for pick in picks])
        if not paths:
            return []
        start = max(path[0][0] for path in paths)
        spent = sorted({budget, *(x for path in paths for x, _ in path if x >= start)})
        return [(x, statistics.fmean(_held_at(path, x) for path in paths)) for x in spent]


def _learns(row: RunRow) -> bool:
    return row.submissions > 0 and not row.blind


def _held_at(path: Sequence[Point], spent: float) -> float:
    return path[bisect_right(path, spent, key=lambda point: point[0]) - 1][1]
