"""Draws an Arcade's rules, and says them in words."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from ..dice import Dice
from .screen import SPRITE, Rules, Shape, Wave, mask


class Plan(NamedTuple):
    waves: tuple[str, ...]  # for each, the form of its shapes' rules
    quota: int
    payday: int
    blur: float
    speckles: int


# The expert spends about as long in each of six waves, so the first three hold under a third of its score.
_DEEP_WAVES = ("forked either", "odd", "forked either")
PLANS = {
    1: Plan(("one", "either"), quota=10, payday=1, blur=0, speckles=0),
    2: Plan(("one", "either", "fork", *_DEEP_WAVES), quota=4, payday=40, blur=2, speckles=20),
    3: Plan(("either", "fork", "odd", *_DEEP_WAVES), quota=4, payday=50, blur=3, speckles=40),
}

# Each form's words, how many tests it takes, and its verdict. All pass half of the sprites.
_FORMS: dict[str, tuple[str, int, Callable[..., bool]]] = {
    "one": ("{}", 1, lambda a: a),
    "either": ("just one holds of: {}; {}", 2, lambda a, b: a != b),
    "odd": ("an odd number hold of: {}; {}; {}", 3, lambda a, b, c: a ^ b ^ c),
    "fork": ("{1} if {0}, and otherwise when {2}", 3, lambda a, b, c: b if a else c),
    "forked either": (
        "{1} if {0}, and otherwise when just one holds of: {2}; {3}",
        4,
        lambda a, b, c, d: b if a else c != d,
    ),
}
_TWO_VALUED = ("facing", "side", "lamp")
_APART = 4  # pixels in which any two sprites differ, at least


def draw(dice: Dice, level: int) -> Rules:
    plan = PLANS[level]
    taken: list[int] = []
    waves = []
    for number, form in enumerate(plan.waves):
        traits = ["colour", "lamp"] if level == 1 else ["colour", *_TWO_VALUED]
        if level > 1 and number:
            traits += ["elder", "last catch"]
        shapes = [_shape(dice, level, form, traits, taken) for _ in range(4)]
        jumps = [0] * 4 if level == 1 else dice.sample((-12, -9, -6, 0, 6, 9, 12), 4)
        waves.append(Wave(shapes=shapes, jumps=jumps))
    return Rules(
        waves=waves,
        quota=plan.quota,
        payday=plan.payday,
        blur=plan.blur,
        speckles=plan.speckles,
        fog=level > 1,
    )


def _shape(dice: Dice, level: int, form: str, known: list[str], taken: list[int]) -> Shape:
    words, count, verdict = _FORMS[form]
    traits = dice.sample(known, count)
    passes = [[dice.below(2)] if name in _TWO_VALUED else sorted(dice.sample(range(4), 2)) for name in traits]
    tests = [[value in passing for value in range(4)] for passing in passes]
    return Shape(
        pixels=_pixels(dice, taken),
        sway=_sway(dice, level),
        wraps=dice.chance(0.5),
        traits=traits,
        worth=[1 if verdict(*results) else -1 for results in product(*tests)],
        rule=words.format(*map("{} is in {}".format, traits, passes, strict=True)),
    )


def _pixels(dice: Dice, taken: list[int]) -> list[int]:
    """`taken` has the sprites so far, and their mirror images, as bits."""
    while True:
        lit = dice.sample(range(SPRITE**2), dice.integer(9, 11))
        plain, mirrored = (sum(1 << (place ^ flip) for place in lit) for flip in (0, SPRITE - 1))
        full = len({place % SPRITE for place in lit}) == len({place // SPRITE for place in lit}) == SPRITE
        if full and all((plain ^ other).bit_count() >= _APART for other in (*taken, mirrored)):
            taken += [plain, mirrored]
            return [int(place in lit) for place in range(SPRITE**2)]


def _sway(dice: Dice, level: int) -> list[int]:
    life, pace, turn = dice.choice((10, 12, 15)), dice.sign() * dice.integer(1, 2), dice.integer(2, 5)
    gaits: list[Callable[[int], int]] = [
        lambda age: pace * age // 2,  # drifts
        lambda age: pace * (turn - abs(age % (2 * turn) - turn)),  # zigzags
        lambda age: pace * age * age // 16,  # curves
        lambda age: pace * max(0, age - turn - 2),  # veers
    ]
    gait = dice.choice(gaits[:2] if level == 1 else gaits)
    return [gait(age) for age in range(life + 1)]


def explain(rules: Rules) -> str:
    lines = [
        "Traits count from 0, so colour 0 is the pixel 1. Facing 1 is the mirror image, and sways the other",
        "way. Side 0 is a start in the left half. The elder is the colour of the sprite before.",
    ]
    for number, wave in enumerate(rules["waves"], 1):
        lines.append(f"Wave {number}: from row 20 on, the colours are shifted by {wave['jumps']} columns.")
        for place, shape in enumerate(wave["shapes"]):
            drawn = "/".join("".join(".#"[lit] for lit in row) for row in mask(shape, 0).tolist())
            edge = "wraps around" if shape["wraps"] else "bounces"
            lines.append(f"  Shape {place}, {drawn}, {edge} and sways by {shape['sway']}.")
            lines.append(f"    It is good when {shape['rule']}.")
    return "\n".join(lines)
