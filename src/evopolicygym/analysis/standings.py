"""From the rows of Runs to a leaderboard."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._base import intervals
from .._base.intervals import Estimate
from ..record.experiment import RANDOM
from ..results import ScoreDirection, sign
from . import estimates
from .rows import RunRow, Status, kept_apart
from .terms import differing


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One Agent on one Benchmark."""

    agent: str
    benchmark: str
    scores: tuple[float, ...]
    """One for each Run that has one."""
    mean: Estimate | None
    """With one score, its interval covers the choice of held-out Episodes only."""
    normalised: Estimate | None = None
    """0 is random play; 1 is the Benchmark's target, or else the best Agent's mean."""
    statuses: Mapping[Status, int]
    """How many Runs have each status. Random play has no Runs."""
    cost_usd: float | None = None
    """The mean of the Runs with a score, if each one's is known."""

    @property
    def interval_over(self) -> str | None:
        if not self.mean or self.mean.low is None:
            return None
        return "runs" if len(self.scores) > 1 else "episodes"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One Agent over all Benchmarks. An Agent that lacks a score where another has one gets None."""

    agent: str
    rank_score: float | None
    interquartile_mean: Estimate | None
    """Of the normalised scores."""
    statuses: Mapping[Status, int]
    cost_usd: float | None
    """The sum over all Runs that have begun, if each one's is known."""


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    benchmarks: Mapping[str, ScoreDirection]
    standings: tuple[Standing, ...]
    """Best rank score first. Random play, where it was measured, is the Agent `RANDOM`."""
    cells: Mapping[tuple[str, str], Cell]
    """By Agent and Benchmark. A pair with no Runs is absent."""
    beats: Mapping[tuple[str, str], Estimate]
    """The probability that a Run of the first Agent beats one of the second."""
    warnings: tuple[str, ...]
    """Sentences to show wherever the numbers are shown."""
    runs: tuple[RunRow, ...]

    @property
    def agents(self) -> list[str]:
        return [standing.agent for standing in self.standings]


def leaderboard(runs: Iterable[RunRow]) -> Leaderboard:
    """Means, intervals and aggregates of the rows from `load_runs`. Equal rows give an equal leaderboard."""
    rows = kept_apart(list(runs))
    directions = {row.benchmark: row.direction for row in rows}
    directions |= {row.benchmark: row.direction for row in rows if row.path}  # a record knows best
    grouped: dict[tuple[str, str], list[RunRow]] = defaultdict(list)
    for row in rows:
        grouped[row.agent, row.benchmark].append(row)
    cells = {key: _cell(*key, group) for key, group in grouped.items()} | _random_cells(rows)
    scales = _scales(rows, cells, directions)
    cells = {key: _normalised(cell, scales.get(cell.benchmark)) for key, cell in cells.items()}

    agents = list(dict.fromkeys(agent for agent, _ in cells))
    scored = list(dict.fromkeys(row.benchmark for row in rows if row.score is not None))
    entrants = [a for a in agents if scored and all((a, b) in cells and cells[a, b].mean for b in scored)]
    gains = {a: [[sign(directions[b]) * x for x in cells[a, b].scores] for b in scored] for a in entrants}
    means = {agent: [intervals.mean(sample).value for sample in samples] for agent, samples in gains.items()}
    ranks = estimates.rank_scores(means) if len(entrants) > 1 else {}
    standings = [
        Standing(
            agent=agent,
            rank_score=ranks.get(agent),
            interquartile_mean=_interquartile_mean(agent, cells, scales) if agent in entrants else None,
            statuses=Counter(row.status for row in rows if row.agent == agent),
            cost_usd=_total_cost([row for row in rows if row.agent == agent and row.path]),
        )
        for agent in agents
    ]
    return Leaderboard(
        benchmarks=directions,
        standings=tuple(sorted(standings, key=lambda s: 1 if s.rank_score is None else -s.rank_score)),
        cells=cells,
        beats={
            (a, b): estimates.probability_of_improvement(gains[a], gains[b])
            for a, b in itertools.permutations(entrants, 2)
        },
        warnings=(
            *_run_warnings(rows),
            *_cell_warnings([cell for cell in cells.values() if cell.agent != RANDOM]),
            *_aggregate_warnings([a for a in agents if a not in entrants], scored, scales, cells),
            *_terms_warnings(rows),
        ),
        runs=tuple(rows),
    )


Cells = Mapping[tuple[str, str], Cell]
Scale = tuple[float, float]  # the scores that normalise to 0 and to 1


def _cell(agent: str, benchmark: str, rows: Sequence[RunRow]) -> Cell:
    scored = [row for row in rows if row.score is not None]
    scores = tuple(row.score for row in scored if row.score is not None)
    mean = intervals.mean(scores) if scores else None
    if len(scored) == 1 and scored[0].episode_scores:
        mean = dataclasses.replace(intervals.mean(scored[0].episode_scores), value=scores[0])
    cost = _total_cost(scored)
    return Cell(
        agent=agent,
        benchmark=benchmark,
        scores=scores,
        mean=mean,
        statuses=Counter(row.status for row in rows),
        cost_usd=None if cost is None else cost / len(scored),
    )


def _total_cost(rows: Sequence[RunRow]) -> float | None:
    known = [row.cost_usd for row in rows if row.cost_usd is not None]
    return sum(known) if rows and len(known) == len(rows) else None


