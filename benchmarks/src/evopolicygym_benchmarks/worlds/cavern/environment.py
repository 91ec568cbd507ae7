"""An Episode of Cavern."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import Step
from evopolicygym.policy import TensorValue

from ..actions import integer
from ..dice import Dice
from .cave import (
    FULL_HEALTH,
    MOVES,
    SIZE,
    VIEW,
    WAIT,
    Cell,
    Clues,
    Glyph,
    Rules,
    Seal,
    flares,
    in_view,
    is_ground,
    moved,
    read_clues,
    safe_moves,
    scorches,
    sound_stairs,
)
from .picture import picture
from .rules import GROUNDS_ON_A_FLOOR

BURN, BITE, FALL, BALM = 1, 2, 6, 2
_ROOMY = 50  # cells that can be reached unhurt, at least


@dataclass
class Roamer:
    kind: int
    cell: Cell
    heading: int


class Descent:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self.rules, self.dice = rules, dice
        self.floor, self.clock, self.health = 0, 0, FULL_HEALTH
        self.escaped = False

    def reset(self) -> Any:
        self._descend({})
        return self._observe()

    def step(self, action: object) -> Step:
        move = integer(action, len(MOVES))
        reward = 0 if move == WAIT else self._go(move)
        self.clock += 1
        self._meet()
        if self.clock % 2 == 0:
            self._roam()
            self._meet()
        self.health = min(max(self.health, 0), FULL_HEALTH)
        over = self.escaped or not self.health
        return Step(self._observe(), reward, over, metrics={"success": self.escaped})

    def render(self) -> NDArray[np.uint8]:
        return picture({cell: self.cave[cell] for cell in self.seen if cell in self.cave}, self._observe())

    def _descend(self, above: Clues) -> None:
        self.floor += 1
        self.cave, reachable = dig(self.rules, self.floor, self.dice)
        self.cell, *lairs = self.dice.sample(reachable, 1 + self.rules["crowd"])
        self.roamers = [Roamer(self.dice.below(4), cell, self.dice.below(4)) for cell in lairs]
        self.clues = read_clues(self.cave, above)
        self.seen: set[Cell] = set()
        self.touches: list[int] = []
        self.open = self.paid = False

    def _go(self, move: int) -> int:
        glyph = self.cave[target := moved(self.cell, move)]
        floor = self.rules["floors"][self.floor - 1]
        if is_ground(glyph):
            if scorches(self.rules, self.cave[self.cell], glyph, move) or flares(
                self.rules, glyph, self.clock
            ):
                self.health -= BURN
            self.cell = target
        elif Glyph.RUNE <= glyph < Glyph.IDOL:
            self.touches.append(glyph - Glyph.RUNE)
            self.open |= breaks(floor["seals"][self.clues["idol"]], self.touches)
            if self.open and not self.paid:
                self.paid = True
                return self.floor
        elif Glyph.STAIRS <= glyph < Glyph.CRYSTAL and self.open:
            if glyph - Glyph.STAIRS == sound_stairs(floor, self.clues):
                return self._leave(glyph - Glyph.STAIRS)
            self.health -= FALL
        return 0

    def _leave(self, stairs: int) -> int:
        reward = 4 * self.floor
        self.escaped = self.floor == len(self.rules["floors"])
        self.health += BALM
        if not self.escaped:
            self._descend(self.clues | {"stairs": stairs})
        return reward

    def _roam(self) -> None:
        for roamer in self.roamers:
            if is_ground(self.cave[ahead := moved(roamer.cell, roamer.heading)]):
                roamer.cell = ahead
            else:
                roamer.heading = (roamer.heading + self.rules["creatures"][roamer.kind]["turn"]) % 4

    def _meet(self) -> None:
        for roamer in [roamer for roamer in self.roamers if roamer.cell == self.cell]:
            self.roamers.remove(roamer)
            match self.rules["creatures"][roamer.kind]["does"]:
                case "bites":
                    self.health -= BITE
                case "heals":
                    self.health += BALM
                case "reseals":
                    self.open, self.touches = False, []

    def _observe(self) -> dict[str, Any]:
        row, column = self.cell
        cells = in_view(self.cell)
        self.seen.update(cells)
        kinds = {roamer.cell: roamer.kind + 1 for roamer in self.roamers}
        layers = {"view": self.cave, "creatures": kinds}
        return {
            name: TensorValue("uint8", (VIEW, VIEW), bytes([layer.get(cell, 0) for cell in cells]))
            for name, layer in layers.items()
        } | {
            "row": row,
            "column": column,
            "floor": self.floor,
            "health": self.health,
            "open": int(self.open),
            "clock": self.clock,
        }


def breaks(seal: Seal, touches: list[int]) -> bool:
    runes = seal["runes"]
    if seal["shape"] == "order":
        return touches[-len(runes) :] == runes
    if seal["shape"] == "toggles":
        return all(touches.count(rune) % 2 == runes.count(rune) for rune in range(4))
    start = max((place + 1 for place, rune in enumerate(touches) if rune not in runes), default=0)
    return all(touches[start:].count(rune) % 3 == runes.count(rune) for rune in runes)


def dig(rules: Rules, floor: int, dice: Dice) -> tuple[dict[Cell, int], list[Cell]]:
    """A floor, and its cells that are joined by safe moves. Each thing stands beside one of those."""
    reachable: list[Cell] = []
    while len(reachable) < _ROOMY:
        cave = _terrain(floor, dice)
        start = dice.integer(1, SIZE - 2), dice.integer(1, SIZE - 2)
        if cave[start] == Glyph.ROCK or rules["grounds"][cave[start]]["burns"] == "always":
            continue
        reachable, found = [start], {start}
        for cell in reachable:
            fresh = [target for _, target in safe_moves(rules, cave, cell) if target not in found]
            reachable += fresh
            found.update(fresh)
    niches = sorted({moved(cell, move) for cell in reachable for move in range(WAIT)} - found)
    things = [first + n for first in (Glyph.RUNE, Glyph.STAIRS) for n in range(4)]
    things += [Glyph.IDOL + dice.below(4)] + [Glyph.CRYSTAL] * dice.integer(1, 4)
    return cave | dict(zip(dice.sample(niches, len(things)), things, strict=True)), reachable


def _terrain(floor: int, dice: Dice) -> dict[Cell, int]:
    cave: dict[Cell, int] = dict.fromkeys(product(range(SIZE), range(SIZE)), Glyph.ROCK)
    for cell in product(range(1, SIZE - 1), range(1, SIZE - 1)):
        if not dice.chance(0.1):
            patch = cave[moved(cell, dice.choice((0, 3)))]
            cave[cell] = patch if patch and dice.chance(0.4) else floor + dice.below(GROUNDS_ON_A_FLOOR)
    return cave
