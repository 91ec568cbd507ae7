"""The form of a task's rules, and what follows from them. The Environment and the expert share it."""

import math
from collections.abc import Mapping, Sequence
from typing import TypedDict

START_SPREAD = 0.08
LOAD_DRIFT = 0.0002
SHAKE = 0.0015
GAUGE_NOISE = 0.015


class Term(TypedDict):
    weight: float
    shape: str
    signal: str
    knot: float


class Unit(TypedDict):
    lever: int
    strength: float
    valve: dict[str, float]  # its faults, by name
    reversal: Term | None  # the valve works backwards while this is not zero
    delay: int
    spring: float
    damping: float
    bends: list[Term]  # forces of its own level and speed
    pushes: list[Term]  # forces from outside, which are delayed like the valve's
    load_spread: float
    gain: float
    offset: float
    errors: list[Term]  # what the gauge adds to the level
    spike_chance: float


class Rules(TypedDict):
    levers: int
    units: list[Unit]


def _wave(clock: float, period: float) -> float:
    """Two arcs of a parabola: nearly a sine, and the same on every machine."""
    phase = 2 * (clock / period % 1) - 1
    return 4 * phase * (1 - abs(phase))


SHAPES = {
    "plain": lambda value, knot: value,
    "square": lambda value, knot: value * value,
    "signed square": lambda value, knot: value * abs(value),
    "excess": lambda value, knot: max(0, value - knot),
    "above": lambda value, knot: value > knot,
    "below": lambda value, knot: value < knot,
    "wave": _wave,
}


def total(terms: Sequence[Term], signals: Mapping[str, float]) -> float:
    result = 0.0
    for term in terms:
        result += term["weight"] * SHAPES[term["shape"]](signals[term["signal"]], term["knot"])
    return result


def own_force(unit: Unit, level: float, speed: float) -> float:
    linear = unit["spring"] * level + unit["damping"] * speed
    return linear + total(unit["bends"], {"level": level, "speed": speed})


def outside_signals(clock: int, weather: Sequence[float]) -> dict[str, float]:
    return {"clock": clock} | {f"weather {place}": value for place, value in enumerate(weather)}


class Valve:
    """Turns a lever into a force. Backlash and fatigue give it a memory."""

    def __init__(self, unit: Unit) -> None:
        self.strength = unit["strength"]
        self.reversals = [unit["reversal"]] if unit["reversal"] else []
        faults = ("backlash", "dead zone", "curve", "weak side", "fatigue")
        sizes = (unit["valve"].get(fault, 0) for fault in faults)
        self.backlash, self.dead_zone, self.curve, self.weak_side, self.fatigue = sizes
        self.travel = 1 - self.backlash - self.dead_zone
        self.stem = self.heat = 0.0

    def move(self, lever: float, signals: Mapping[str, float]) -> float:
        self.stem = min(max(self.stem, lever - self.backlash), lever + self.backlash)
        opening = max(0, abs(self.stem) - self.dead_zone) / self.travel
        flow = math.copysign(opening * (1 - self.curve + self.curve * opening), self.stem)
        force = flow * (1 - self.weak_side * (flow < 0)) * self._strength(signals)
        self.heat += 0.08 * (opening - self.heat)
        return force

    def lever_for(self, force: float, signals: Mapping[str, float]) -> float:
        """The inverse of `move`, as far as the lever reaches."""
        flow = force / self._strength(signals)
        opening = abs(flow) / (1 - self.weak_side * (flow < 0))
        straight = 1 - self.curve
        opening *= 2 / (straight + math.sqrt(straight * straight + 4 * self.curve * opening))
        stem = math.copysign(opening * self.travel + self.dead_zone, flow)
        return min(max(stem + math.copysign(self.backlash, stem - self.stem), -1), 1)

    def _strength(self, signals: Mapping[str, float]) -> float:
        strength = self.strength * (1 - self.fatigue * self.heat)
        return -strength if total(self.reversals, signals) else strength
