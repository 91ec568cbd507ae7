"""For each unit: a Kalman filter, a forecast across the delay, and the valve's inverse."""

import json
import math
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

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

RUNNING = 1
SETTLING_STEPS = 20
SPIKE = 0.16
# The share of the gap to close in a step, unless this share of the valve's strength could not stop in time.
APPROACH, BRAKING = 0.7, 0.3


def filter_gains(unit: Unit) -> list[list[float]]:
    """How far each early reading corrects level, speed and load. Rounding makes them the same everywhere."""
    spring, keep = unit["spring"], 1 + unit["damping"]
    motion = np.array([[1 + spring, keep, 1], [spring, keep, 1], [0, 0, 1]])
    noise = SHAKE**2 * np.outer([1, 1, 0], [1, 1, 0]) + LOAD_DRIFT**2
    doubt = np.diag([START_SPREAD**2, 0, unit["load_spread"] ** 2])
    gains = []
    for _ in range(SETTLING_STEPS):
        gain = doubt[0] / (doubt[0, 0] + GAUGE_NOISE**2)
        doubt = motion @ (doubt - gain[:, None] * doubt[0]) @ motion.T + noise
        gains.append(gain)
    rounded: list[list[float]] = np.round(gains, 4).tolist()
    return rounded


class Controller:
    def __init__(self, place: int, unit: Unit) -> None:
        self.unit, self.valve = unit, Valve(unit)
        self.level_name, self.force_name = f"level {place}", f"force {place}"
        self.gains = filter_gains(unit)
        self.pipe = deque([0.0] * unit["delay"])
        self.level = self.speed = self.load = self.force = 0.0
        self.skipped = True  # so that the first reading is believed, like any after a spike

    def correct(self, reading: float, signals: dict[str, float]) -> None:
        signals |= {self.level_name: self.level, self.force_name: self.force}
        shown = (reading - self.unit["offset"]) / self.unit["gain"]
        surprise = shown - self.level - total(self.unit["errors"], signals)
        self.skipped = self.unit["spike_chance"] > 0 and abs(surprise) > SPIKE and not self.skipped
        if not self.skipped:
            gains = self.gains.pop(0) if len(self.gains) > 1 else self.gains[0]
            self.level += gains[0] * surprise
            self.speed += gains[1] * surprise
            self.load += gains[2] * surprise
        signals[self.level_name] = self.level

    def steer(self, target: float, signals: dict[str, float]) -> float:
        level, speed = self.level, self.speed
        for force in self.pipe:
            level, speed = self._after(level, speed, force)
        gap = abs(target - level)
        stoppable = math.sqrt(2 * BRAKING * abs(self.unit["strength"]) * gap)
        wanted_speed = math.copysign(min(APPROACH * gap, stoppable), target - level)
        push = total(self.unit["pushes"], signals)
        wanted_force = wanted_speed - self._after(level, speed, push)[1]
        lever = round(self.valve.lever_for(wanted_force, signals), 3)
        self.force = signals[self.force_name] = self.valve.move(lever, signals)
        self.pipe.append(self.force + push)
        self.level, self.speed = self._after(self.level, self.speed, self.pipe.popleft())
        return lever

    def _after(self, level: float, speed: float, force: float) -> tuple[float, float]:
        speed += own_force(self.unit, level, speed) + force + self.load
        return level + speed, speed


class Expert:
    def __init__(self, rules: Rules) -> None:
        self.lever_count = rules["levers"]
        self.controllers = [Controller(place, unit) for place, unit in enumerate(rules["units"])]

    def act(self, observation: Any) -> list[float]:
        signals = outside_signals(observation["clock"], observation["weather"])
        running = self.controllers[: observation["status"].count(RUNNING)]
        for controller, reading in zip(running, observation["gauges"], strict=False):
            controller.correct(reading, signals)
        levers = [0.0] * self.lever_count
        for controller, target in zip(running, observation["targets"], strict=False):
            levers[controller.unit["lever"]] = controller.steer(target, signals)
        return levers


def make_policy(context: object) -> Expert:
    return Expert(json.loads(Path("rules.json").read_text()))
