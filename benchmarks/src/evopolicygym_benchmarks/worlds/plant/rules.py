"""Draws a line of units, and says it in words."""

from ..dice import Dice
from .mechanics import Rules, Term, Unit

WEATHER = 3
# For each level, how many quirks each unit of the line has.
QUIRKS = {
    1: (1, 1),
    2: (2, 4, 5, 6, 7, 8, 8, 9, 9, 10, 10, 10),
    3: (3, 5, 7, 8, 9, 10, 10, 10, 11, 11, 11, 11, 12, 12, 12, 12),
}
DELAYS = {1: (0, 1), 2: (1, 3), 3: (2, 4)}

VALVE_FAULTS = {
    "dead zone": (0.1, 0.25),
    "weak side": (0.25, 0.45),
    "curve": (0.4, 0.75),
    "backlash": (0.08, 0.2),
    "fatigue": (0.4, 0.6),
}
SIMPLE_QUIRKS = ("dead zone", "weak side", "curve")
LONE_QUIRKS = (*VALVE_FAULTS, "kink", "drag", "hum", "draught", "gust", "bent", "drifting", "kicked", "spiky")
LINKED_QUIRKS = ("reversal", "leak", "pull", "crosstalk")


def draw(dice: Dice, level: int) -> Rules:
    levers = dice.shuffled(range(len(QUIRKS[level]) + 1))
    units = []
    for place, count in enumerate(QUIRKS[level]):
        unit = _plain_unit(dice, level, levers[place])
        quirks = SIMPLE_QUIRKS if level == 1 else LONE_QUIRKS + LINKED_QUIRKS * (place > 0)
        for quirk in dice.sample(quirks, count):
            _add_quirk(dice, unit, quirk, place)
        unit["strength"] = dice.sign() * round(_needed_strength(unit) * dice.uniform(1, 1.2), 4)
        units.append(unit)
    return Rules(levers=len(levers), units=units)


def _plain_unit(dice: Dice, level: int, lever: int) -> Unit:
    topples = dice.chance(0.5)  # otherwise it swings ever wider
    return Unit(
        lever=lever,
        strength=0,
        valve={},
        reversal=None,
        delay=dice.integer(*DELAYS[level]),
        spring=_between(dice, 0.008, 0.02) if topples else _between(dice, -0.07, -0.03),
        damping=_between(dice, -0.1, 0) if topples else _between(dice, 0.06, 0.14),
        bends=[],
        pushes=[],
        load_spread=0.001 if level == 1 else 0.003,
        gain=dice.sign() * _between(dice, 0.6, 1.6),
        offset=_between(dice, -0.4, 0.4),
        errors=[],
        spike_chance=0,
    )


def _add_quirk(dice: Dice, unit: Unit, quirk: str, place: int) -> None:
    def term(low: float, high: float, shape: str, signal: str, knot: float = 0) -> Term:
        return Term(weight=dice.sign() * _between(dice, low, high), shape=shape, signal=signal, knot=knot)

    weather, earlier = f"weather {dice.below(WEATHER)}", dice.below(place)
    side, edge = dice.choice((("above", 1), ("below", -1)))
    edge_of_weather = edge * _between(dice, 0.35, 0.6)
    match quirk:
        case "kink":
            unit["bends"].append(term(0.015, 0.03, "excess", "level", _between(dice, -0.2, 0.2)))
        case "drag":
            unit["bends"].append(term(0.2, 0.4, "signed square", "speed"))
        case "hum":
            unit["pushes"].append(term(0.008, 0.016, "wave", "clock", _between(dice, 9, 24)))
        case "draught":
            unit["pushes"].append(term(0.012, 0.024, dice.choice(("plain", "signed square")), weather))
        case "gust":
            unit["pushes"].append(term(0.012, 0.024, side, weather, edge_of_weather))
        case "leak":
            unit["pushes"].append(term(0.2, 0.4, "plain", f"force {earlier}"))
        case "pull":
            unit["pushes"].append(term(0.02, 0.04, dice.choice(("plain", "square")), f"level {earlier}"))
        case "reversal":
            unit["reversal"] = term(1, 1, side, weather, edge_of_weather)
        case "bent":
            unit["errors"].append(term(0.15, 0.3, "square", f"level {place}"))
        case "drifting":
            unit["errors"].append(term(0.1, 0.2, "plain", weather))
        case "kicked":
            unit["errors"].append(term(0.6, 1.2, "plain", f"force {place}"))
        case "crosstalk":
            unit["errors"].append(term(0.2, 0.5, "plain", f"level {earlier}"))
        case "spiky":
            unit["spike_chance"] = _between(dice, 0.03, 0.06)
        case _:
            unit["valve"][quirk] = _between(dice, *VALVE_FAULTS[quirk])


def _needed_strength(unit: Unit) -> float:
    """Enough to steer against the usual forces, even on the valve's weak side."""
    needed = 0.05 + 0.6 * abs(unit["spring"])
    for term in unit["bends"] + unit["pushes"]:
        needed += 0.7 * min(abs(term["weight"]), 0.03)
    return needed / (1 - unit["valve"].get("weak side", 0)) / (1 - unit["valve"].get("fatigue", 0) / 2)


def _between(dice: Dice, low: float, high: float) -> float:
    return round(dice.uniform(low, high), 4)


def explain(rules: Rules) -> str:
    return "\n".join(_explain_unit(place, unit) for place, unit in enumerate(rules["units"]))


def _explain_unit(place: int, unit: Unit) -> str:
    lines = [
        f"Unit {place}: lever {unit['lever']}, with strength {unit['strength']} and delay {unit['delay']}.",
        *(f"Its valve has a {fault} of {size}." for fault, size in unit["valve"].items()),
        f"Its own force is {unit['spring']} * level {unit['damping']:+} * speed{_sum(unit['bends'])}.",
        f"Its gauge shows {unit['offset']} {unit['gain']:+} * (level{_sum(unit['errors'])}).",
    ]
    if unit["pushes"]:
        lines.append(f"From outside come{_sum(unit['pushes'])}.")
    if when := unit["reversal"]:
        lines.append(f"Its valve works backwards while {when['signal']} is {when['shape']} {when['knot']}.")
    if unit["spike_chance"]:
        lines.append(f"A reading is a spike with a chance of {unit['spike_chance']}.")
    return "\n  ".join(lines)


def _sum(terms: list[Term]) -> str:
    words = ""
    for term in terms:
        arguments = f"{term['signal']}, {term['knot']}" if term["knot"] else term["signal"]
        words += f" {term['weight']:+} * {term['shape']}({arguments})"
    return words
