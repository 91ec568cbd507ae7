"""From the rows of Runs to a leaderboard."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .._base.intervals import Bounds, Estimate, difference_bounds
from ..record.experiment import RANDOM
from ..results import ScoreDirection, sign
from . import estimates
from .caveats import aggregate_caveats, cell_caveats, run_caveats, terms_caveats, trust_caveats
from .cells import Cell, Cells, Scale, cell_of, random_cell, shared_scores, total_cost
from .labels import kept_apart, twins
from .run_row import RunRow, Status


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One Agent over all Benchmarks. An Agent that lacks a score where another has one gets None."""

    agent: str
    rank_score: float | None = None
    interquartile_mean: Estimate | None = None
    """Of the normalised scores."""
    gain: Estimate | None = None
    """The interquartile mean of the gains since the first Submission, on the normalised scale."""
    over_blind: Estimate | None = None
    """Likewise of the margins over the blind twin."""
    reward: float | None = None
    """The mean over Benchmarks."""
    blind: bool = False
    statuses: Mapping[Status, int]
    weaknesses: tuple[str, ...] = ()
    cost_usd: float | None
    """The sum over all Runs that have begun, if each one's is known."""


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    benchmarks: Mapping[str, ScoreDirection]
    standings: tuple[Standing, ...]
    """Best rank score first, but a blind twin follows its Agent. Random play is the Agent `RANDOM`."""
    cells: Mapping[tuple[str, str], Cell]
    """By Agent and Benchmark. A pair with no Runs is absent."""
    tops: Mapping[str, float]
    """The target or the expert's mean, for each Benchmark that has one."""
    beats: Mapping[tuple[str, str], Estimate]
    """The probability that a Run of the first Agent beats one of the second."""
    warnings: tuple[str, ...]
    """Sentences to show wherever the numbers are shown."""
    runs: tuple[RunRow, ...]

    @property
    def agents(self) -> list[str]:
        return [standing.agent for standing in self.standings]

    @property
    def scored(self) -> list[str]:
        """The Benchmarks on which any Agent has a score."""
        return _scored(self.runs)

    def column(self, benchmark: str) -> list[Cell]:
        """Its cells, in the order of the standings."""
        return [self.cells[agent, benchmark] for agent in self.agents if (agent, benchmark) in self.cells]


@dataclass(frozen=True)
class _Column:
    """One Benchmark."""

    direction: ScoreDirection
    bounds: Bounds | None
    top: float | None
    scale: Scale | None
    cells: Mapping[str, Cell]

    def merits(self, agent: str) -> list[float]:
        """The Agent's scores, turned so that higher is better."""
        cell = self.cells.get(agent)
        return [sign(self.direction) * score for score in cell.scores] if cell else []


def leaderboard(runs: Iterable[RunRow]) -> Leaderboard:
    """Means, intervals and aggregates of the rows from `load_runs`. Their order changes no number."""
    rows = kept_apart(list(runs))
    blind_labels = twins(rows)
    columns = {name: _column(own, blind_labels) for name, own in _by(rows, "benchmark").items()}
    cells: Cells = {(c.agent, name): c for name, column in columns.items() for c in column.cells.values()}
    by_agent = _by(rows, "agent")
    if any(agent == RANDOM for agent, _ in cells):
        by_agent.setdefault(RANDOM, [])

    scored = [columns[name] for name in _scored(rows)]
    merits = {agent: [column.merits(agent) for column in scored] for agent in by_agent}
    entrants = {agent: samples for agent, samples in merits.items() if samples and all(samples)}
    means = {agent: list(map(statistics.mean, samples)) for agent, samples in entrants.items()}
    ranks = estimates.rank_scores(means) if len(entrants) > 1 else {}
    standings = [_standing(agent, own, ranks.get(agent)) for agent, own in by_agent.items()]
    standings = [_with_aggregates(s, scored) if s.agent in entrants else s for s in standings]
    unscaled = [name for name in _scored(rows) if not columns[name].scale]
    return Leaderboard(
        benchmarks={name: column.direction for name, column in columns.items()},
        standings=_ordered(standings, blind_labels),
        cells=cells,
        tops={name: column.top for name, column in columns.items() if column.top is not None},
        beats={
            (a, b): estimates.probability_of_improvement(entrants[a], entrants[b])
            for a, b in itertools.permutations(entrants, 2)
        },
        warnings=(
            *trust_caveats(rows),
            *run_caveats(rows),
            *cell_caveats(cells),
            *aggregate_caveats([a for a in by_agent if scored and a not in entrants], unscaled, cells),
            *terms_caveats(rows),
        ),
        runs=tuple(rows),
    )


