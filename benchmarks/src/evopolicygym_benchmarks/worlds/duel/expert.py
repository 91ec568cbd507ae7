"""Tracks the rival's mood, and plays the card that earns most over this trick and the next."""

import json
from pathlib import Path
from typing import Any

from .cards import BOUT, HAND, RIVAL_HAND, Rules, Table, Trick, habit, next_mood, taker, worth


class Expert:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.past: list[Trick] = []
        self.belief: list[float] = []  # in each mood, not scaled to 1
        self.picks: list[int] = []  # what the rival would play in each

    def act(self, observation: Any) -> int:
        table = self.rules["tables"][observation["table"]]
        if observation["trick"]:
            self.learn(table, Trick(*observation["last"]))
        else:
            self.past = []
            self.belief = [float(self.rules["restless"] or n == 0) for n in range(len(table["moods"]))]
        hand, prizes = observation["rival_hand"], observation["prizes"]
        self.picks = [habit(mood, hand, prizes, self.past, table["clauses"]) for mood in table["moods"]]
        return max(
            range(HAND), key=lambda place: self.promise(table, observation, observation["hand"][place])
        )

    def learn(self, table: Table, trick: Trick) -> None:
        took = taker(table["clauses"], trick)
        slips, belief = self.rules["slips"], [0.0] * len(self.belief)
        for mood, weight, pick in zip(table["moods"], self.belief, self.picks, strict=True):
            chance = slips / RIVAL_HAND + (1 - slips) * (pick == trick.rivals)
            belief[next_mood(mood, trick, took)] += weight * chance
        self.belief = belief
        self.past.append(trick)

    def promise(self, table: Table, observation: Any, card: int) -> float:
        total, likeliest = 0.0, max(self.belief)
        for mood, weight, pick in zip(table["moods"], self.belief, self.picks, strict=True):
            if weight:
                trick = Trick(card, pick, observation["prizes"][0])
                total += weight * self.points(table, trick)
                if weight == likeliest and len(self.past) < BOUT - 1:
                    then = next_mood(mood, trick, taker(table["clauses"], trick))
                    # Both sides draw a card first, so the outlook is often wrong, and counts for less.
                    total += weight * 0.25 * self.outlook(table, observation, trick, then)
        return total

    def outlook(self, table: Table, observation: Any, trick: Trick, mood: int) -> int:
        """The most that the cards now held would earn in the trick after this one."""
        prize = observation["prizes"][1]
        left = [card for card in observation["rival_hand"] if card != trick.rivals]
        guess = [*left, left[0]]  # in place of the card that it will draw
        pick = habit(table["moods"][mood], guess, [prize, prize], [*self.past, trick], table["clauses"])
        kept = [card for card in observation["hand"] if card != trick.yours]
        return max(self.points(table, Trick(card, pick, prize)) for card in kept)

    def points(self, table: Table, trick: Trick) -> int:
        return taker(table["clauses"], trick) * worth(self.rules, trick)


def make_policy(context: object) -> Expert:
    return Expert(json.loads(Path("rules.json").read_text()))
