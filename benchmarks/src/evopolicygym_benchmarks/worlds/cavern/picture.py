"""The part of a floor that has been seen, lit where it is in view."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..canvas import GREY, HUES, NIGHT, PANEL, RED, TEAL, WHITE, YELLOW, Canvas
from .cave import FULL_HEALTH, REACH, SIZE, Cell, Glyph, is_ground

_TILE, _TOP = 26, 28
_GEM = abs(np.indices((9, 9)) - 4).sum(axis=0) <= 4
_STEPS = np.tri(4, dtype=bool)


def picture(seen: dict[Cell, int], observation: dict[str, Any]) -> NDArray[np.uint8]:
    canvas = Canvas(SIZE * _TILE, SIZE * _TILE + _TOP)
    for (row, column), glyph in seen.items():
        _tile(canvas, column * _TILE, _TOP + row * _TILE, glyph, observation["open"])
    left, top = (observation["column"] - REACH) * _TILE, _TOP + (observation["row"] - REACH) * _TILE
    canvas.outline(left, top, (2 * REACH + 1) * _TILE, (2 * REACH + 1) * _TILE, WHITE)
    canvas.disc(left + (REACH + 0.5) * _TILE, top + (REACH + 0.5) * _TILE, 8, WHITE)
    for (down, across), kind in np.ndenumerate(np.asarray(observation["creatures"])):
        if kind:
            x, y = left + (across + 0.5) * _TILE, top + (down + 0.5) * _TILE
            canvas.disc(x, y, 9, HUES[-int(kind)])
            canvas.disc(x - 4, y - 2, 2, NIGHT)
            canvas.disc(x + 4, y - 2, 2, NIGHT)
    canvas.rectangle(0, 0, SIZE * _TILE, _TOP, NIGHT)
    canvas.text(4, 7, f"Floor {observation['floor']}", WHITE, 2)
    for point in range(FULL_HEALTH):
        canvas.disc(150 + 14 * point, 13, 5, RED if point < observation["health"] else PANEL)
    return canvas.pixels


def _tile(canvas: Canvas, x: int, y: int, glyph: int, unsealed: bool) -> None:
    if is_ground(glyph):
        red, green, blue = (20 + shade // 3 for shade in HUES[glyph % len(HUES)])
        canvas.rectangle(x, y, _TILE - 1, _TILE - 1, (red, green, blue))
        return
    canvas.rectangle(x, y, _TILE, _TILE, PANEL)
    hue = HUES[glyph % 10]
    match glyph - glyph % 10:
        case Glyph.RUNE:
            canvas.outline(x + 2, y + 2, 22, 22, hue, 2)
            canvas.text(x + 8, y + 6, "ABCD"[glyph % 10], hue, 2)
        case Glyph.IDOL:
            canvas.disc(x + 13, y + 7, 5, YELLOW)
            canvas.rectangle(x + 6, y + 13, 15, 11, hue)
        case Glyph.STAIRS:
            canvas.stamp(x + 3, y + 3, _STEPS, hue if unsealed else GREY, 5)
            canvas.rectangle(x + 3, y + 21, 20, 3, hue)
        case Glyph.CRYSTAL:
            canvas.stamp(x + 4, y + 4, _GEM, TEAL, 2)