def _by(rows: Sequence[RunRow], label: str) -> dict[str, list[RunRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[getattr(row, label)].append(row)
    return dict(grouped)


def _scored(rows: Sequence[RunRow]) -> list[str]:
    return list(dict.fromkeys(row.benchmark for row in rows if row.score is not None))


def _column(rows: Sequence[RunRow], blind_labels: Mapping[str, str]) -> _Column:
    direction = next((row for row in rows if row.path), rows[0]).direction  # a record knows best
    bounds = _widest({row.score_range for row in rows} - {(None, None)})
    by_agent = _by(rows, "agent")
    blind = {agent: by_agent.get(label, []) for agent, label in blind_labels.items()}
    cells = {agent: cell_of(own, blind.get(agent, []), bounds) for agent, own in by_agent.items()}
    means = [cell.mean.value for cell in cells.values() if cell.mean]
    tops = shared_scores(rows, "target") or shared_scores(rows, "top_score")
    top, scale = statistics.mean(tops) if tops else None, None
    if random := random_cell(rows, bounds):
        cells[RANDOM] = random
    if random and random.mean and means:
        one = max(means, key=lambda score: sign(direction) * score) if top is None else top
        if sign(direction) * (one - random.mean.value) > 0:
            scale = Scale(random.mean.value, one)
    for agent, cell in cells.items():
        if scale and cell.mean:
            cells[agent] = replace(cell, normalised=scale.of_estimate(cell.mean))
    return _Column(direction, bounds, top, scale, cells)


def _widest(ranges: set[Bounds]) -> Bounds | None:
    """The tasks of one World may differ in their range."""
    if not ranges:
        return None
    lows, highs = zip(*ranges, strict=True)
    return None if None in lows else min(lows), None if None in highs else max(highs)


def _standing(agent: str, runs: Sequence[RunRow], rank_score: float | None) -> Standing:
    return Standing(
        agent=agent,
        rank_score=rank_score,
        blind=any(run.blind for run in runs),
        statuses=Counter(run.status for run in runs),
        weaknesses=tuple(sorted({weakness for run in runs for weakness in run.weaknesses})),
        cost_usd=total_cost([run for run in runs if run.path]),
    )


def _with_aggregates(standing: Standing, columns: Sequence[_Column]) -> Standing:
    scaled = [(c.scale, c.scale.of_ends(c.bounds), c.cells[standing.agent]) for c in columns if c.scale]
    bounds = [ends for _, ends, _ in scaled]

    def of_differences(values_of: Callable[[Cell], Sequence[float]]) -> Estimate | None:
        strata = [[scale.of_gain(x) for x in values_of(cell)] for scale, _, cell in scaled]
        return _interquartile_mean(strata, [difference_bounds(ends) for ends in bounds])

    rewards = [reward.value for column in columns if (reward := column.cells[standing.agent].reward)]
    normalised = [[scale.of(x) for x in cell.scores] for scale, _, cell in scaled]
    return replace(
        standing,
        interquartile_mean=_interquartile_mean(normalised, bounds),
        gain=of_differences(lambda cell: cell.gains),
        over_blind=of_differences(_margins),
        reward=statistics.fmean(rewards) if len(rewards) == len(columns) else None,
    )


def _margins(cell: Cell) -> Sequence[float]:
    """Runs that are not paired with their twins give one, which leaves no interval."""
    return cell.margins or ([cell.over_blind.value] if cell.over_blind else [])


def _interquartile_mean(
    strata: Sequence[Sequence[float]], bounds: Sequence[Bounds | None]
) -> Estimate | None:
    return estimates.interquartile_mean(strata, bounds) if strata and all(strata) else None


def _ordered(standings: Sequence[Standing], blind_labels: Mapping[str, str]) -> tuple[Standing, ...]:
    def merit(standing: Standing) -> tuple[float, float]:
        iqm = standing.interquartile_mean
        rank_score = -1 if standing.rank_score is None else standing.rank_score
        return rank_score, round(iqm.value, 9) if iqm else 0

    by_agent = {standing.agent: standing for standing in standings}
    ordered = []
    for standing in sorted(standings, key=merit, reverse=True):
        if standing.agent not in blind_labels.values():
            ordered.append(standing)
        if standing.agent in blind_labels:
            ordered.append(by_agent[blind_labels[standing.agent]])
    return tuple(ordered)
