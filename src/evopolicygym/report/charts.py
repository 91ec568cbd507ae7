"""The geometry of charts, in percent of the plot. The templates draw them as SVG that fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..analysis import Estimate
from ..analysis.scores import Point


def number(value: float | None, digits: int | None = 4) -> str:
    """To `digits` significant digits, or with None to two decimals."""
    if value is None:
        return "\N{EN DASH}"
    if digits is None and abs(value) < 100:
        text = f"{value:z.2f}"
    else:
        digits = digits or 3
        text = f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:z.{digits}g}"
    return text.replace("-", "\N{MINUS SIGN}")


class Axis:
    """Spans the values with a margin, and has ticks at round numbers."""

    def __init__(self, values: Iterable[float | None], label: str = "") -> None:
        known = [min(max(x, -1e300), 1e300) for x in values if x is not None and not math.isnan(x)] or [0, 1]
        low, high = min(known), max(known)
        if high - low <= max(abs(high) * 1e-9, 1e-300):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        margin = (high - low) / 25
        self.label, self.low, self.high = label, low and low - margin, high + margin
        span = self.high - self.low
        unit = 10.0 ** math.floor(math.log10(span / 6))
        step = next(unit * times for times in (1, 2, 2.5, 5, 10, 20) if span / (unit * times) <= 6)
        ticks = [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        digits = max(4, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / step)))
        self.ticks = [(self.at(tick), number(tick, digits)) for tick in ticks]

    def at(self, value: float) -> float:
        """A value beyond the axis lies on its edge."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def interval_axis(estimates: Iterable[Estimate | None], points: Iterable[float] = ()) -> Axis:
    return Axis([*points, *(x for e in estimates if e for x in (e.value, e.low, e.high))])


def budget_axis(budget: int) -> Axis:
    axis = Axis([0, budget], "Episodes spent")
    axis.ticks = [(axis.at(spent), f"{spent:,}") for spent in sorted({budget * n // 4 for n in range(5)})]
    return axis


class Mark(NamedTuple):
    x: float
    y: float
    shape: str
    style: str
    title: str
    link: str = ""


@dataclass
class Plot:
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)

    def add_steps(self, style: str, points: Sequence[Point]) -> None:
        """A line that holds each value until the next."""
        corners = [*points[:1], *(p for (_, y), (x, to) in pairwise(points) for p in ((x, y), (x, to)))]
        self.lines.append((style, " ".join(f"{self.x.at(x)},{100 - self.y.at(y):.2f}" for x, y in corners)))
