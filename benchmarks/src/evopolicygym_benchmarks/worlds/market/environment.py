"""An Episode at the stall, and its picture: the news, and each good's last day."""

from typing import Any

from evopolicygym.authoring import Step

from ..actions import numbers
from ..canvas import GREY, HUES, PANEL, RED, WHITE, YELLOW, Canvas
from ..dice import Dice
from ..world import Terms
from .mechanics import HIGHEST_PRICE, LOWEST_PRICE, Good, Rules, Town, share
from .rules import LARGEST_CROWD, LEVELS, NEWS_VALUES

START_DATES = 300
TURNOUT, STRAY = 0.75, 0.01  # the share of a crowd that comes, at best and at worst
FORGETTING = 0.25
UNKNOWN, FAMOUS = 0.35, 0.65  # the renown at which visitors begin to come, and at which all do


def terms(number: int) -> Terms:
    level = LEVELS[number]
    goods = len(level.patrons)

    def counts(size: int, most: int) -> dict[str, Any]:
        return {"type": "multi_discrete", "shape": [size], "low": 0, "high": most}

    seen = {
        "date": {"type": "discrete", "n": START_DATES + level.days},
        "news": counts(level.news, NEWS_VALUES - 1),
        "visitors": counts(goods, LARGEST_CROWD),
        "sales": counts(goods, LARGEST_CROWD),
        "rival": {"type": "box", "shape": [goods], "low": 0.0, "high": HIGHEST_PRICE},
    }
    return Terms(
        observation_space={"type": "dict", "spaces": seen},
        action_space={"type": "box", "shape": [goods], "low": LOWEST_PRICE, "high": HIGHEST_PRICE},
        steps=level.days,
        score_range=(0, level.days * goods * LARGEST_CROWD * HIGHEST_PRICE),
        words={"goods": goods, "news": level.news, "lag": level.longest_lag, "fair": level.fair},
    )


class Stall:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self.rules, self.town = rules, Town(rules)
        self.dice, self.customers = dice, dice.fork()
        count = len(rules["goods"])
        self.moods = [dice.choice(rules["moods"]) for _ in range(count)]
        self.renown = [0.0] * count
        self.visitors, self.sales = [0] * count, [0] * count
        self.prices, self.rival = [0.0] * count, [0.0] * count
        self.takings: list[list[float]] = []

    def reset(self) -> Any:
        return self._open(self.dice.below(START_DATES))

    def step(self, action: object) -> Step:
        self.prices = numbers(action, len(self.prices), LOWEST_PRICE, HIGHEST_PRICE)
        for good in reversed(self.rules["goods"]):  # patrons last: today's renown counts from tomorrow
            self._trade(good)
        self.town.close(self.prices)
        self.takings.append([price * sold for price, sold in zip(self.prices, self.sales, strict=True)])
        return Step(self._open(self.town.date + 1), round(sum(self.takings[-1]), 2), terminated=False)

    def _trade(self, good: Good) -> None:
        place = good["place"]
        price = self.prices[place]
        ratio = price / (self.town.worth(good, self.prices) * self.moods[place])
        renown = FAMOUS if good["patron"] is None else self.renown[good["patron"]]
        coming = max(STRAY, TURNOUT * min(1, (renown - UNKNOWN) / (FAMOUS - UNKNOWN)))
        buying = coming * share(good, ratio) * self.town.kept(good, price)
        draws = [self.customers.random() for _ in range(good["crowd"])]
        self.visitors[place] = sum(draw < coming for draw in draws)
        self.sales[place] = sum(draw < buying for draw in draws)
        self.rival[place] = self.town.rival_price(good)
        praise = self.sales[place] / (TURNOUT * good["crowd"]) if ratio >= self.rules["fair"] else 0
        self.renown[place] += FORGETTING * (praise - self.renown[place])

    def _open(self, date: int) -> dict[str, Any]:
        news = [self.dice.below(NEWS_VALUES) for _ in range(self.rules["news"])]
        self.town.open(date, news)
        yesterday = {"visitors": self.visitors.copy(), "sales": self.sales.copy(), "rival": self.rival.copy()}
        return {"date": date, "news": news, **yesterday}

    def render(self) -> Any:
        canvas = Canvas(480, 320)
        canvas.text(10, 9, "Market", scale=2)
        canvas.text(100, 13, f"date {self.town.date}", GREY)
        left = 474 - 24 * self.rules["news"]
        canvas.text(left - 30, 13, "news", GREY)
        for place, value in enumerate(self.town.news[-1]):
            canvas.rectangle(left + 24 * place, 6, 20, 20, PANEL)
            canvas.text(left + 5 + 24 * place, 9, str(value), YELLOW, 2)
        pitch = 464 // len(self.prices)
        for place in range(len(self.prices)):
            self._draw_good(canvas, place, 10 + place * pitch, pitch - 4)
        canvas.rectangle(10, 200, 460, 112, PANEL)
        canvas.text(16, 205, f"takings by day, {sum(map(sum, self.takings)):.0f} in all", GREY)
        across, tallest = 450 // self.rules["days"], max([1000.0, *map(sum, self.takings)])
        for day, takings in enumerate(self.takings):
            top = 308.0
            for colour, taken in zip(HUES, takings, strict=False):
                top -= 90 * taken / tallest
                canvas.rectangle(16 + day * across, top, across - 1, 90 * taken / tallest, colour)
        return canvas.pixels

    def _draw_good(self, canvas: Canvas, place: int, left: int, width: int) -> None:
        """An awning, the price, and a disc for each visitor: in colour if they bought."""
        canvas.rectangle(left, 34, width, 160, PANEL)
        for stripe in range(6):
            colour = WHITE if stripe % 2 else HUES[place]
            canvas.rectangle(left + stripe * width / 6, 34, width / 6, 18, colour)
        centre = left + width / 2
        canvas.text(centre - 23, 62, f"{self.prices[place]:.3g}".center(4), WHITE, 2)
        if self.rival[place]:
            canvas.text(centre - 24, 84, f"rival {self.rival[place]:.0f}", RED)
        for visitor in range(self.visitors[place]):
            row, column = divmod(visitor, 3)
            colour = HUES[place] if visitor < self.sales[place] else GREY
            canvas.disc(centre + 15 * (column - 1), 106 + 15 * row, 5, colour)
