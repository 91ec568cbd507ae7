"""Draws the game and the rivals of a task, and says how they work."""

from typing import NamedTuple

from ..dice import Dice
from .cards import BOUT, RANKS, SUITS, Clause, Mood, Rules, Table, Test


class Size(NamedTuple):
    house_rules: tuple[int, ...]  # for each table, its clauses before those that all share
    moods: tuple[int, ...]  # for each table
    cues: tuple[str, ...]
    slips: float
    told: int = BOUT
    grain: int = 1
    doubles: bool = False
    restless: bool = False


_CUES = ("prize", "last yours", "last rivals", "next prize", "last prize", "earlier yours", "earlier rivals")
SIZES = {
    1: Size(house_rules=(0, 0), moods=(2, 2), cues=_CUES[:3], slips=0.05),
    2: Size(
        house_rules=(2, 3, 4, 5, 5, 5),
        moods=(4, 5, 6, 7, 8, 8),
        cues=_CUES,
        slips=0.1,
        told=2,
        grain=3,
        doubles=True,
        restless=True,
    ),
    3: Size(
        house_rules=(2, 4, 5, 6, 6, 6, 6),
        moods=(5, 8, 10, 12, 12, 12, 12),
        cues=_CUES,
        slips=0.12,
        told=1,
        grain=5,
        doubles=True,
        restless=True,
    ),
}

# Each task deals these out anew. Prizes are worth 0 on the whole, so that to take every trick earns nothing.
_SUIT_WORTH, _RANK_WORTH = (-2, -1, 0, 1, 2), (-1, -1, 0, 0, 0, 1, 1)
_WORTHS = sorted(abs(suit + rank) for suit in _SUIT_WORTH for rank in _RANK_WORTH)
MOST_NET = 2 * sum(_WORTHS[-BOUT:])

_WORDS = {
    "always": "always",
    "never": "never",
    "took": "if you took the trick",
    "suit": "if the suit of `{0[0]}` is in {0[1]}",
    "rank": "if the rank of `{0[0]}` is in {0[1]}",
    "total": "if the sum of the two ranks is in {0}",
    "gap": "if the gap between the two ranks is in {0}",
    "suit wheel": "each suit of the circle {0} beats the next two",
    "rank wheel": "each rank of the circle {0} beats the next three",
    "suit trump": "the suit that {0} gives for the prize's suit is trumps",
    "rank trump": "the rank that {0} gives for the prize's rank is trumps",
    "climb": "the first rank upward from the cue's plus {0[0]}, going round",
    "descend": "the first rank downward from the cue's plus {0[0]}, going round",
    "follow": "the first suit upward from what {0} gives for the cue's suit, going round",
    "place": "the card at the place that {0} gives for the cue's rank",
    "counter": "a card that would beat the cue",
}


def draw(dice: Dice, level: int) -> Rules:
    size = SIZES[level]
    wheels = dice.shuffled(["suit wheel", "rank wheel"])
    shared = [_clause(dice, kind, ("always", None)) for kind in ["rank trump", *wheels]]
    tables = []
    for house_rules, count in zip(size.house_rules, size.moods, strict=True):
        kinds = [dice.choice([*wheels, *wheels, "suit trump"]) for _ in range(house_rules)]
        house = [_clause(dice, kind, _even_handed_test(dice)) for kind in kinds]
        moods = [_mood(dice, size.cues, number, count) for number in range(count)]
        tables.append(Table(clauses=house + shared, moods=moods))
    return Rules(
        tables=tables,
        suit_worth=dice.shuffled(_SUIT_WORTH),
        rank_worth=dice.shuffled(_RANK_WORTH),
        doubled=_even_handed_test(dice) if size.doubles else ("never", None),
        slips=size.slips,
        restless=size.restless,
        told=size.told,
        grain=size.grain,
    )


def _clause(dice: Dice, kind: str, when: Test) -> Clause:
    return Clause(when=when, kind=kind, order=dice.shuffled(range(SUITS if "suit" in kind else RANKS)))


def _even_handed_test(dice: Dice) -> Test:
    """One that does not ask who played which card. It holds in about a third of the tricks."""
    tests: list[Test] = [
        _card_test(dice, "prize"),
        _card_test(dice, "prize"),
        ("total", dice.choice(([0, 1, 2, 3, 4], [5, 6, 7], [8, 9, 10, 11, 12]))),
        ("gap", dice.choice(([0, 1], [2, 3], [4, 5, 6]))),
    ]
    return dice.choice(tests)


def _card_test(dice: Dice, card: str) -> Test:
    if dice.chance(0.5):
        return "suit", [card, sorted(dice.sample(range(SUITS), 2))]
    low = dice.below(RANKS - 2)
    return "rank", [card, [low, low + 1, low + 2]]


def _mood(dice: Dice, cues: tuple[str, ...], number: int, count: int) -> Mood:
    """One of its two ways on leads to the next mood, so that all are reached."""
    habit = dice.weighted(("climb", "descend", "follow", "place", "counter"), (2, 2, 3, 1, 1))
    onward = (number + 1) % count
    other = dice.choice([mood for mood in range(count) if mood != onward])
    tests: list[Test] = [("took", None), *(_card_test(dice, card) for card in ("yours", "rivals", "prize"))]
    return Mood(
        habit=habit,
        cue=dice.choice(cues),
        order=dice.shuffled(range(SUITS if habit == "follow" else RANKS)),
        test=dice.choice(tests),
        follows=dice.shuffled([onward, other]),
    )


def explain(rules: Rules) -> str:
    lines = [
        f"A prize is worth {rules['suit_worth']} by suit plus {rules['rank_worth']} by rank.",
        f"It counts double {_say(*rules['doubled'])}.",
    ]
    for number, table in enumerate(rules["tables"]):
        lines.append(f"Table {number}. The first clause that tells the two cards apart decides:")
        for clause in table["clauses"]:
            lines.append(f"  - {_say(*clause['when'])}, {_say(clause['kind'], clause['order'])}.")
        for place, mood in enumerate(table["moods"]):
            otherwise, then = mood["follows"]
            plays = _say(mood["habit"], mood["order"])
            lines.append(f"  In mood {place} the rival's cue is `{mood['cue']}`, and it plays {plays}.")
            lines.append(f"    Next comes mood {then} {_say(*mood['test'])}, and otherwise mood {otherwise}.")
    return "\n".join(lines)


def _say(kind: str, given: object) -> str:
    return _WORDS[kind].format(given)
