"""An Episode of the line, and its picture: a strip chart for each unit."""

from collections import deque
from typing import Any

from evopolicygym.authoring import Step

from ..actions import numbers
from ..canvas import GREEN, GREY, HUES, PANEL, RED, WHITE, Canvas
from ..dice import Dice
from ..world import Terms
from .mechanics import (
    GAUGE_NOISE,
    LOAD_DRIFT,
    SHAKE,
    START_SPREAD,
    Rules,
    Unit,
    Valve,
    outside_signals,
    own_force,
    total,
)
from .rules import QUIRKS, WEATHER

STEPS_BY_UNITS = {2: 100, 12: 200, 16: 240}
# An exact reward at each step would calibrate the gauges for nothing.
PAYDAY_BY_UNITS = {2: 1, 12: 20, 16: 40}
WAITING, RUNNING, TRIPPED = range(3)
FINE, NEAR, TRIP = 0.06, 0.2, 1.5
NEAR_PAY = 0.25
STEADY_STEPS = 5
SECTION = 4  # units that pay alike; each section pays more than the one before


def stake(place: int) -> int:
    return 1 + place // SECTION


def terms(level: int) -> Terms:
    units = len(QUIRKS[level])
    steps = STEPS_BY_UNITS[units]

    def box(size: int, bound: float) -> dict[str, Any]:
        return {"type": "box", "shape": [size], "low": -bound, "high": bound}

    seen = {
        "gauges": box(units, 9.0),
        "targets": box(units, 0.5),
        "status": {"type": "multi_discrete", "shape": [units], "low": WAITING, "high": TRIPPED},
        "weather": box(WEATHER, 1.0),
        "clock": {"type": "discrete", "n": steps + 1},
    }
    words = {"fine": FINE, "near": NEAR, "trip": TRIP, "near_pay": NEAR_PAY, "steady": STEADY_STEPS}
    return Terms(
        observation_space={"type": "dict", "spaces": seen},
        action_space=box(units + 1, 1.0),
        steps=steps,
        score_range=(0, sum(map(stake, range(units))) * steps),
        words=words
        | {"units": units, "levers": units + 1, "payday": PAYDAY_BY_UNITS[units], "section": SECTION},
    )


class Machine:
    """The state of one unit."""

    def __init__(self, unit: Unit, dice: Dice) -> None:
        self.unit, self.dice, self.valve = unit, dice, Valve(unit)
        self.status = WAITING
        self.level, self.speed = dice.normal(0, START_SPREAD), 0.0
        self.load = dice.normal(0, unit["load_spread"])
        self.pipe = deque([0.0] * unit["delay"])
        self.force = self.target = 0.0
        self.target_steps = self.steady_steps = 0

    def advance(self, push: float) -> float:
        """Returns what the step pays."""
        self.pipe.append(self.force + push)
        self.load += self.dice.normal(0, LOAD_DRIFT)
        outside = self.pipe.popleft() + self.dice.normal(self.load, SHAKE)
        self.speed += own_force(self.unit, self.level, self.speed) + outside
        self.level += self.speed
        miss = abs(self.level - self.target)
        self.steady_steps = self.steady_steps + 1 if miss <= NEAR else 0
        if miss <= FINE:
            return 1
        return NEAR_PAY if miss <= NEAR else 0

    def read(self, signals: dict[str, float]) -> float:
        """Moves the target when it is due, and returns what the gauge shows."""
        if not self.target_steps:
            self.target = round(self.dice.uniform(-0.5, 0.5), 2)
            self.target_steps = self.dice.integer(25, 45)
        self.target_steps -= 1
        shown = self.dice.normal(self.level + total(self.unit["errors"], signals), GAUGE_NOISE)
        if self.dice.chance(self.unit["spike_chance"]):
            shown += self.dice.sign() * self.dice.uniform(0.25, 0.6)
        return round(self.unit["offset"] + self.unit["gain"] * shown, 3)


