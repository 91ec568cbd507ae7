"""Cavern: descend through caves that are new in each Episode, seeing two cells around.

On each floor, runes break a seal on four stairs, and clues that lie far apart say which of them is sound.
Hidden are the ground that burns and when, what the creatures do, and each floor's seal and riddle. A floor's
rules show only to a Policy that has mapped, remembered and solved those above it.
"""

from ..world import Terms, World
from . import rules
from .cave import FULL_HEALTH, MOVES, SIZE, VIEW, Glyph, Rules
from .environment import Descent


class Cavern(World[Rules]):
    draw = staticmethod(rules.draw)
    explain = staticmethod(rules.explain)
    environment = Descent

    @staticmethod
    def terms(level: int) -> Terms:
        floors = len(rules.FLOORS[level])
        steps = 160 * floors
        grid = {"type": "box", "shape": [VIEW, VIEW], "dtype": "uint8", "encoding": "tensor", "low": 0}
        spaces = {
            "view": grid | {"high": int(Glyph.CRYSTAL)},
            "creatures": grid | {"high": 4},
            "row": {"type": "discrete", "n": SIZE},
            "column": {"type": "discrete", "n": SIZE},
            "floor": {"type": "discrete", "n": floors, "start": 1},
            "health": {"type": "discrete", "n": FULL_HEALTH + 1},
            "open": {"type": "discrete", "n": 2},
            "clock": {"type": "discrete", "n": steps + 1},
        }
        return Terms(
            observation_space={"type": "dict", "spaces": spaces},
            action_space={"type": "discrete", "n": len(MOVES)},
            steps=steps,
            score_range=(0, 5 * sum(range(floors + 1))),
            words={"floors": floors},
            success="Taking the sound stairs of the last floor.",
        )
