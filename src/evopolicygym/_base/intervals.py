"""The interval of a mean. The Host's gain and every table take theirs from here."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

type Bounds = tuple[float | None, float | None]  # the lowest and highest possible value; None: no limit

UPPER_QUANTILE = 0.975
_FEWEST_FOR_SKEWNESS = 5  # the skewness of fewer values is mostly noise


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `low` and `high` are None where the data cannot give one."""

    value: float
    low: float | None = None
    high: float | None = None

    def within(self, bounds: Bounds | None) -> Estimate:
        """The interval less what is impossible. A bound that the value itself breaks is no true bound."""
        if bounds is None or self.low is None or self.high is None:
            return self
        low, high = self.low, self.high
        lowest, highest = bounds
        if lowest is not None and lowest <= self.value:
            low = max(low, lowest)
        if highest is not None and highest >= self.value:
            high = min(high, highest)
        return Estimate(self.value, low, high)


def mean(values: Sequence[float], bounds: Bounds | None = None) -> Estimate:
    """Student's interval, stretched on the side of a long tail. The order of the values changes nothing.

    Equal values get none: a few of them do not show that there is no spread.
    """
    value = float(statistics.mean(values))  # exact, so rounding never takes it past a bound
    if min(values) == max(values):
        return Estimate(value)
    n, deviation = len(values), statistics.stdev(values)
    t, error = student(n - 1), deviation / n**0.5
    stretch = 0.0
    if n >= _FEWEST_FOR_SKEWNESS and deviation:  # the Cornish-Fisher term
        cubes = math.fsum(((x - value) / deviation) ** 3 for x in values)
        skewness = cubes * n / ((n - 1) * (n - 2))
        stretch = skewness * (2 * t**2 + 1) / (6 * n**0.5)
    below, above = t - min(stretch, 0), t + max(stretch, 0)
    return Estimate(value, value - below * error, value + above * error).within(bounds)


def difference_bounds(bounds: Bounds | None) -> Bounds | None:
    """Of one value less another."""
    lowest, highest = bounds or (None, None)
    return None if lowest is None or highest is None else (lowest - highest, highest - lowest)


def student(freedom: float) -> float:
    """How many standard errors the interval reaches to each side."""
    from scipy import special  # slow to load

    return float(special.stdtrit(freedom, UPPER_QUANTILE))
