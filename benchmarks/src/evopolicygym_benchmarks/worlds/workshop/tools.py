"""What a tool does to a piece. The Environment and the expert share this.

A piece is one number with two bits a slot: its six traits, then its heat and its grain. All here is
arithmetic, so it works on one piece and on an array of all pieces alike.
"""

from collections.abc import Iterable
from typing import Any, TypedDict

TRAITS, VALUES = 6, 4
HEAT, GRAIN = TRAITS, TRAITS + 1
VISIBLE = VALUES**TRAITS - 1  # a mask

type Pieces = Any  # an int, or an array of them
type Clause = tuple[str, int, int]  # a kind, a slot, and a number or a second slot


class Rule(TypedDict):
    tests: list[Clause]
    effects: list[Clause]


class Tool(TypedDict):
    rules: list[list[Rule]]  # for each material; the last of a list has no tests
    heats: int
    flips: bool


def pack(values: Iterable[int]) -> int:
    return sum(value << 2 * slot for slot, value in enumerate(values))


def traits(piece: int) -> list[int]:
    return [read(piece, slot) for slot in range(TRAITS)]


def read(piece: Pieces, slot: int) -> Pieces:
    return piece >> 2 * slot & 3


def write(piece: Pieces, slot: int, value: Pieces) -> Pieces:
    """Values wrap around."""
    return piece ^ ((read(piece, slot) ^ value) & 3) << 2 * slot


def work(tool: Tool, material: int, piece: Pieces) -> Pieces:
    """The first rule whose tests all hold changes the traits. Then the heat and the grain change."""
    return work_parts(tool, material, piece & VISIBLE, piece & ~VISIBLE)


def work_parts(tool: Tool, material: int, seen: Pieces, unseen: Pieces) -> Pieces:
    """A row of seen parts and a column of unseen ones give a table, at little more than the row's cost."""
    result = seen
    for rule in reversed(tool["rules"][material]):
        holds, changed = True, seen
        for kind, slot, other in rule["tests"]:
            holds = holds & _holds(seen if slot < TRAITS else unseen, kind, slot, other)
        for effect in rule["effects"]:
            changed = _change(changed, *effect)
        result = result + holds * (changed - result)
    heat = read(unseen, HEAT) + tool["heats"]
    unseen = write(unseen, HEAT, (heat > 0) * heat - (heat == VALUES))  # it stays from 0 to 3
    return result | write(unseen, GRAIN, read(unseen, GRAIN) ^ tool["flips"])


def _holds(piece: Pieces, kind: str, slot: int, other: int) -> Pieces:
    value = read(piece, slot)
    match kind:
        case "is":
            return value == other
        case "under":
            return value < other
        case "from":
            return value >= other
        case "parity":
            return value & 1 == other
        case "equals":
            return value == read(piece, other)
        case "exceeds":
            return value > read(piece, other)
    raise ValueError(kind)


def _change(piece: Pieces, kind: str, slot: int, other: int) -> Pieces:
    value = read(piece, slot)
    match kind:
        case "add":
            return write(piece, slot, value + other)
        case "set":
            return write(piece, slot, other)
        case "mirror":
            return write(piece, slot, other - value)
        case "copy":
            return write(piece, slot, read(piece, other))
        case "sum":
            return write(piece, slot, value + read(piece, other))
        case "swap":
            return write(write(piece, slot, read(piece, other)), other, value)
    raise ValueError(kind)
