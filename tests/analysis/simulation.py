"""How often the 95% intervals hold the truth, on simulated Runs. Run it for docs/statistics.md."""

import numpy
from scipy import stats

from evopolicygym._base import intervals
from evopolicygym.analysis import estimates

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: 1 - rng.exponential(size=size),
    # One Run in four misses the trick that the others find.
    "two outcomes": lambda rng, size: (
        numpy.where(rng.random(size) < 0.25, -1.5, 0.5) + rng.normal(0, 0.2, size)
    ),
}


def coverage(shape, benchmarks, repeats, trials):
    """Every ten trials bring two new Agents, whose levels and spreads differ between Benchmarks."""
    rng, hits = numpy.random.default_rng(0), []
    for trial in range(trials):
        if trial % 10 == 0:
            level, spread = rng.uniform(0.2, 1, (benchmarks, 1)), rng.uniform(0.03, 0.3, (benchmarks, 1))
            rival = level + rng.normal(-0.05, 0.1, (benchmarks, 1))
            many = spread * SHAPES[shape](rng, (2, benchmarks, 40_000 // benchmarks))
            true_iqm = stats.trim_mean((level + many[0]).ravel(), 0.25)
            true_beats = (level + many[0] > rival + many[1]).mean()
        ours, theirs = (m + spread * SHAPES[shape](rng, (benchmarks, repeats)) for m in (level, rival))
        resampled = numpy.take_along_axis(ours[None], rng.integers(repeats, size=(500, *ours.shape)), 2)
        percentiles = numpy.quantile(
            stats.trim_mean(resampled.reshape(500, -1), 0.25, axis=1), [0.025, 0.975]
        )
        found = {
            "mean": (intervals.mean(ours[0]), level[0, 0]),
            "IQM": (estimates.interquartile_mean(ours), true_iqm),
            "beats": (estimates.probability_of_improvement(ours, theirs), true_beats),
            "IQM by percentiles": (intervals.Estimate(0, *percentiles), true_iqm),
        }
        hits.append([e.low is not None and e.low <= truth <= e.high for e, truth in found.values()])
    return dict(zip(found, numpy.mean(hits, axis=0).tolist(), strict=True))


# Scores that keep within a known range, from 0 to 1.
BOUNDED = {
    "inside the range": lambda rng, size: rng.beta(4, 2, size),
    "often at the top": lambda rng, size: rng.normal(0.9, 0.25, size).clip(0, 1),
    "one in twenty falls": lambda rng, size: numpy.where(rng.random(size) < 0.05, 0, rng.beta(90, 10, size)),
}


def bounded_coverage(shape, size, trials):
    """Among the samples that get an interval; and the share that get none, as all their values are equal."""
    rng = numpy.random.default_rng(0)
    truth = BOUNDED[shape](rng, 10**6).mean()
    found = [intervals.mean(BOUNDED[shape](rng, size).tolist(), (0, 1)) for _ in range(trials)]
    hits = [e.low <= truth <= e.high for e in found if e.low is not None]
    return float(numpy.mean(hits)), 1 - len(hits) / trials


if __name__ == "__main__":
    for shape in SHAPES:
        for size in (3, 3), (3, 5), (16, 3), (16, 5):
            print(shape, "{} x {}".format(*size), coverage(shape, *size, trials=2000), flush=True)
    for shape in BOUNDED:
        print(
            shape, {size: bounded_coverage(shape, size, trials=2000) for size in (3, 5, 10, 32)}, flush=True
        )
