"""Who takes a trick, what it pays, and what a rival plays. The Environment and the expert share this."""

from typing import Any, NamedTuple, TypedDict

SUITS, RANKS = 5, 7
CARDS = SUITS * RANKS
HAND, RIVAL_HAND, BOUT = 4, 7, 6

type Test = tuple[str, Any]  # a kind, and what it needs


class Trick(NamedTuple):
    yours: int
    rivals: int
    prize: int


class Clause(TypedDict):
    when: Test
    kind: str
    order: list[int]


class Mood(TypedDict):
    habit: str
    cue: str
    order: list[int]
    test: Test
    follows: list[int]  # the next mood if the test fails, and if it holds


class Table(TypedDict):
    clauses: list[Clause]
    moods: list[Mood]


class Rules(TypedDict):
    tables: list[Table]
    suit_worth: list[int]
    rank_worth: list[int]
    doubled: Test
    slips: float
    restless: bool  # whether a bout may start in any mood
    told: int  # in how many tricks, from the start of a bout, you are told who took the prize
    grain: int  # a bout's net is paid to the nearest multiple of this


def suit(card: int) -> int:
    return card // RANKS


def rank(card: int) -> int:
    return card % RANKS


def holds(test: Test, trick: Trick) -> bool:
    kind, given = test
    match kind:
        case "always" | "never":
            return kind == "always"
        case "suit":
            return suit(getattr(trick, given[0])) in given[1]
        case "rank":
            return rank(getattr(trick, given[0])) in given[1]
        case "total":
            return rank(trick.yours) + rank(trick.rivals) in given
        case "gap":
            return abs(rank(trick.yours) - rank(trick.rivals)) in given
    raise ValueError(kind)


def taker(clauses: list[Clause], trick: Trick) -> int:
    """1 if you take the trick, else -1. The first clause that tells the cards apart decides."""
    for clause in clauses:
        if holds(clause["when"], trick) and (side := _compare(clause["kind"], clause["order"], trick)):
            return side
    raise ValueError("the last two clauses tell any two cards apart")


def _compare(kind: str, order: list[int], trick: Trick) -> int:
    yours, rivals, prize = trick
    match kind:
        case "suit wheel" | "rank wheel":
            part = suit if kind == "suit wheel" else rank
            ahead = (order.index(part(rivals)) - order.index(part(yours))) % len(order)
            return ahead and (1 if ahead <= len(order) // 2 else -1)
        case "suit trump" | "rank trump":
            part = suit if kind == "suit trump" else rank
            trump = order[part(prize)]
            return (part(yours) == trump) - (part(rivals) == trump)
    raise ValueError(kind)


def worth(rules: Rules, trick: Trick) -> int:
    plain = rules["suit_worth"][suit(trick.prize)] + rules["rank_worth"][rank(trick.prize)]
    return plain * (1 + holds(rules["doubled"], trick))


def habit(mood: Mood, hand: list[int], prizes: list[int], past: list[Trick], clauses: list[Clause]) -> int:
    """The card that the rival picks from its hand. Of equals it takes the one that it has held longest."""
    cue, order = _cue(mood["cue"], prizes, past), mood["order"]
    match mood["habit"]:
        case "climb":
            return min(hand, key=lambda card: (rank(card) - rank(cue) - order[0]) % RANKS)
        case "descend":
            return min(hand, key=lambda card: (rank(cue) + order[0] - rank(card)) % RANKS)
        case "follow":
            return min(hand, key=lambda card: (suit(card) - order[suit(cue)]) % SUITS)
        case "place":
            return hand[order[rank(cue)]]
        case "counter":
            return min(hand, key=lambda card: card == cue or taker(clauses, Trick(cue, card, prizes[0])))
    raise ValueError(mood["habit"])


def _cue(name: str, prizes: list[int], past: list[Trick]) -> int:
    """Until the card that it names has been played, the prize stands in."""
    if name == "next prize":
        return prizes[1]
    if name == "prize":
        return prizes[0]
    age, part = name.split()
    back = 1 if age == "last" else 2
    card: int = getattr(past[-back], part) if len(past) >= back else prizes[0]
    return card


def next_mood(mood: Mood, trick: Trick, took: int) -> int:
    return mood["follows"][took > 0 if mood["test"][0] == "took" else holds(mood["test"], trick)]
