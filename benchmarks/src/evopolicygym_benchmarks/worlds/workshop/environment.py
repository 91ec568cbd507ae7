"""An Episode at the bench: blanks, orders and the picture."""

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import Step
from evopolicygym.policy import PolicyValue

from ..actions import integer
from ..canvas import GREEN, GREY, HUES, NIGHT, PANEL, WHITE, YELLOW, Canvas
from ..dice import Dice
from .rules import Rules
from .tools import GRAIN, TRAITS, VISIBLE, pack, traits, work, write

_WALK = 12  # the tools between a blank and its order; the shortest way is about five
_DIFFERENCES = 4


class Bench:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self._materials, self._tools, self._dice = rules["materials"], rules["tools"], dice
        self._grain = dice.below(rules["grains"])
        self._filled = self._piece = self._order = 0
        self._used: int | None = None

    def reset(self) -> PolicyValue:
        self._fetch()
        return self._observe()

    def step(self, action: PolicyValue) -> Step:
        self._used = integer(action, len(self._tools) + 1)
        if self._used == len(self._tools):
            self._fetch()
            return Step(self._observe(), 0.0, terminated=False)
        self._piece = work(self._tools[self._used], self._material, self._piece)
        if filled := self._piece & VISIBLE == self._order:
            self._filled += 1
            self._fetch()
        return Step(self._observe(), float(filled), terminated=False)

    @property
    def _material(self) -> int:
        return self._filled % self._materials

    def _fetch(self) -> None:
        """A blank and an order far from it. Tools made the order from the blank, so it can be filled."""
        while True:
            self._piece = made = write(self._dice.below(VISIBLE + 1), GRAIN, self._grain)
            for _ in range(_WALK):
                made = work(self._dice.choice(self._tools), self._material, made)
            self._order = pack(traits(made))
            if np.not_equal(traits(self._piece), traits(made)).sum() >= _DIFFERENCES:
                return

    def _observe(self) -> PolicyValue:
        return {"material": self._material, "piece": [*traits(self._piece)], "order": [*traits(self._order)]}

    def render(self) -> NDArray[np.uint8]:
        """Each trait is a section of a turned spindle, as thick as its value."""
        canvas = Canvas(320, 200)
        canvas.text(10, 8, f"material {self._material}", HUES[self._material])
        canvas.text(256, 8, f"filled {self._filled:2}")
        for name, piece, middle in (("order", self._order, 52), ("piece", self._piece, 122)):
            canvas.rectangle(8, middle - 31, 304, 62, PANEL)
            canvas.text(14, middle - 26, name, GREY)
            canvas.rectangle(52, middle - 2, 252, 4, GREY)
            for slot, value in enumerate(traits(piece)):
                left, radius = 64 + 38 * slot, 8 + 6 * value
                canvas.rectangle(left, middle - radius, 37, 2 * radius, HUES[slot])
                canvas.text(left + 16, middle - 3, str(value), NIGHT)
        for slot in range(TRAITS):
            done = traits(self._piece)[slot] == traits(self._order)[slot]
            canvas.disc(82 + 38 * slot, 87, 2, GREEN if done else PANEL)
        for action, name in enumerate([*map(str, range(len(self._tools))), "X"]):
            left, used = 8 + 28 * action, action == self._used
            canvas.rectangle(left, 164, 24, 26, YELLOW if used else PANEL)
            canvas.text(left + 7, 170, name, NIGHT if used else WHITE, 2)
        return canvas.pixels
