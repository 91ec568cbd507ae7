"""The geometry of charts, in percent of the plot. The templates draw them as SVG that fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..experiment import Estimate

Point = tuple[float, float]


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
    """Spans the values, with ticks at round numbers. `tight` ends it at the values and not at ticks."""

    def __init__(self, values: Iterable[float | None], label: str = "", tight: bool = False) -> None:
        known = [min(max(x, -1e300), 1e300) for x in values if x is not None and not math.isnan(x)] or [0, 1]
        low, high = min(known), max(known)
        if high - low <= max(abs(high) * 1e-9, 1e-300):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(unit * times for times in (1, 2, 5, 10, 20) if (high - low) / (unit * times) <= 5)
        ticks = [step * place for place in range(math.floor(low / step), math.ceil(high / step) + 1)]
        self.label, (self.low, self.high) = label, (low, high) if tight else (ticks[0], ticks[-1])
        digits = max(4, 1 + math.ceil(math.log10(max(abs(low), abs(high)) / step)))
        self.ticks = [
            (self.at(tick), number(tick, digits)) for tick in ticks if self.low <= tick <= self.high
        ]

    def at(self, value: float) -> float:
        """A value beyond the axis lies on its edge."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def interval_axis(estimates: Iterable[Estimate | None]) -> Axis:
    return Axis(x for e in estimates if e for x in (e.value, e.low, e.high))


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
