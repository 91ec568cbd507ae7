"""Infers each good's mood from its sales, and asks the price that pays best, a rival's anger counted in."""

import json
import math
from pathlib import Path
from typing import Any

from .mechanics import HIGHEST_PRICE, LOWEST_PRICE, Good, Rules, Town, share

# What a day of war costs, as a share of the buyers that the rival can take at the base worth.
WAR_COST = 0.8
# What a buyer's praise is worth, in base worths, where it brings visitors to other goods.
PRAISE = 1.0
OPTIMISM = 5


class Seller:
    """Prices one good."""

    def __init__(self, good: Good, rules: Rules, town: Town) -> None:
        self.good, self.town, self.fair = good, town, rules["fair"]
        is_patron = any(other["patron"] == good["place"] for other in rules["goods"])
        self.praise = PRAISE * good["base"] if is_patron else 0
        # Hope for the best: a price that is too high shows the mood at once, and one too low never does.
        self.beliefs = {mood: float(OPTIMISM**rank) for rank, mood in enumerate(rules["moods"])}
        self.chances = dict.fromkeys(rules["moods"], 0.0)  # that a visitor bought yesterday, in each mood

    def learn(self, visitors: int, sales: int) -> None:
        weights = {
            mood: self.beliefs[mood] * math.prod([chance] * sales + [1 - chance] * (visitors - sales))
            for mood, chance in self.chances.items()
        }
        if total := math.fsum(weights.values()):
            self.beliefs = {mood: weight / total for mood, weight in weights.items() if weight > 1e-5 * total}

    def price(self, prices: list[float]) -> float:
        worth = self.town.worth(self.good, prices)
        safe = self.town.safe_price(self.good)
        options = [round(worth * mood, 2) for mood in self.beliefs] + [safe, self.town.rival_price(self.good)]
        legal = [min(max(option, LOWEST_PRICE), HIGHEST_PRICE) for option in options if 0 < option < math.inf]
        best = max(legal, key=lambda price: self._value(price, worth) - self._war_cost(price > safe))
        kept = self.town.kept(self.good, best)
        self.chances = {mood: kept * share(self.good, best / (worth * mood)) for mood in self.beliefs}
        return best

    def _value(self, price: float, worth: float) -> float:
        """For each visitor."""
        value = 0.0
        for mood, belief in self.beliefs.items():
            ratio = price / (worth * mood)
            value += belief * share(self.good, ratio) * (price + self.praise * (ratio >= self.fair))
        return value * self.town.kept(self.good, price)

    def _war_cost(self, provoked: bool) -> float:
        if not provoked or not (rival := self.good["rival"]):
            return 0
        return WAR_COST * rival["days"] * rival["bite"] * (self.good["base"] + self.praise)


class Expert:
    def __init__(self, rules: Rules) -> None:
        self.town = Town(rules)
        self.sellers = {good["place"]: Seller(good, rules, self.town) for good in rules["goods"]}

    def act(self, observation: Any) -> list[float]:
        self.town.open(observation["date"], observation["news"])
        prices = [0.0] * len(self.sellers)
        for place, seller in self.sellers.items():
            seller.learn(observation["visitors"][place], observation["sales"][place])
            prices[place] = seller.price(prices)
        self.town.close(prices)
        return prices


def make_policy(context: object) -> Expert:
    return Expert(json.loads(Path("rules.json").read_text()))
