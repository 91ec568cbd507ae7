"""Console: open the locks of a device that answers in lines of text, and has no manual.

Its words, the form of a command, its menus and the cipher of each lock are hidden. Every refusal tells a
little, and each lock guards the menu in which the next ones lie. Above level 1, lines need a checksum,
ciphers remember earlier lines, some locks stay barred until a secret knock, and hints are few and partial.
"""

from ..world import Terms, World
from .environment import CHARACTERS, LONGEST, Device
from .rules import SIZES, Rules, draw, explain


def terms(level: int) -> Terms:
    size = SIZES[level]
    text = {"type": "text", "min_length": 0, "characters": CHARACTERS}
    locks = len(size.tiers) * size.width
    return Terms(
        observation_space=text | {"max_length": 200, "characters": CHARACTERS + "\n"},
        action_space=text | {"max_length": LONGEST},
        steps=size.steps,
        score_range=(0, locks),
        words={
            "locks": locks,
            "longest": LONGEST,
            "knock": size.knock,
            "hints": size.hints,
            "shown": size.shown[0],
            "garbled": round(100 * size.garbled),
            "operations": max(len(recipe) for recipe in size.tiers),
        },
    )


class Console(World[Rules]):
    terms = staticmethod(terms)
    draw = staticmethod(draw)
    explain = staticmethod(explain)
    environment = Device
