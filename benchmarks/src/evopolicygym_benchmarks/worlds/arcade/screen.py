"""The layout of Arcade's screen and the forms of its rules, for the Environment and the expert."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

SIZE, SPRITE = 36, 4
PLACES = SIZE - SPRITE + 1  # for the left edge of a sprite or the paddle
LANDING, PADDLE_ROW, LAMP_ROW = 30, 34, 35
FOG_ROWS = slice(20, 30)
SPEED, GRIP = 3, 2  # the paddle's longest move, and how far off it still catches
STEPS = 200  # with these frames, 256 Episodes fit in the traces whole
EVERY = 2  # steps from one sprite to the next

# Pixels. The sprites' colours are 1 to 4, and the lamp has two.
FOG, PADDLE, LAMP = 5, 6, 7


class Shape(TypedDict):
    pixels: list[int]
    sway: list[int]  # how far it has gone sideways, at each age until it lands
    wraps: bool
    traits: list[str]
    worth: list[int]  # 1 or -1, by the traits, read as the digits of a number in base 4
    rule: str  # in words


class Wave(TypedDict):
    shapes: list[Shape]
    jumps: list[int]  # behind the fog, by colour


class Rules(TypedDict):
    waves: list[Wave]
    quota: int
    payday: int
    blur: float
    speckles: int
    fog: bool


def mask(shape: Shape, mirrored: int) -> NDArray[np.bool_]:
    return np.array(shape["pixels"], bool).reshape(SPRITE, SPRITE)[:, :: -1 if mirrored else 1]


def flight(wave: Wave, traits: dict[str, int], start: int) -> list[tuple[int, int]]:
    """The row and column of a sprite's top left corner at each age."""
    shape = wave["shapes"][traits["shape"]]
    path = []
    for age, sway in enumerate(shape["sway"]):
        row = LANDING * age // (len(shape["sway"]) - 1)
        column = start + (-sway if traits["facing"] else sway)
        if row >= FOG_ROWS.start:
            column += wave["jumps"][traits["colour"]]
        bounced = PLACES - 1 - abs(column % (2 * PLACES - 2) - PLACES + 1)
        path.append((row, column % PLACES if shape["wraps"] else bounced))
    return path


def birth_traits(shape: int, mirrored: int, colour: int, start: int, lamp: int, elder: int) -> dict[str, int]:
    """Each is from 0 to 3. `elder` is the colour of the sprite that appeared before."""
    side = int(2 * start >= PLACES)
    return {"shape": shape, "facing": mirrored, "colour": colour, "side": side, "lamp": lamp, "elder": elder}


def worth(wave: Wave, traits: dict[str, int], last_catch: int) -> int:
    shape = wave["shapes"][traits["shape"]]
    known, place = traits | {"last catch": last_catch}, 0
    for name in shape["traits"]:
        place = 4 * place + known[name]
    return shape["worth"][place]
