"""Workshop: turn blanks into the pieces that orders ask for, with tools whose effects are unknown.

Each tool follows a hidden list of conditional rules, and another list for each material. A material arrives
only when an order for the one before it is filled, so random play sees the first alone. Above level 1, rules
are many and narrow, and also read state that no observation shows.
"""

from ..world import Terms, World
from .environment import Bench
from .rules import SIZES, Rules, draw, explain
from .tools import TRAITS, VALUES


def terms(level: int) -> Terms:
    size = SIZES[level]
    traits = {
        "type": "multi_discrete",
        "shape": [TRAITS],
        "dtype": "int64",
        "low": [0] * TRAITS,
        "high": [VALUES - 1] * TRAITS,
        "encoding": "list",
    }
    material = {"type": "discrete", "n": size.materials, "start": 0}
    return Terms(
        observation_space={
            "type": "dict",
            "spaces": {"material": material, "piece": traits, "order": traits},
        },
        action_space={"type": "discrete", "n": size.tools + 1, "start": 0},
        steps=size.steps,
        score_range=(0, size.steps),
        words={
            "materials": size.materials,
            "tools": size.tools,
            "last_tool": size.tools - 1,
            "branches": size.branches,
            "tests": " or ".join(map(str, sorted(set(size.tests)))),
        },
    )


class Workshop(World[Rules]):
    terms = staticmethod(terms)
    draw = staticmethod(draw)
    explain = staticmethod(explain)
    environment = Bench