class Line:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self.dice = dice
        self.machines = [Machine(unit, dice.fork()) for unit in rules["units"]]
        self.levers = [0.0] * rules["levers"]
        self.weather = [round(dice.uniform(-0.7, 0.7), 2) for _ in range(WEATHER)]
        self.owed = 0.0
        self.seen: list[dict[str, Any]] = []

    def reset(self) -> Any:
        self.machines[0].status = RUNNING
        return self._observe()

    def step(self, action: object) -> Step:
        self.levers = numbers(action, len(self.levers), -1, 1)
        for place, machine in self._running():
            machine.force = machine.valve.move(self.levers[machine.unit["lever"]], self.signals)
            self.signals[f"force {place}"] = machine.force
            self.owed += stake(place) * machine.advance(total(machine.unit["pushes"], self.signals))
        self._trip_and_start()
        self.weather = [round(min(max(self.dice.normal(0.95 * w, 0.14), -1.0), 1.0), 2) for w in self.weather]
        over = self.machines[0].status == TRIPPED
        reward = 0.0
        if over or len(self.seen) % PAYDAY_BY_UNITS[len(self.machines)] == 0:
            reward, self.owed = self.owed, 0.0
        return Step(self._observe(), reward, terminated=over)

    def _running(self) -> list[tuple[int, Machine]]:
        return [(place, machine) for place, machine in enumerate(self.machines) if machine.status == RUNNING]

    def _trip_and_start(self) -> None:
        for place, machine in self._running():
            if abs(machine.level) > TRIP:
                for stopped in self.machines[place:]:
                    stopped.status = TRIPPED
            elif machine.steady_steps == STEADY_STEPS:
                for following in self.machines[place + 1 : place + 2]:
                    following.status = max(following.status, RUNNING)

    def _observe(self) -> dict[str, Any]:
        self.signals: dict[str, float] = outside_signals(len(self.seen), self.weather)
        gauges = [0.0] * len(self.machines)
        for place, machine in self._running():
            self.signals |= {f"level {place}": machine.level, f"force {place}": machine.force}
            gauges[place] = machine.read(self.signals)
        observation = {
            "gauges": gauges,
            "targets": [machine.target for machine in self.machines],
            "status": [machine.status for machine in self.machines],
            "weather": self.weather,
            "clock": len(self.seen),
        }
        self.seen.append(observation)
        return observation

    def render(self) -> Any:
        canvas = Canvas(480, 320)
        canvas.text(10, 9, "Plant", scale=2)
        canvas.text(96, 13, f"step {len(self.seen) - 1}   gauges, and targets in grey", GREY)
        pitch, across = 245 // len(self.machines), 400 / STEPS_BY_UNITS[len(self.machines)]
        for place, machine in enumerate(self.machines):
            top = 32 + place * pitch
            middle = top + (pitch - 4) / 2
            canvas.rectangle(10, top, 460, pitch - 4, PANEL)
            canvas.disc(24, middle, 5, (GREY, GREEN, RED)[machine.status])
            canvas.text(38, middle - 3, str(place))
            ran = [seen for seen in self.seen if seen["status"][place] == RUNNING]
            for key, colour, pen in (("targets", GREY, 1), ("gauges", HUES[place % len(HUES)], 2)):
                heights = [min(max(seen[key][place] / 1.2, -1), 1) * (pitch - 8) / 2 for seen in ran]
                xs, ys = [62 + seen["clock"] * across for seen in ran], [middle - y for y in heights]
                canvas.path(zip(xs, ys, strict=True), colour, pen)
        canvas.text(10, 294, "levers", GREY)
        spacing = min(52, 408 // len(self.levers))
        reach = spacing // 2 - 4
        for place, lever in enumerate(self.levers):
            centre = 62 + reach + place * spacing
            canvas.rectangle(centre - reach, 296, 2 * reach + 1, 3, GREY)
            canvas.rectangle(centre + reach * lever - 2, 288, 5, 19, WHITE)
        return canvas.pixels
