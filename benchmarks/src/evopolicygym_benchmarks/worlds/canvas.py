"""Drawing for `render()`, with NumPy alone. x runs right and y down; what falls outside is cut off."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

type Colour = tuple[int, int, int]

# One palette, so that the Worlds look like a set.
NIGHT: Colour = (20, 24, 33)
PANEL: Colour = (34, 40, 54)
GREY: Colour = (104, 114, 134)
WHITE: Colour = (232, 236, 243)
RED: Colour = (240, 98, 98)
ORANGE: Colour = (246, 160, 77)
YELLOW: Colour = (240, 214, 96)
GREEN: Colour = (104, 208, 132)
TEAL: Colour = (78, 205, 205)
BLUE: Colour = (98, 160, 246)
PURPLE: Colour = (178, 134, 242)
PINK: Colour = (242, 136, 196)
HUES = (BLUE, ORANGE, GREEN, PINK, YELLOW, TEAL, PURPLE, RED)

# A character's cell at scale 1, with the gap to the next.
CHARACTER_WIDTH, CHARACTER_HEIGHT = 6, 7


class Canvas:
    """`pixels` is the picture, as `render()` returns it."""

    def __init__(self, width: int, height: int, background: Colour = NIGHT) -> None:
        self.pixels: NDArray[np.uint8] = np.full((height, width, 3), background, np.uint8)

    def rectangle(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        left, top, right, bottom = (max(0, round(edge)) for edge in (x, y, x + width, y + height))
        self.pixels[top:bottom, left:right] = colour

    def outline(self, x: float, y: float, width: float, height: float, colour: Colour, pen: int = 1) -> None:
        self.rectangle(x, y, width, pen, colour)
        self.rectangle(x, y + height - pen, width, pen, colour)
        self.rectangle(x, y, pen, height, colour)
        self.rectangle(x + width - pen, y, pen, height, colour)

    def line(self, x0: float, y0: float, x1: float, y1: float, colour: Colour, pen: int = 1) -> None:
        count = round(max(abs(x1 - x0), abs(y1 - y0))) + 2
        xs, ys = (np.linspace(*ends, count).round().astype(int) - pen // 2 for ends in ((x0, x1), (y0, y1)))
        down, across = np.indices((pen, pen)).reshape(2, -1, 1)
        self._paint(xs + across, ys + down, colour)

    def path(self, points: Iterable[tuple[float, float]], colour: Colour, pen: int = 1) -> None:
        for start, end in pairwise(points):
            self.line(*start, *end, colour, pen)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """Around its centre."""
        reach = int(radius)
        down, across = np.ogrid[-reach : reach + 1, -reach : reach + 1]
        self.stamp(round(x) - reach, round(y) - reach, down**2 + across**2 <= radius * (radius + 0.8), colour)

    def stamp(self, x: float, y: float, mask: NDArray[np.bool_], colour: Colour, scale: int = 1) -> None:
        """Paint where `mask` is true, from its top left corner."""
        ys, xs = np.nonzero(mask.repeat(scale, 0).repeat(scale, 1))
        self._paint(xs + round(x), ys + round(y), colour)

    def text(self, x: float, y: float, text: str, colour: Colour = WHITE, scale: int = 1) -> None:
        """One line in capitals, from its top left corner. A character that the font lacks shows as `?`."""
        font = _font()
        for place, character in enumerate(text.upper()):
            self.stamp(x + place * CHARACTER_WIDTH * scale, y, font.get(character, font["?"]), colour, scale)

    def _paint(self, xs: NDArray[np.intp], ys: NDArray[np.intp], colour: Colour) -> None:
        height, width, _ = self.pixels.shape
        inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
        self.pixels[ys[inside], xs[inside]] = colour


@cache
def _font() -> dict[str, NDArray[np.bool_]]:
    """Each block of font.txt is a row of characters, with their pictures below them."""
    font = {" ": np.zeros((CHARACTER_HEIGHT, CHARACTER_WIDTH - 1), bool)}
    for block in (files(__package__) / "font.txt").read_text("utf-8").split("\n\n"):
        for character, *rows in zip(*(line.split() for line in block.splitlines()), strict=True):
            font[character] = np.array([list(row) for row in rows]) == "#"
    return font
