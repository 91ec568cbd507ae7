"""An Episode of Arcade."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import Step
from evopolicygym.policy import TensorValue

from ..actions import integer
from ..canvas import GREY, HUES, NIGHT, PANEL, PURPLE, TEAL, WHITE, Canvas
from ..dice import Dice
from ..purse import Purse
from .screen import (
    EVERY,
    FOG,
    FOG_ROWS,
    GRIP,
    LAMP,
    LAMP_ROW,
    PADDLE,
    PADDLE_ROW,
    PLACES,
    SIZE,
    SPEED,
    SPRITE,
    STEPS,
    Rules,
    birth_traits,
    flight,
    mask,
    worth,
)

RUIN = -40
_PALETTE = np.array([NIGHT, *HUES[:4], PANEL, WHITE, TEAL, PURPLE], np.uint8)
_ZOOM, _TOP = 9, 24


@dataclass
class Sprite:
    wave: int
    traits: dict[str, int]
    pixels: NDArray[np.bool_]
    path: list[tuple[int, int]]  # from where it is now


class Cabinet:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self.rules, self.dice = rules, dice
        self.purse = Purse(rules["payday"], RUIN)
        self.sprites: list[Sprite] = []
        self.paddle, self.lamp = PLACES // 2, dice.below(2)
        self.clock = self.wave = self.tally = self.elder = self.last_catch = 0

    def reset(self) -> TensorValue:
        self._spawn()
        return self._observe()

    def step(self, action: object) -> Step:
        move = integer(action, 2 * SPEED + 1) - SPEED
        self.paddle = min(max(self.paddle + move, 0), PLACES - 1)
        self.clock += 1
        self.sprites = [sprite for sprite in self.sprites if len(sprite.path) > 1]
        for sprite in self.sprites:
            del sprite.path[0]
            if len(sprite.path) == 1 and abs(sprite.path[0][1] - self.paddle) <= GRIP:
                self._catch(sprite)
        if self.dice.chance(0.05):
            self.lamp = 1 - self.lamp
        if self.clock % EVERY == 0:
            self._spawn()
        error = self.dice.normal(0, self.rules["blur"] * (self.wave + 1)) if self.clock < STEPS else 0
        paid = self.purse.pay(self.clock, round(error))
        return Step(self._observe(), paid, terminated=self.purse.ruined)

    def render(self) -> NDArray[np.uint8]:
        canvas = Canvas(SIZE * _ZOOM, SIZE * _ZOOM + _TOP, PANEL)
        canvas.pixels[_TOP:] = _PALETTE[self.frame].repeat(_ZOOM, 0).repeat(_ZOOM, 1)
        canvas.text(6, 5, f"Score {self.purse.paid:.0f}", WHITE, 2)
        canvas.text(222, 5, f"Step {self.clock:3}", GREY, 2)
        return canvas.pixels

    def _catch(self, sprite: Sprite) -> None:
        sign = worth(self.rules["waves"][sprite.wave], sprite.traits, self.last_catch)
        self.purse.earned += sign * (sprite.wave + 1)
        self.last_catch = sprite.traits["colour"]
        if sprite.wave == self.wave:
            self.tally += sign
        if self.tally == self.rules["quota"] and self.wave + 1 < len(self.rules["waves"]):
            self.wave, self.tally = self.wave + 1, 0

    def _spawn(self) -> None:
        wave = self.rules["waves"][self.wave]
        shape, mirrored, colour, start = map(self.dice.below, (4, 2, 4, PLACES))
        traits = birth_traits(shape, mirrored, colour, start, self.lamp, self.elder)
        pixels = mask(wave["shapes"][shape], mirrored)
        self.sprites.append(Sprite(self.wave, traits, pixels, flight(wave, traits, start)))
        self.elder = colour

    def _observe(self) -> TensorValue:
        self.frame = frame = np.zeros((SIZE, SIZE), np.uint8)
        pixels = frame.reshape(-1)
        for _ in range(self.rules["speckles"]):
            place, colour = divmod(self.dice.below(4 * SIZE * PADDLE_ROW), 4)
            pixels[place] = colour + 1
        for sprite in self.sprites:
            row, column = sprite.path[0]
            frame[row : row + SPRITE, column : column + SPRITE][sprite.pixels] = sprite.traits["colour"] + 1
        if self.rules["fog"]:
            frame[FOG_ROWS] = FOG
        frame[PADDLE_ROW, self.paddle : self.paddle + SPRITE] = PADDLE
        frame[LAMP_ROW] = LAMP + self.lamp
        return TensorValue.from_numpy(frame)
