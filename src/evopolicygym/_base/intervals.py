"""The interval of a mean. The Host's gain and every table take theirs from here."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

type Bounds = tuple[float | None, float | None]  # the lowest and highest possible value; None: no limit

UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `low` and `high` are None where the data cannot give one."""

    value: float
    low: float | None = None
    high: float | None = None


def mean(values: Sequence[float], bounds: Bounds | None = None) -> Estimate:
    """Student's interval, stretched on the side of a long tail by the Cornish-Fisher term for skewness.

    Equal values get none: a few of them do not show that there is no spread.
    """
    if min(values) == max(values):
        return Estimate(float(values[0]))
    n, value, deviation = len(values), statistics.fmean(values), statistics.stdev(values)
    cubes = math.fsum(((x - value) / deviation) ** 3 for x in values)
    skewness = cubes * n / ((n - 1) * (n - 2)) if n > 2 else 0.0
    t, error = student(n - 1), deviation / n**0.5
    stretch = skewness * (2 * t**2 + 1) / (6 * n**0.5)
    low, high = value - (t - min(stretch, 0)) * error, value + (t + max(stretch, 0)) * error
    lowest, highest = bounds or (None, None)
    return Estimate(
        value, low if lowest is None else max(low, lowest), high if highest is None else min(high, highest)
    )


def student(freedom: float) -> float:
    """How many standard errors the interval reaches to each side."""
    from scipy import special  # slow to load

    return float(special.stdtrit(freedom, UPPER_QUANTILE))
