"""The statistics, on plain numbers. Higher is better throughout. SciPy loads late, as it is slow to."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from .._base.intervals import UPPER_QUANTILE, Bounds, Estimate, student

type Sample = Sequence[float]

_RESAMPLES = 2000


def interquartile_mean(strata: Sequence[Sample], bounds: Sequence[Bounds | None] = ()) -> Estimate:
    """The mean of the middle half of all Runs, where each stratum holds the Runs of one Benchmark.

    A bootstrap within the strata gives the standard error. Its percentiles would be too narrow for a few
    repeats, so the interval is Student's, with Satterthwaite's degrees of freedom. It keeps within
    what the `bounds` of all strata allow.
    """
    from scipy import stats

    # Sorted, so that the same Runs in another order meet the same resamples.
    samples = [numpy.array(stratum, float) for stratum in sorted(map(sorted, strata))]
    sizes = numpy.array([len(sample) for sample in samples])
    weights = numpy.repeat(1 / sizes / len(sizes), sizes)  # a Benchmark with more Runs counts no more

    def statistic(*resampled: Any, axis: int = -1) -> Any:
        return _middle_half(numpy.concatenate(resampled, axis), weights)

    pooled = numpy.concatenate(samples)
    value = float(statistic(pooled).clip(pooled.min(), pooled.max()))  # against rounding
    if sizes.min() < 2 or not any(map(numpy.ptp, samples)):
        return Estimate(value)
    # Resampling n values understates their variance by (n - 1) / n.
    spread = [s.mean() + (s - s.mean()) * (len(s) / (len(s) - 1)) ** 0.5 for s in samples]
    resampled = stats.bootstrap(spread, statistic, n_resamples=_RESAMPLES, method="percentile", rng=0)
    low, high = numpy.quantile(pooled, [0.25, 0.75])

    def variances(reach: float) -> Any:
        """Of each stratum's mean, with values pulled in to within `reach` interquartile ranges."""
        limits = low - reach * (high - low), high + reach * (high - low)
        return numpy.array([sample.clip(*limits).var(ddof=1) for sample in samples]) / sizes

    # A few Runs that happen to agree in the middle hide how far it can move; the Runs outside it show that.
    error = max(resampled.standard_error, variances(3).sum() ** 0.5 / len(samples))
    parts = variances(0)
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum() if parts.any() else sizes.min() - 1
    half = float(student(float(freedom)) * error)
    if half <= 1e-12:
        return Estimate(value)
    return Estimate(value, value - half, value + half).within(_limits(bounds, value))


def _limits(bounds: Sequence[Bounds | None], value: float) -> Bounds:
    """The interquartile mean if every Run were at the low end of its stratum, and at the high end."""

    def limit(side: int) -> float | None:
        ends = [pair[side] if pair else None for pair in bounds]
        if not ends or None in ends:
            return None
        found = float(_middle_half(numpy.array(ends), numpy.full(len(ends), 1 / len(ends))))
        return value if math.isclose(found, value) else found

    return limit(0), limit(1)


def _middle_half(values: Any, weights: Any) -> Any:
    """Along the last axis. A value that straddles a quartile counts with the part that lies inside."""
    order = values.argsort()
    inside = numpy.diff(weights[order].cumsum(-1).clip(0.25, 0.75), prepend=0.25)
    return 2 * (numpy.take_along_axis(values, order, -1) * inside).sum(-1)


def probability_of_improvement(ours: Sequence[Sample], theirs: Sequence[Sample]) -> Estimate:
    """How likely one of our Runs is to beat one of theirs, on a Benchmark drawn at random. A tie is half.

    The interval is Newcombe's score interval for the Mann-Whitney statistic. A bootstrap would claim
    certainty whenever three Runs beat three others.
    """
    from scipy import optimize, special

    pairs = list(zip(ours, theirs, strict=True))
    margins = [numpy.subtract.outer(_rounded(a), _rounded(b)) for a, b in pairs]
    value = statistics.fmean((numpy.sign(margin).mean() + 1) / 2 for margin in margins)
    m, n = numpy.array([(len(a), len(b)) for a, b in pairs]).T

    def excess(p: float) -> float:
        variances = p * (1 - p) * (1 + ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / (m * n)
        return float(
            (value - p) ** 2 - special.ndtri(UPPER_QUANTILE) ** 2 * variances.sum() / len(pairs) ** 2
        )

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low = optimize.brentq(excess, 0, inside) if value > 0 else 0.0
    high = optimize.brentq(excess, inside, 1) if value < 1 else 1.0
    return Estimate(value, low, high)


def rank_scores(scores: Mapping[str, Sample]) -> dict[str, float]:
    """The paper's: the mean over Benchmarks of `1 - (rank - 1) / (N - 1)`. Ties share the best rank."""
    from scipy import stats

    ranks = stats.rankdata(-numpy.array([_rounded(own) for own in scores.values()]), method="min", axis=0)
    return dict(zip(scores, (1 - (ranks - 1) / (len(scores) - 1)).mean(axis=1).tolist(), strict=True))


def _rounded(sample: Sample) -> list[float]:
    """Scores that differ only by the rounding of a sum are a tie."""
    return [float(f"{x:.12g}") for x in sample]
