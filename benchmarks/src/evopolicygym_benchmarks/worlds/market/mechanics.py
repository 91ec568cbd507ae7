"""The form of a task's rules, and what follows from them. The Environment and the expert share it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypedDict

LOWEST_PRICE, HIGHEST_PRICE = 1.0, 100.0
HIGHEST_WORTH = 100.0

# A kind and its numbers, such as ["news", 2, 0, [1, 3]]. `Town.holds` reads them.
type Condition = list[Any]


class Factor(TypedDict):
    times: float
    when: list[Condition]  # all must hold


class Rival(TypedDict):
    provoked_by: str
    limit: float
    watches: Condition
    days: int
    undercut: float
    bite: float


class Good(TypedDict):
    place: int  # in observations and Actions
    patron: int | None  # the place of the good whose renown brings this one's visitors
    crowd: int
    base: float
    factors: list[Factor]
    curve: list[tuple[float, float]]  # corners: price over worth, and the share of visitors who buy
    rival: Rival | None


class Rules(TypedDict):
    days: int
    news: int
    fair: float  # below this share of its worth, buyers think a good shoddy
    moods: list[float]
    goods: list[Good]  # each after the goods that it depends on


def share(good: Good, ratio: float) -> float:
    """The chance that a visitor buys at `ratio` times the worth."""
    for (left, high), (right, low) in pairwise(good["curve"]):
        if ratio <= right:
            return high + (low - high) * (ratio - left) / (right - left)
    return 0.0


class Town:
    """All that follows from the rules, the news and the prices so far."""

    def __init__(self, rules: Rules) -> None:
        self.goods = rules["goods"]
        self.date = 0
        self.news: list[Sequence[int]] = []
        self.last_prices: Sequence[float] = []
        self.war_days = [0] * len(self.goods)

    def open(self, date: int, news: Sequence[int]) -> None:
        self.date = date
        self.news.append(news)

    def close(self, prices: Sequence[float]) -> None:
        for good in self.goods:
            place = good["place"]
            if good["rival"] and prices[place] > self.safe_price(good):
                self.war_days[place] = good["rival"]["days"]
            elif self.war_days[place]:
                self.war_days[place] -= 1
        self.last_prices = prices

    def worth(self, good: Good, prices: Sequence[float]) -> float:
        """Today's, before the Episode's mood. It needs only the prices of earlier goods."""
        worth = good["base"]
        for factor in good["factors"]:
            if all(self.holds(condition, prices) for condition in factor["when"]):
                worth *= factor["times"]
        return min(worth, HIGHEST_WORTH)

    def holds(self, condition: Condition, prices: Sequence[float] = ()) -> bool:
        match condition:
            case ["news", item, lag, values]:
                return lag < len(self.news) and self.news[-1 - lag][item] in values
            case ["higher", item, other, lag]:
                return lag < len(self.news) and bool(self.news[-1][item] > self.news[-1 - lag][other])
            case ["season", period, start, length]:
                return bool((self.date - start) % period < length)
            case ["cheap", place, price]:
                return bool(prices[place] < price)
        raise ValueError(f"unknown condition {condition}")

    def rival_price(self, good: Good) -> float:
        """0 while he stays away."""
        if not good["rival"] or not self.war_days[good["place"]]:
            return 0.0
        return round(good["rival"]["undercut"] * self.last_prices[good["place"]], 2)

    def safe_price(self, good: Good) -> float:
        """The highest that does not provoke the rival today. A war is never prolonged."""
        rival = good["rival"]
        if not rival or not self.last_prices or self.war_days[good["place"]]:
            return math.inf
        yesterday, limit = self.last_prices[good["place"]], rival["limit"]
        if rival["provoked_by"] == "rise":
            return round(limit * yesterday, 2)
        watching = yesterday > limit if rival["provoked_by"] == "run" else self.holds(rival["watches"])
        return limit if watching else math.inf

    def kept(self, good: Good, price: float) -> float:
        """The share of buyers who do not go to the rival."""
        return 1 - good["rival"]["bite"] if good["rival"] and 0 < self.rival_price(good) < price else 1.0
