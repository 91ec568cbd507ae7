"""An Episode: bouts of tricks, up and down the tables."""

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import Step
from evopolicygym.policy import PolicyValue

from ..actions import integer
from ..canvas import GREEN, GREY, HUES, NIGHT, PANEL, RED, WHITE, YELLOW, Canvas
from ..dice import Dice
from .cards import BOUT, CARDS, HAND, RIVAL_HAND, Rules, Trick, habit, next_mood, rank, suit, taker, worth


class Match:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self._rules, self._dice = rules, dice
        self._table = self._mood = self._score = self._took = 0
        self._last = Trick(-1, -1, -1)

    def reset(self) -> PolicyValue:
        self._deal()
        return self._observe()

    def step(self, action: PolicyValue) -> Step:
        place, table = integer(action, HAND), self._rules["tables"][self._table]
        mood = table["moods"][self._mood]
        if self._dice.chance(self._rules["slips"]):
            card = self._dice.choice(self._rival_hand)
        else:
            card = habit(mood, self._rival_hand, self._prizes, self._past, table["clauses"])
        self._rival_hand.remove(card)
        self._last = trick = Trick(self._hand.pop(place), card, self._prizes.pop(0))
        self._past.append(trick)
        took = taker(table["clauses"], trick)
        self._took = took if len(self._past) <= self._rules["told"] else 0
        self._points.append(took * worth(self._rules, trick))
        self._mood = next_mood(mood, trick, took)
        for cards in (self._hand, self._rival_hand, self._prizes):
            cards.append(self._deck.pop())
        reward = self._settle() if len(self._past) == BOUT else 0
        return Step(self._observe(), float(reward), terminated=False)

    def _settle(self) -> int:
        net, at_stake = sum(self._points), sum(map(abs, self._points))
        grain = self._rules["grain"]
        reward = grain * round(net / grain) * (self._table + 1)
        if 2 * net > at_stake:
            self._table = min(self._table + 1, len(self._rules["tables"]) - 1)
        elif net < 0:
            self._table = max(self._table - 1, 0)
        self._score += reward
        self._deal()
        return reward

    def _deal(self) -> None:
        self._deck = self._dice.shuffled(range(CARDS))
        self._hand, self._rival_hand, self._prizes = (
            [self._deck.pop() for _ in range(count)] for count in (HAND, RIVAL_HAND, 2)
        )
        self._past: list[Trick] = []
        self._points: list[int] = []
        moods = len(self._rules["tables"][self._table]["moods"])
        self._mood = self._dice.below(moods) if self._rules["restless"] else 0

    def _observe(self) -> PolicyValue:
        return {
            "table": self._table,
            "trick": len(self._past),
            "hand": [*self._hand],
            "rival_hand": [*self._rival_hand],
            "prizes": [*self._prizes],
            "last": [*self._last],
            "took": self._took,
        }

    def render(self) -> NDArray[np.uint8]:
        canvas = Canvas(320, 200)
        canvas.text(10, 7, f"table {self._table}", YELLOW)
        canvas.text(250, 7, f"score {self._score:4}")
        for trick in range(BOUT):
            canvas.disc(130 + 12 * trick, 10, 3, WHITE if trick < len(self._past) else PANEL)
        canvas.rectangle(6, 74, 308, 68, PANEL)
        _row(canvas, "rival", 54, 24, self._rival_hand)
        _row(canvas, "prizes", 54, 87, self._prizes)
        _row(canvas, "you", 54, 150, self._hand)
        if self._last.prize >= 0:
            _row(canvas, "last", 198, 87, [*self._last])
        if self._took:
            left = 198 if self._took > 0 else 234
            canvas.outline(left - 3, 84, 36, 48, GREEN if self._took > 0 else RED, 2)
        return canvas.pixels


def _row(canvas: Canvas, name: str, left: int, top: int, cards: list[int]) -> None:
    """A card shows its rank, and its suit as a colour and a letter."""
    canvas.text(left - 6 * len(name) - 6, top + 17, name, GREY)
    for place, card in enumerate(cards):
        x = left + 36 * place
        canvas.rectangle(x, top, 30, 42, WHITE)
        canvas.rectangle(x + 2, top + 2, 26, 38, HUES[suit(card)])
        canvas.text(x + 4, top + 4, "ABCDE"[suit(card)], NIGHT)
        canvas.text(x + 8, top + 15, str(rank(card)), NIGHT, 3)
