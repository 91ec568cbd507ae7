"""The waiting orders, above a chart of what each bay has loaded lately."""

from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..canvas import GREY, HUES, NIGHT, PANEL, RED, WHITE, YELLOW, Canvas
from .yard import BAYS, Order

_WIDTH, _NOW, _TICK = 420, 410, 9


class Load(NamedTuple):
    bay: int
    start: int
    end: int
    order: Order


def picture(slots: list[Order | None], loads: list[Load], clock: int, score: float) -> NDArray[np.uint8]:
    canvas = Canvas(_WIDTH, 300)
    canvas.text(10, 8, f"Score {score:.0f}", WHITE, 2)
    canvas.text(314, 8, f"Tick {clock:3}", GREY, 2)
    for slot, order in enumerate(slots):
        x = 10 + 40 * slot
        canvas.rectangle(x, 32, 37, 98, PANEL)
        if order:
            for unit in range(order.size):
                canvas.rectangle(x + 6, 88 - 16 * unit, 25, 14, HUES[order.goods])
            for star in range(order.grade):
                canvas.disc(x + 6 + 8 * star, 43, 3, YELLOW)
            canvas.text(x + 14, 106, ascii_uppercase[order.client], WHITE, 2)
            due = order.deadline - clock
            canvas.rectangle(x, 125, due, 5, RED if due < 6 else GREY)
    for bay in range(BAYS):
        canvas.rectangle(0, 142 + 38 * bay, _NOW, 34, PANEL)
    for bay, start, end, order in loads:
        x, y = _NOW - (clock - start) * _TICK, 145 + 38 * bay
        canvas.rectangle(x, y, (min(end, clock) - start) * _TICK - 1, 28, HUES[order.goods])
        canvas.text(x + 2, y + 19, ascii_uppercase[order.client], NIGHT)
        for star in range(order.grade):
            canvas.rectangle(x + 2, y + 2 + 4 * star, 5, 3, NIGHT)
    canvas.rectangle(0, 142, 46, 152, NIGHT)
    for bay in range(BAYS):
        canvas.text(10, 155 + 38 * bay, f"Bay {bay}")
    return canvas.pixels
