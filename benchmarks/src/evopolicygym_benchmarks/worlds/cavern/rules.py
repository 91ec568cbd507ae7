"""Draws a Cavern's rules, and says them in words."""

from itertools import product

from ..dice import Dice
from .cave import Creature, Floor, Ground, Rules, Seal

GROUNDS_ON_A_FLOOR = 5

# For each floor: the touches that its seal takes, how many seals the idol chooses from, its riddle's shape.
FLOORS = {
    1: [(2, 1, "table")] * 5,
    2: [
        (2, 1, "table"),
        (3, 1, "table"),
        (3, 1, "sum"),
        (3, 2, "fork"),
        (3, 2, "grid"),
        (4, 2, "long sum"),
        (4, 2, "grid"),
    ],
    3: [
        (3, 1, "table"),
        (3, 2, "sum"),
        (3, 2, "grid"),
        (4, 2, "long sum"),
        (4, 4, "grid"),
        (4, 4, "fork"),
        (4, 4, "grid"),
        (4, 4, "long sum"),
        (4, 4, "grid"),
    ],
}
_CLUES_IN = {"table": 1, "sum": 2, "grid": 2, "long sum": 3, "fork": 3}
_BURNS = {
    "never": "never burns",
    "always": "burns whoever enters it",
    "along": "burns on a move into or out of it along axis {detail} (0 is north-south)",
    "beside": "burns on a move between it and ground {detail}",
    "pulse": "burns whoever enters it when the clock modulo {period} is {detail}",
}
_SEALS = {
    "order": "the latest touches are {}",
    "toggles": "just the runes {} were touched an odd number of times",
    "dials": "the touches since that of any other rune are {}, in any order and each modulo 3",
}


def draw(dice: Dice, level: int) -> Rules:
    plans = FLOORS[level]
    deeds = dice.shuffled(["bites", "bites", "heals", "reseals"])
    return Rules(
        grounds=_grounds(dice, level, len(plans) + GROUNDS_ON_A_FLOOR),
        floors=[_floor(dice, level, depth, *plan) for depth, plan in enumerate(plans)],
        creatures=[Creature(does=does, turn=dice.integer(1, 3)) for does in deeds],
        crowd=min(level, 2),
    )


def _grounds(dice: Dice, level: int, count: int) -> list[Ground]:
    """A floor has five grounds in a row. One or two of them bar the way, so it can be crossed with care."""
    ways = ["never", "always"] if level == 1 else ["never", *_BURNS]
    while True:
        burns = ["never"] + [dice.choice(ways) for _ in range(count - 1)]
        floors = [burns[first : first + GROUNDS_ON_A_FLOOR] for first in range(1, count - 4)]
        if all(on.count("always") < 2 and on.count("always") + on.count("along") in (1, 2) for on in floors):
            break
    grounds = []
    for glyph, way in enumerate(burns):
        period = dice.integer(2, 4)
        near = [other for other in (glyph - 2, glyph - 1, glyph + 1, glyph + 2) if 0 < other < count]
        detail = dice.choice({"along": [0, 1], "beside": near}.get(way, range(period)))
        grounds.append(Ground(burns=way, detail=detail, period=period))
    return grounds


def _floor(dice: Dice, level: int, depth: int, touches: int, variants: int, shape: str) -> Floor:
    seals = [_seal(dice, touches) for _ in range(variants)]
    known = ["idol", "crystals"] if level == 1 else ["idol", "crystals", "quarter"]
    if depth:
        known += [f"{name} above" for name in known]
    if depth and level > 1:
        known += ["stairs above"] + ["idol above above"] * (depth > 1)
    clues = dice.sample(known, _CLUES_IN[shape])
    tables = [dice.shuffled(range(4)) for _ in clues]
    terms = [f"{table}[{clue}]" for table, clue in zip(tables, clues, strict=True)]
    entries = product(*tables)
    if shape == "fork":
        stairs = [first if test < 2 else second for test, first, second in entries]
        riddle = "{1} if {0} < 2, else {2}".format(*terms)
    elif shape == "grid":
        rows = [dice.shuffled(range(4)) for _ in range(4)]
        stairs = [entry for row in rows for entry in row]
        riddle = "{}[{}][{}]".format(rows, *clues)
    else:
        stairs = [sum(entry) % 4 for entry in entries]
        riddle = " + ".join(terms) + ", modulo 4" * (len(terms) > 1)
    return Floor(seals=dice.shuffled(seals * (4 // variants)), clues=clues, stairs=stairs, riddle=riddle)


def _seal(dice: Dice, touches: int) -> Seal:
    shape = dice.choice(["order", "order", "toggles" if touches < 4 else "dials"])
    if shape == "toggles":
        return Seal(shape=shape, runes=dice.sample(range(4), touches))
    if shape == "dials":
        return Seal(shape=shape, runes=sorted(dice.sample(dice.sample(range(4), 3) * 2, touches)))
    runes = [dice.below(4)]
    while len(runes) < touches:
        runes.append((runes[-1] + dice.integer(1, 3)) % 4)
    return Seal(shape=shape, runes=runes)


def explain(rules: Rules) -> str:
    lines = ["Runes, idols, stairs and clues count from 0. The quarters are NW, NE, SW and SE."]
    for glyph, ground in enumerate(rules["grounds"][1:], 1):
        lines.append(f"Ground {glyph} {_BURNS[ground['burns']].format_map(ground)}.")
    for kind, creature in enumerate(rules["creatures"], 1):
        lines.append(f"Creature {kind} {creature['does']}; blocked, it turns {90 * creature['turn']}° right.")
    for number, floor in enumerate(rules["floors"], 1):
        lines.append(f"Floor {number}: the sound stairs are {floor['riddle']}.")
        whens = [_SEALS[seal["shape"]].format(seal["runes"]) for seal in floor["seals"]]
        for when in dict.fromkeys(whens):
            idols = [idol for idol in range(4) if whens[idol] == when]
            lines.append(f"  With the idols {idols}, the seal breaks when {when}.")
    return "\n".join(lines)
