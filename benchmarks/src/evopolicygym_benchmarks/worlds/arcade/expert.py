"""Names each sprite as it appears, works out where it will land, and plans the paddle's best way."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .screen import (
    EVERY,
    GRIP,
    LAMP,
    LAMP_ROW,
    PLACES,
    SPEED,
    SPRITE,
    Rules,
    birth_traits,
    flight,
    mask,
    worth,
)

COLUMNS = np.arange(PLACES)
MOVES = np.array(sorted(range(-SPEED, SPEED + 1), key=abs))
REACHED = np.clip(COLUMNS[:, None] + MOVES, 0, PLACES - 1)
WINDOWS = COLUMNS[:, None] + np.arange(SPRITE)


class Landing(NamedTuple):
    column: int
    colour: int
    worths: Any  # by the colour of the catch before


class Catcher:
    def __init__(self, rules: Rules) -> None:
        self.waves = rules["waves"]
        masks = [mask(shape, side) for wave in self.waves for shape in wave["shapes"] for side in (0, 1)]
        self.masks = np.array(masks, float).reshape(len(masks), -1)
        self.landings: dict[int, list[Landing]] = {}
        self.paddle = PLACES // 2
        self.clock = self.elder = self.last_catch = 0

    def act(self, observation: Any) -> int:
        if self.clock % EVERY == 0:
            self.notice(np.asarray(observation))
            self.plan()
        self.clock += 1
        choice = self.values[self.clock][self.last_catch, REACHED[self.paddle]].argmax()
        self.paddle = REACHED[self.paddle, choice]
        for landing in self.landings.pop(self.clock, []):
            if abs(landing.column - self.paddle) <= GRIP:
                self.last_catch = landing.colour
        return int(MOVES[choice]) + SPEED

    def notice(self, frame: Any) -> None:
        windows = frame[:SPRITE, WINDOWS].transpose(1, 0, 2).reshape(PLACES, -1)
        lit = windows == np.arange(1, 5)[:, None, None]
        # Speckles add pixels and never hide one, so a missing pixel counts for more than a stray one.
        misfit = 4 * ~lit @ self.masks.T + lit @ (1 - self.masks.T)
        colour, start, sprite = map(int, np.unravel_index(misfit.argmin(), misfit.shape))
        number, wave = sprite // 8, self.waves[sprite // 8]
        lamp = int(frame[LAMP_ROW, 0]) - LAMP
        traits = birth_traits(sprite // 2 % 4, sprite % 2, colour, start, lamp, self.elder)
        path = flight(wave, traits, start)
        worths = np.array([[(number + 1) * worth(wave, traits, last)] for last in range(4)])
        self.landings.setdefault(self.clock + len(path) - 1, []).append(Landing(path[-1][1], colour, worths))
        self.elder = colour

    def plan(self) -> None:
        """The best score to come, by time, last catch and the paddle's place. The middle breaks ties."""
        value = np.tile(-abs(COLUMNS - PLACES // 2) / 1000, (4, 1))
        self.values = {}
        for time in range(max(self.landings), self.clock, -1):
            for column, colour, worths in reversed(self.landings.get(time, [])):
                value = np.where(abs(COLUMNS - column) <= GRIP, worths + value[colour], value)
            self.values[time] = value
            value = value[:, REACHED.T].max(axis=1)


def make_policy(context: object) -> Catcher:
    return Catcher(json.loads(Path("rules.json").read_text()))
