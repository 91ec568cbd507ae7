"""Draws a stall's goods, and says them in words."""

import math
from dataclasses import dataclass

from ..dice import Dice
from .mechanics import Condition, Factor, Good, Rival, Rules

NEWS_VALUES = 4
LARGEST_CROWD = 16


@dataclass(frozen=True, kw_only=True)
class Level:
    days: int
    news: int
    patrons: tuple[int | None, ...]  # for each good, the earlier one that brings its visitors
    crowds: tuple[int, int]  # the smallest and the largest of a good that has a patron
    fair: float
    first_factors: int  # the good that all others depend on is kept within reach
    factors: int
    longest_lag: int = 0
    joint_chance: float = 0  # that a factor needs two conditions
    rare_factors: int = 0
    rivals: int = 0
    moods: tuple[float, ...] = (1,)


LEVELS = {
    1: Level(
        days=50,
        news=4,
        patrons=(None, 0, 1),
        crowds=(10, LARGEST_CROWD),
        fair=0.7,
        first_factors=3,
        factors=3,
    ),
    2: Level(
        days=50,
        news=10,
        patrons=(None, 0, 1, 2, 3, 3, 4, 4),
        crowds=(8, 11),
        fair=0.8,
        first_factors=6,
        factors=11,
        longest_lag=4,
        joint_chance=0.7,
        rare_factors=1,
        rivals=4,
        moods=(0.78, 0.88, 1, 1.13, 1.28),
    ),
    3: Level(
        days=44,
        news=12,
        patrons=(None, 0, 1, 2, 3, 3, 4, 4),
        crowds=(7, 10),
        fair=0.8,
        first_factors=9,
        factors=16,
        longest_lag=6,
        joint_chance=0.9,
        rare_factors=2,
        rivals=5,
        moods=(0.78, 0.88, 1, 1.13, 1.28),
    ),
}


def draw(dice: Dice, number: int) -> Rules:
    level = LEVELS[number]
    places = dice.shuffled(range(len(level.patrons)))
    contested = dice.sample(places[1:], level.rivals)
    goods: list[Good] = []
    for place, patron in zip(places, level.patrons, strict=True):
        usual_worth = dice.uniform(20, 38)
        factors = _factors(dice, level, places[: len(goods)], first=patron is None)
        good = Good(
            place=place,
            patron=None if patron is None else places[patron],
            crowd=8 if patron is None else dice.integer(*level.crowds),
            base=round(usual_worth / _usual_factor(factors), 1),
            factors=factors,
            curve=_curve(dice),
            rival=_rival(dice, level, usual_worth) if place in contested else None,
        )
        goods.append(good)
    return Rules(days=level.days, news=level.news, fair=level.fair, moods=list(level.moods), goods=goods)


def _factors(dice: Dice, level: Level, earlier: list[int], *, first: bool) -> list[Factor]:
    """The two strongest follow different items of today's news, so that no steady price does well."""
    factors = []
    items = dice.sample(range(level.news), 2)
    for item, times in zip(items, (dice.uniform(1.8, 2.2), dice.uniform(0.45, 0.55)), strict=True):
        factors.append(Factor(times=round(times, 2), when=[_news(dice, item, 0, 2)]))
    common = level.first_factors if first else level.factors
    for count in range(common - len(factors)):
        times = dice.uniform(1.35, 1.7)
        when = [_condition(dice, level, earlier) for _ in range(1 + dice.chance(level.joint_chance))]
        factors.append(Factor(times=round(1 / times if count % 2 else times, 2), when=when))
    for _ in range(0 if first else level.rare_factors):
        items = dice.sample(range(level.news), 2)
        when = [_news(dice, item, dice.integer(0, level.longest_lag), 1) for item in items]
        factors.append(Factor(times=round(dice.uniform(2.2, 3), 2), when=when))
    return factors


def _usual_factor(factors: list[Factor]) -> float:
    """Dividing by it keeps a good's worth within the range of prices, however many factors it has."""
    return math.prod(1 + (factor["times"] - 1) / 2 ** len(factor["when"]) for factor in factors[2:])


def _condition(dice: Dice, level: Level, earlier: list[int]) -> Condition:
    item, other = dice.sample(range(level.news), 2)
    lag = dice.integer(0, level.longest_lag)
    kinds = ("news", "season", "higher", "cheap")
    match dice.weighted(kinds, (3, 2, 2 * bool(level.longest_lag), bool(earlier and level.longest_lag))):
        case "news":
            return _news(dice, item, lag, 2)
        case "season":
            period = dice.integer(5, 23)
            return ["season", period, dice.below(period), dice.integer(period // 3 + 1, period // 2 + 1)]
        case "higher":
            return ["higher", item, other, lag]
        case _:
            return ["cheap", dice.choice(earlier), dice.integer(14, 26)]


def _news(dice: Dice, item: int, lag: int, values: int) -> Condition:
    return ["news", item, lag, sorted(dice.sample(range(NEWS_VALUES), values))]


def _curve(dice: Dice) -> list[tuple[float, float]]:
    """Nearly all buy up to the worth. Then comes a cliff, and a tail of keen buyers."""
    foot, keen, end = dice.uniform(1.15, 1.4), dice.uniform(0.05, 0.25), dice.uniform(1.6, 2.4)
    return [(0, 0.97), (1, 0.9), (round(foot, 2), round(keen, 2)), (round(end, 2), 0)]


def _rival(dice: Dice, level: Level, usual_worth: float) -> Rival:
    provoked_by = dice.choice(("rise", "run", "watch"))
    limit = dice.uniform(3, 4.5) if provoked_by == "rise" else usual_worth * dice.uniform(1.2, 1.7)
    return Rival(
        provoked_by=provoked_by,
        limit=round(limit, 1),
        watches=_news(dice, dice.below(level.news), 0, 1),
        days=dice.integer(3, 6),
        undercut=round(dice.uniform(0.4, 0.7), 2),
        bite=round(dice.uniform(0.5, 0.8), 2),
    )


def explain(rules: Rules) -> str:
    return "\n".join(map(_explain_good, rules["goods"]))


def _explain_good(good: Good) -> str:
    source = "always come" if good["patron"] is None else f"come with the renown of good {good['patron']}"
    corners = ", ".join(f"{share} at {ratio}" for ratio, share in good["curve"])
    lines = [
        f"Good {good['place']}: up to {good['crowd']} visitors {source}. Its base worth is {good['base']}.",
        *(f"Times {f['times']} when {' and '.join(map(_words, f['when']))}." for f in good["factors"]),
        f"The share who buy is {corners} times the worth.",
    ]
    if rival := good["rival"]:
        provocations = {
            "rise": f"over {rival['limit']} times yesterday's",
            "run": f"over {rival['limit']} on two days running",
            "watch": f"over {rival['limit']} when {_words(rival['watches'])}",
        }
        lines.append(
            f"A price {provocations[rival['provoked_by']]} brings the rival for {rival['days']} days. "
            f"He asks {rival['undercut']} of your last price, and takes {rival['bite']} of the buyers "
            "while he is cheaper."
        )
    return "\n  ".join(lines)


def _words(condition: Condition) -> str:
    phrases = {
        "news": "news {} at lag {} is in {}",
        "higher": "news {} is higher than news {} at lag {}",
        "season": "(date - {1}) mod {0} is under {2}",
        "cheap": "good {} costs under {}",
    }
    return phrases[condition[0]].format(*condition[1:])
