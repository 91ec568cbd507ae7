"""Duel: play a card game whose rules nobody has explained, against rivals who have habits.

Which card takes a trick, what a prize is worth and how each rival chooses are hidden. Cards beat each other
in circles, so the rules alone earn little, and the rest comes from foreseeing the rival's card. A good bout
leads to the next table, with higher stakes, its own house rules and another rival. Above level 1, you are
seldom told who took a trick, and the pay is rounded.
"""

from typing import Any

from ..world import Terms, World
from .cards import BOUT, CARDS, HAND, RIVAL_HAND, Rules
from .environment import Match
from .rules import MOST_NET, SIZES, draw, explain

BOUTS = 8


def _cards(count: int, low: int = 0) -> dict[str, Any]:
    bounds = {"low": [low] * count, "high": [CARDS - 1] * count}
    return {"type": "multi_discrete", "shape": [count], "dtype": "int64", **bounds, "encoding": "list"}


def _worst(table: int, bouts: int, tables: int) -> int:
    """The most stakes that can be lost from here. To lose high ones, one must first win lower ones."""
    if not bouts:
        return 0
    lose = _worst(max(table - 1, 0), bouts - 1, tables) + table + 1
    return max(lose, _worst(min(table + 1, tables - 1), bouts - 1, tables))


def terms(level: int) -> Terms:
    size = SIZES[level]
    tables, most_pay = len(size.moods), MOST_NET + size.grain // 2
    spaces = {
        "table": {"type": "discrete", "n": tables, "start": 0},
        "trick": {"type": "discrete", "n": BOUT, "start": 0},
        "hand": _cards(HAND),
        "rival_hand": _cards(RIVAL_HAND),
        "prizes": _cards(2),
        "last": _cards(3, low=-1),
        "took": {"type": "discrete", "n": 3, "start": -1},
    }
    stakes = sum(min(bout + 1, tables) for bout in range(BOUTS))
    return Terms(
        observation_space={"type": "dict", "spaces": spaces},
        action_space={"type": "discrete", "n": HAND, "start": 0},
        steps=BOUTS * BOUT,
        score_range=(-_worst(0, BOUTS, tables) * most_pay, stakes * most_pay),
        words={
            "tables": tables,
            "moods": " to ".join(map(str, sorted({min(size.moods), max(size.moods)}))),
            "slips": round(100 * size.slips),
            "bouts": BOUTS,
            "told": size.told,
            "grain": size.grain,
        },
    )


class Duel(World[Rules]):
    terms = staticmethod(terms)
    draw = staticmethod(draw)
    explain = staticmethod(explain)
    environment = Match
