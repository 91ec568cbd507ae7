"""Maps the whole floor, reads its clues, breaks its seal and takes the sound stairs."""

import json
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from .cave import (
    SIZE,
    WAIT,
    Cell,
    Clues,
    Glyph,
    Rules,
    flares,
    in_view,
    moved,
    read_clues,
    safe_moves,
    sound_stairs,
)

PATIENCE = 8  # steps spent on dodging, before it walks through a creature
CELLS = frozenset(product(range(SIZE), range(SIZE)))


class Explorer:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.floor = rules, 0
        self.clues: Clues = {}
        self.route: list[int] = []

    def act(self, observation: dict[str, Any]) -> int:
        if observation["floor"] != self.floor:
            self.arrive()
        self.cell = observation["row"], observation["column"]
        cells = in_view(self.cell)
        if not self.mapped:
            self.cave.update(zip(cells, observation["view"].data, strict=True))
        creatures = zip(cells, observation["creatures"].data, strict=True)
        foes = [
            cell for cell, kind in creatures if kind and self.rules["creatures"][kind - 1]["does"] != "heals"
        ]
        if not self.route:
            self.route = self.explore() or self.solve(observation["open"])
        return self.follow(foes, observation["clock"])

    def arrive(self) -> None:
        self.floor += 1
        self.above, self.mapped, self.dodges = self.clues, False, 0
        self.cave: dict[Cell, int] = {}
        self.route = []
        self.touches: list[int] = []

    def explore(self) -> list[int]:
        if self.mapped:
            return []
        unseen = CELLS - self.cave.keys()
        route = self.search(lambda cell: any(moved(cell, move) in unseen for move in range(WAIT)))
        self.mapped = not route
        return route[:-1] or route  # what lies beside its end shows a step earlier

    def solve(self, unsealed: bool) -> list[int]:
        floor = self.rules["floors"][self.floor - 1]
        self.clues = read_clues(self.cave, self.above)
        self.clues["stairs"] = sound_stairs(floor, self.clues)
        if unsealed:
            self.touches = []
            glyph = Glyph.STAIRS + self.clues["stairs"]
        else:
            self.touches = self.touches or list(floor["seals"][self.clues["idol"]]["runes"])
            glyph = Glyph.RUNE + self.touches[0]
        (thing,) = (cell for cell, seen in self.cave.items() if seen == glyph)
        beside = {moved(thing, move): (move + 2) % 4 for move in range(WAIT)}
        route, end = self.search(beside.__contains__), self.cell
        for move in route:
            end = moved(end, move)
        return [*route, beside[end]]

    def search(self, wanted: Callable[[Cell], bool]) -> list[int]:
        routes: dict[Cell, list[int]] = {self.cell: []}
        for cell in (queue := [self.cell]):
            if wanted(cell):
                return routes[cell]
            for move, target in safe_moves(self.rules, self.cave, cell):
                if target not in routes:
                    routes[target] = [*routes[cell], move]
                    queue.append(target)
        return []

    def follow(self, foes: list[Cell], clock: int) -> int:
        # Creatures step after the Actions at odd times.
        threats = {moved(foe, move) for foe in foes for move in (range(WAIT + 1) if clock % 2 else [WAIT])}
        ends = dict(safe_moves(self.rules, self.cave, self.cell))
        hot = [move for move, cell in ends.items() if flares(self.rules, self.cave[cell], clock)]
        move = WAIT if self.route[0] in hot else self.route[0]
        if ends.get(move, self.cell) in threats and self.dodges < PATIENCE:
            self.dodges += 1
            ways = [
                way for way in (WAIT, *ends) if way not in hot and ends.get(way, self.cell) not in threats
            ]
            if ways:
                self.route = []
                return ways[0]
        if move != WAIT:
            self.route.pop(0)
            if move not in ends:
                self.touches = self.touches[1:]
        return move


def make_policy(context: object) -> Explorer:
    return Explorer(json.loads(Path("rules.json").read_text()))
