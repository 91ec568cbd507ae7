"""Draws a device, and says how it works."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from ..dice import Dice
from .protocol import DIGITS, Frame, Operation


class Size(NamedTuple):
    tiers: tuple[str, ...]  # for each depth, the operations of a cipher: L is linear modulo 10, and N is not
    shown: tuple[int, ...]  # for each depth, how many digits of the right code a hint shows
    width: int  # locks at each depth
    steps: int
    hints: int  # wrong codes in an Episode that get one
    garbled: float = 0.0  # the chance that a digit of a hint is a random one
    memory: tuple[str, ...] = ()  # what ciphers may recall
    barred: int = 0  # locks that need a knock
    knock: int = 0  # its length
    checked: bool = False  # whether lines have a checksum


SIZES = {
    1: Size(tiers=("LL", "LL", "N", "N"), shown=(DIGITS,) * 4, width=3, steps=24, hints=24),
    2: Size(
        tiers=("LL", "LN", "LNL", "NLN", "NLNL"),
        shown=(3, 3, 2, 2, 1),
        width=4,
        steps=60,
        hints=12,
        garbled=0.05,
        memory=("serial", "challenge", "code"),
        barred=6,
        knock=3,
        checked=True,
    ),
    3: Size(
        tiers=("LL", "NL", "LNL", "NLN", "LNLN", "NLNLN"),
        shown=(2, 2, 1, 1, 1, 1),
        width=4,
        steps=80,
        hints=8,
        garbled=0.15,
        memory=("serial", "challenge", "code"),
        barred=10,
        knock=3,
        checked=True,
    ),
}

REPLIES = {
    "hello": "greets",
    "form": "refuses a malformed line",
    "check": "refuses a wrong checksum",
    "verb": "refuses an unknown verb",
    "done": "accepts a verb",
    "barred": "says that a lock is barred",
    "wrong": "refuses a wrong code",
    "open": "opens a lock",
}
_OPERATIONS = {
    "reorder": "take the digits at the places {}",
    "add": "add the digits {}",
    "recall": "add the digits of the remembered {}",
    "scale": "multiply each digit by {}",
    "accumulate": "take running sums",
    "neighbour": "add to each digit the one {} to its right, going round",
    "substitute": "replace the digits 0 to 9 by {}",
    "multiply": "multiply the whole number by {}",
    "spin": "rotate left by the digit at place {}",
    "sort": "sort the three digits from place {}",
}
_CHECKSUM = (
    "The check starts at {}. For each character of the verb and the code, multiply it by {} and add the "
    "character's number, modulo {}. Then add {} for each line that has passed."
)
_IDLE_VERBS = 4
_MARKS = "!#$%&*+,-./:;=@^_|~"


class Menu(TypedDict):
    """Each menu but the first lies behind a lock in its parent."""

    name: str
    parent: int
    lock: str  # the verb in the parent
    cipher: list[Operation]
    shown: int  # digits in a hint
    knock: list[str]  # idle verbs of the parent
    back: str
    home: str
    idle: list[str]


class Rules(TypedDict):
    frame: Frame
    replies: dict[str, str]
    menus: list[Menu]
    hints: int
    garbled: float


def draw(dice: Dice, level: int) -> Rules:
    size, words = SIZES[level], _words(dice)
    menus = [_menu(words, 0, [], 0)]
    parents = [0]
    for recipe, shown in zip(size.tiers, size.shown, strict=True):
        for _ in range(size.width):
            menus.append(_menu(words, dice.choice(parents), _cipher(dice, recipe, size), shown))
        parents = list(range(len(menus)))[-size.width :]
    for menu in dice.sample(menus[1 + size.width :], size.barred):
        menu["knock"] = dice.sample(menus[menu["parent"]]["idle"], size.knock)
    return Rules(
        frame=_frame(dice, size),
        replies={kind: next(words).upper() for kind in REPLIES},
        menus=menus,
        hints=size.hints,
        garbled=size.garbled,
    )


def _words(dice: Dice) -> Iterator[str]:
    """Made-up words, none twice."""
    used = set()
    while True:
        word = "".join(dice.choice(letters) for letters in ("bdfgklmnprstvz", "aeiou") * 2)
        if word not in used:
            used.add(word)
            yield word


def _menu(words: Iterator[str], parent: int, cipher: list[Operation], shown: int) -> Menu:
    name, lock, back, home, *idle = (next(words) for _ in range(4 + _IDLE_VERBS))
    return Menu(
        name=name,
        parent=parent,
        lock=lock,
        cipher=cipher,
        shown=shown,
        knock=[],
        back=back,
        home=home,
        idle=idle,
    )


def _frame(dice: Dice, size: Size) -> Frame:
    fields = dice.shuffled(["{verb}", "{code}", "{check}"][: 2 + size.checked])
    form = "".join(dice.choice(_MARKS) + field for field in fields)
    modulus = dice.choice((61, 67, 71, 73, 79, 83, 89, 97))
    weight = dice.integer(1, modulus - 1) * size.checked
    return Frame(form=form, checksum=[dice.below(modulus), dice.integer(2, modulus - 2), modulus, weight])


def _cipher(dice: Dice, recipe: str, size: Size) -> list[Operation]:
    return [_linear(dice, size.memory) if letter == "L" else _nonlinear(dice) for letter in recipe]


def _linear(dice: Dice, memory: tuple[str, ...]) -> Operation:
    places, turn = list(range(DIGITS)), dice.integer(1, DIGITS - 1)
    orders = (places[::-1], places[turn:] + places[:turn], [place ^ 1 for place in places])
    operations: list[Operation] = [
        ("reorder", dice.choice(orders)),
        ("add", [dice.integer(1, 9) for _ in places]),
        ("scale", dice.choice((3, 7, 9))),
        ("accumulate", None),
        ("neighbour", turn),
    ]
    return dice.choice(operations + [("recall", source) for source in memory])


def _nonlinear(dice: Dice) -> Operation:
    chosen = dice.choice(([0, 2, 4, 6, 8], [1, 3, 5, 7, 9], [0, 1, 2, 3, 4], [5, 6, 7, 8, 9]))
    operations: list[Operation] = [
        ("substitute", dice.shuffled(range(10))),
        ("multiply", 10 * dice.integer(1, 9) + dice.choice((1, 3, 7, 9))),
        ("spin", dice.below(DIGITS)),
        ("sort", dice.below(DIGITS - 2)),
        ("branch", [dice.below(DIGITS), chosen, _linear(dice, ())]),
    ]
    return dice.choice(operations)


def explain(rules: Rules) -> str:
    frame, menus = rules["frame"], rules["menus"]
    lines = [f"A line has the form {frame['form']}"]
    if "{check}" in frame["form"]:
        lines.append(_CHECKSUM.format(*frame["checksum"]))
    lines += [f"{rules['replies'][kind]} {meaning}." for kind, meaning in REPLIES.items()]
    for menu in menus:
        idle = ", ".join(menu["idle"])
        lines.append(f"In {menu['name']}, {menu['back']} goes up and {menu['home']} home; {idle} are idle.")
        if menu["cipher"]:
            knock = f", after the knock {' '.join(menu['knock'])}" * bool(menu["knock"])
            lines.append(f"  It lies behind {menu['lock']} in {menus[menu['parent']]['name']}{knock}.")
            lines.append(f"  Its code: {'; '.join(map(_say, menu['cipher']))}.")
    return "\n".join(lines)


def _say(operation: Operation) -> str:
    kind, given = operation
    if kind == "branch":
        return f"if the digit at place {given[0]} is in {given[1]}, {_say(given[2])}"
    return _OPERATIONS[kind].format(given)
