"""Charts as data, in percent of the plot. Templates draw them for the page and as files of their own."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..analysis import Estimate
from ..analysis.markup import Table
from ..analysis.wording import interval, number
from .looks import Look

type Point = tuple[float, float]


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

    def sparse_ticks(self, letters: int) -> list[tuple[float, str]]:
        """As many as fit side by side in the room of so many letters."""
        each = max(len(text) for _, text in self.ticks) + 1
        return self.ticks[:: math.ceil(len(self.ticks) / max(letters // each, 1))]

    def at(self, value: float) -> float:
        """A value beyond the axis lies on its edge."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def budget_axis(budget: int) -> Axis:
    axis = Axis([0, budget], "Episodes spent")
    axis.ticks = [(axis.at(spent), f"{spent:,}") for spent in sorted({budget * n // 4 for n in range(5)})]
    return axis


class Mark(NamedTuple):
    x: float
    y: float
    look: Look
    title: str
    link: str = ""
    """The id of what it leads to."""


class Line(NamedTuple):
    look: Look
    corners: list[Point]
    """In percent from the top left."""


@dataclass
class Plot:
    title: str
    x: Axis
    y: Axis
    legend: dict[str, Look] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    note: str = ""

    def add_steps(self, look: Look, points: Sequence[Point]) -> None:
        """A line that holds each value until the next."""
        corners = list(points[:1])
        for (_, held), (x, y) in pairwise(points):
            corners += [(x, held), (x, y)]
        placed = [(self.x.at(x), round(100 - self.y.at(y), 2)) for x, y in corners]
        self.lines.append(Line(look, list(dict.fromkeys(placed))))


class Tick(NamedTuple):
    """One of the values behind an interval."""

    value: float
    title: str = ""
    link: str = ""


@dataclass(frozen=True)
class Whisker:
    label: str
    look: Look
    estimate: Estimate | None
    ticks: Sequence[Tick] = ()
    link: str = ""
    notes: Sequence[str] = ()
    extras: Sequence[str] = ()
    """One for each of the Forest's further columns."""

    @property
    def annotated(self) -> str:
        return f"{self.label} ({', '.join(self.notes)})" if self.notes else self.label


@dataclass(frozen=True)
class Forest:
    """A table of intervals, each drawn on one shared axis."""

    title: str
    header: Sequence[str]
    """Of the labels, of the intervals, and of any further columns."""
    rows: Sequence[Whisker]
    note: str
    digits: int | None = 4

    @cached_property
    def axis(self) -> Axis:
        ends = [x for row in self.rows if (e := row.estimate) for x in (e.value, e.low, e.high)]
        return Axis([*ends, *(tick.value for row in self.rows for tick in row.ticks)], self.header[1])

    @property
    def table(self) -> Table:
        rows = [[row.annotated, interval(row.estimate, self.digits), *row.extras] for row in self.rows]
        return Table(f"{self.title}, with 95% intervals.", [list(self.header), *rows])
