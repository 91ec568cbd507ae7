"""Arcade: catch falling sprites with a paddle, from 36 by 36 pixels alone.

Hidden are the sprites' shapes, how each flies, where it jumps behind the fog, and which are worth catching.
Good catches bring on the next wave, with new shapes, harder rules and higher stakes. Above level 1 the screen
is speckled, and the score comes only in blurred lumps.
"""

from ..world import Terms, World
from . import rules
from .environment import RUIN, Cabinet
from .screen import EVERY, LAMP, SIZE, SPEED, STEPS, Rules


class Arcade(World[Rules]):
    draw = staticmethod(rules.draw)
    explain = staticmethod(rules.explain)
    environment = Cabinet

    @staticmethod
    def terms(level: int) -> Terms:
        plan = rules.PLANS[level]
        frame = {"shape": [SIZE, SIZE], "dtype": "uint8", "encoding": "tensor", "low": 0, "high": LAMP + 1}
        most = STEPS // EVERY * len(plan.waves)
        return Terms(
            observation_space={"type": "box", **frame},
            action_space={"type": "discrete", "n": 2 * SPEED + 1},
            steps=STEPS,
            score_range=(RUIN, most),
            words={"waves": len(plan.waves), "quota": plan.quota, "payday": plan.payday, "ruin": RUIN},
        )