def _random_cells(rows: Sequence[RunRow]) -> dict[tuple[str, str], Cell]:
    played = {(row.benchmark, row.repeat, row.random_score): None for row in rows}
    scores: dict[str, tuple[float, ...]] = defaultdict(tuple)
    for benchmark, _, score in played:
        if score is not None:
            scores[benchmark] += (score,)
    return {
        (RANDOM, name): Cell(agent=RANDOM, benchmark=name, scores=xs, mean=intervals.mean(xs), statuses={})
        for name, xs in scores.items()
    }


def _scales(
    rows: Sequence[RunRow], cells: Cells, directions: Mapping[str, ScoreDirection]
) -> dict[str, Scale]:
    """A Benchmark has none if random play is unknown there, or if nothing beats it."""
    scales, targets = {}, {row.benchmark: row.target for row in rows}
    for name, direction in directions.items():
        means = {c.agent: c.mean.value for c in cells.values() if c.benchmark == name and c.mean}
        if (zero := means.pop(RANDOM, None)) is None or not means:
            continue
        if (one := targets[name]) is None:
            one = max(means.values()) if direction == "maximize" else min(means.values())
        if sign(direction) * (one - zero) > 0:
            scales[name] = zero, one
    return scales


def _scaled(score: float, scale: Scale) -> float:
    return (score - scale[0]) / (scale[1] - scale[0]) + 0.0  # never -0.0


def _normalised(cell: Cell, scale: Scale | None) -> Cell:
    if not scale or not (mean := cell.mean):
        return cell
    ends = sorted(_scaled(end, scale) for end in (mean.low, mean.high) if end is not None)
    return dataclasses.replace(cell, normalised=Estimate(_scaled(mean.value, scale), *ends))


def _interquartile_mean(agent: str, cells: Cells, scales: Mapping[str, Scale]) -> Estimate | None:
    strata = [[_scaled(x, scale) for x in cells[agent, name].scores] for name, scale in scales.items()]
    return estimates.interquartile_mean(strata) if strata else None


_STATUS_WARNINGS: dict[Status, str] = {
    "host_picked": "The Agent crashed or stopped early, so the Host picked among its Submissions",
    "no_submission": "Nothing was submitted, which scores as random play where that was measured",
    "unassessed": "No score, for lack of an Assessment",
    "failed": "No score yet, after a failure that says nothing about the model",
    "unfinished": "No score yet, as the Run is under way or was interrupted",
    "pending": "No score yet, as the Run has not begun",
}


def _run_warnings(rows: Sequence[RunRow]) -> Iterator[str]:
    for status, text in _STATUS_WARNINGS.items():
        counts = Counter(
            (row.agent, row.reason if status == "failed" else None) for row in rows if row.status == status
        )
        if counts:
            parts = [
                f"{counted(count, 'Run')} of {agent}" + (f" ({reason})" if reason else "")
                for (agent, reason), count in counts.items()
            ]
            yield f"{text}: {_listed(parts)}."
    if failing := [f"{row.agent} on {row.benchmark}" for row in rows if row.policy_failures]:
        yield f"The score includes held-out Episodes in which the Policy failed: {_listed(failing)}."


def _cell_warnings(cells: Sequence[Cell]) -> Iterator[str]:
    if single := [f"{c.agent} on {c.benchmark}" for c in cells if len(c.scores) == 1]:
        yield (
            "One Run cannot show how much Runs differ. Its interval covers the choice of held-out Episodes "
            f"only, and another Run may land far outside it: {_listed(single)}."
        )
    if equal := [f"{c.agent} on {c.benchmark}" for c in cells if c.scores[1:] and len(set(c.scores)) == 1]:
        yield f"All Runs scored the same, which gives no interval: {_listed(equal)}."


def _aggregate_warnings(
    left_out: Sequence[str], scored: Sequence[str], scales: Mapping[str, Scale], cells: Cells
) -> Iterator[str]:
    if scored and left_out:
        yield f"No aggregates, for lack of a score on some Benchmark: {_listed(left_out)}."
    if unmeasured := [name for name in scored if (RANDOM, name) not in cells]:
        yield f"Not normalised nor in the IQM, as random play was not measured: {_listed(unmeasured)}."
    if unbeaten := [name for name in scored if name not in (*scales, *unmeasured)]:
        yield f"Not normalised nor in the IQM, as no Agent or target beats random play: {_listed(unbeaten)}."


def _terms_warnings(rows: Sequence[RunRow]) -> Iterator[str]:
    scored = [row for row in rows if row.score is not None]
    for agent in dict.fromkeys(row.agent for row in scored):
        if names := differing([row.agent_terms for row in scored if row.agent == agent]):
            yield f"The Runs of {agent} differ in: {_listed(names)}."
    if names := [n for n in differing([row.contest_terms for row in scored]) if n in ("budget", "sandbox")]:
        yield f"The aggregates span Benchmarks that differ in: {_listed(names)}."
    if any("none" in row.contest_terms.get("sandbox", "") for row in scored):
        yield "Some or all Runs had no sandbox, so an Agent could have read the held-out Episodes."


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _listed(names: Iterable[str], most: int = 6) -> str:
    unique = list(dict.fromkeys(names))
    return "; ".join(unique[:most]) + (f"; and {len(unique) - most} more" if len(unique) > most else "")
