"""One Agent on one Benchmark: the means of its Runs."""

import math
import operator
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from .._base.intervals import Bounds, Estimate, difference_bounds, mean
from ..record.experiment import RANDOM
from ..results import sign
from .run_row import RunRow, Status


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One Agent on one Benchmark. A figure that one of its scored Runs lacks is None."""

    agent: str
    benchmark: str
    scores: tuple[float, ...]
    """One for each Run that has one."""
    mean: Estimate | None
    """With one score, its interval covers the choice of held-out Episodes only."""
    normalised: Estimate | None = None
    """0 is random play; 1 is the Benchmark's top, or else the best Agent's mean."""
    first: Estimate | None = None
    """The held-out score of the first Submissions."""
    gains: tuple[float, ...] = ()
    gain: Estimate | None = None
    """Since the first Submission. Positive is better."""
    margins: tuple[float, ...] = ()
    """Each Run's over its blind twin, if each has one on the same Episodes."""
    over_blind: Estimate | None = None
    """Positive is better. It has an interval only where Runs and twins met the same Episodes."""
    reward: Estimate | None = None
    statuses: Mapping[Status, int]
    """How many Runs have each status. Random play has no Runs."""
    weaknesses: tuple[str, ...] = ()
    """Of any of its Runs."""
    cost_usd: float | None = None
    """The mean of the Runs with a score, if each one's is known."""

    @property
    def interval_over(self) -> str | None:
        if not self.mean or self.mean.low is None:
            return None
        return "runs" if len(self.scores) > 1 else "episodes"


type Cells = Mapping[tuple[str, str], Cell]


class Scale(NamedTuple):
    """The scores that normalise to 0 and to 1."""

    zero: float
    one: float

    def of(self, score: float) -> float:
        return (score - self.zero) / (self.one - self.zero) + 0.0  # never -0.0

    def of_gain(self, gain: float) -> float:
        return gain / abs(self.one - self.zero)

    def of_ends(self, ends: Bounds | None) -> Bounds:
        low, high = (None if end is None else self.of(end) for end in ends or (None, None))
        return (low, high) if self.one > self.zero else (high, low)

    def of_estimate(self, estimate: Estimate) -> Estimate:
        return Estimate(self.of(estimate.value), *self.of_ends((estimate.low, estimate.high)))


def cell_of(runs: Sequence[RunRow], blind: Sequence[RunRow], bounds: Bounds | None) -> Cell:
    """`blind` has the Runs of the Agent's blind twin on the same Benchmark."""
    scored = [run for run in runs if run.score is not None]
    scores = _all([run.score for run in scored])
    # To submit nothing is to stay at random play.
    firsts = _all([run.score if run.status == "no_submission" else run.first_score for run in scored])
    gains = _all([_gain(run) for run in scored])
    rewards = _all([run.reward for run in runs if run.score is not None or run.reward is not None])
    margins = _margins(scored, blind)
    cost = total_cost(scored)
    cell = Cell(
        agent=runs[0].agent,
        benchmark=runs[0].benchmark,
        scores=scores,
        mean=_mean(scores, bounds),
        first=_mean(firsts, bounds),
        gains=gains,
        gain=_mean(gains, difference_bounds(bounds)),
        margins=margins,
        over_blind=_mean(margins, difference_bounds(bounds)) or _unpaired(scored, blind),
        reward=_mean(rewards, (0, 1)),
        statuses=Counter(run.status for run in runs),
        weaknesses=tuple(sorted({weakness for run in runs for weakness in run.weaknesses})),
        cost_usd=None if cost is None else cost / len(scored),
    )
    if len(scored) == 1 and scored[0].episode_scores:
        over_episodes = replace(mean(scored[0].episode_scores, bounds), value=scores[0])
        return replace(cell, mean=over_episodes, gain=scored[0].gain)
    return cell


def random_cell(runs: Sequence[RunRow], bounds: Bounds | None) -> Cell | None:
    """From all Runs on one Benchmark."""
    if not (scores := shared_scores(runs, "random_score")):
        return None
    return Cell(
        agent=RANDOM, benchmark=runs[0].benchmark, scores=scores, mean=mean(scores, bounds), statuses={}
    )


def shared_scores(runs: Sequence[RunRow], name: str) -> tuple[float, ...]:
    """Of random play or of the top. Agents that met the same Episodes have the same, which counts once."""
    by_agent: dict[str, Counter[float]] = defaultdict(Counter)
    for run in runs:
        if (score := getattr(run, name)) is not None:
            by_agent[run.agent][score] += 1
    return tuple(reduce(operator.or_, by_agent.values(), Counter[float]()).elements())


def total_cost(runs: Sequence[RunRow]) -> float | None:
    costs = _all([run.cost_usd for run in runs])
    return math.fsum(costs) if costs else None


def _all(values: Sequence[float | None]) -> tuple[float, ...]:
    """Or none: a mean of those that happen to be known would be of other Runs than the score's."""
    known = tuple(value for value in values if value is not None)
    return known if len(known) == len(values) else ()


def _mean(values: Sequence[float], bounds: Bounds | None) -> Estimate | None:
    return mean(values, bounds) if values else None


def _gain(run: RunRow) -> float | None:
    if run.status == "no_submission":
        return 0.0
    return run.gain.value if run.gain else None


def _margins(scored: Sequence[RunRow], blind: Sequence[RunRow]) -> tuple[float, ...]:
    twin_scores: dict[int, list[float]] = defaultdict(list)
    for twin in blind:
        if twin.score is not None:
            twin_scores[twin.draw or twin.repeat].append(twin.score)

    def margin(run: RunRow) -> float | None:
        theirs = twin_scores[run.draw or run.repeat]
        if run.score is None or not theirs:
            return None
        return sign(run.direction) * (run.score - statistics.mean(theirs)) + 0.0

    return _all([margin(run) for run in scored])


def _unpaired(scored: Sequence[RunRow], blind: Sequence[RunRow]) -> Estimate | None:
    ours, theirs = ([run.score for run in side if run.score is not None] for side in (scored, blind))
    if not ours or not theirs:
        return None
    return Estimate(sign(scored[0].direction) * (statistics.mean(ours) - statistics.mean(theirs)) + 0.0)
