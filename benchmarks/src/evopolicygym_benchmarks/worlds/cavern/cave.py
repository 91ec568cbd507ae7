"""The forms of Cavern's rules, and what the Environment and the expert both work out from them."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from itertools import product
from typing import TypedDict

type Cell = tuple[int, int]
type Clues = dict[str, int]  # each from 0 to 3

SIZE, REACH, VIEW = 12, 2, 5
FULL_HEALTH = 12
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1), (0, 0))
WAIT = 4


class Glyph(IntEnum):
    """Ground is from 1 to 19. There are four of each of the runes, idols and stairs."""

    ROCK = 0
    RUNE = 20
    IDOL = 30
    STAIRS = 40
    CRYSTAL = 50


class Ground(TypedDict):
    burns: str  # "never", "always", "along", "beside" or "pulse"
    detail: int  # the axis, the other ground, or the clock's remainder
    period: int


class Seal(TypedDict):
    shape: str  # "order", "toggles" or "dials"
    runes: list[int]  # touches that break it


class Floor(TypedDict):
    seals: list[Seal]  # by idol
    clues: list[str]
    stairs: list[int]  # by the clues, read as the digits of a number in base 4
    riddle: str  # in words


class Creature(TypedDict):
    does: str  # "bites", "heals" or "reseals"
    turn: int  # quarter turns to the right, when it is blocked


class Rules(TypedDict):
    grounds: list[Ground]  # by glyph
    floors: list[Floor]
    creatures: list[Creature]
    crowd: int  # creatures on a floor


def is_ground(glyph: int) -> bool:
    return Glyph.ROCK < glyph < Glyph.RUNE


@cache
def moved(cell: Cell, move: int) -> Cell:
    return cell[0] + MOVES[move][0], cell[1] + MOVES[move][1]


@cache
def in_view(cell: Cell) -> tuple[Cell, ...]:
    rows, columns = (range(middle - REACH, middle + REACH + 1) for middle in cell)
    return tuple(product(rows, columns))


def scorches(rules: Rules, left: int, entered: int, move: int) -> bool:
    """Whether a move between two grounds burns at any time. Only "always" cares which way it goes."""
    for glyph, other in ((left, entered), (entered, left)):
        ground = rules["grounds"][glyph]
        if ground["burns"] == "along" and ground["detail"] == move % 2:
            return True
        if ground["burns"] == "beside" and ground["detail"] == other:
            return True
    return rules["grounds"][entered]["burns"] == "always"


def flares(rules: Rules, entered: int, clock: int) -> bool:
    ground = rules["grounds"][entered]
    return ground["burns"] == "pulse" and clock % ground["period"] == ground["detail"]


def safe_moves(rules: Rules, cave: dict[Cell, int], cell: Cell) -> Iterator[tuple[int, Cell]]:
    for move in range(WAIT):
        glyph = cave.get(target := moved(cell, move), Glyph.ROCK)
        if is_ground(glyph) and not scorches(rules, cave[cell], glyph, move):
            yield move, target


def read_clues(cave: dict[Cell, int], above: Clues) -> Clues:
    """`above` has the clues of the floor above, with the stairs that were taken there."""
    row, column = next(cell for cell, glyph in cave.items() if Glyph.IDOL <= glyph < Glyph.STAIRS)
    return {
        "idol": cave[row, column] - Glyph.IDOL,
        "crystals": list(cave.values()).count(Glyph.CRYSTAL) - 1,
        "quarter": 2 * (2 * row // SIZE) + 2 * column // SIZE,
    } | {f"{name} above": value for name, value in above.items()}


def sound_stairs(floor: Floor, clues: Clues) -> int:
    place = 0
    for name in floor["clues"]:
        place = 4 * place + clues[name]
    return floor["stairs"][place]
