"""Gives each free bay the order that gains most, counting what it sets the bay up for."""

import json
from pathlib import Path
from typing import Any

from .yard import BAYS, CLAIM, FEES, SLOTS, Bay, Order, Rules, loaded, pleases, price

HOPE = 0.85  # the part of the next grade's worth that a pleased client is expected to bring
RENT = 0.12  # what a bay's tick is worth, as a part of a new client's worth
FORESIGHT = 0.9  # the weight of the order after this one
ROUND = 11  # ticks that a client takes to rise by a grade
WATCHED = 5  # how many of the richest orders it sets up for
RESTLESS = 12  # idle ticks after which a bay takes a loss, to change its past
WAITS = (0, 1, 2, 4)


class Dispatcher:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.bays = [Bay(number) for number in range(BAYS)]
        # What a pleased client will yet bring, by its grade and the rounds that are left.
        top = len(rules["demands"]) - 1
        self.futures = [[0.0] * (top + 1) for _ in range(top + 1)]
        for grade in reversed(range(top)):
            for rounds in range(1, top + 1):
                ahead = 1.6 * FEES[grade + 1] + self.futures[grade + 1][rounds - 1]
                self.futures[grade][rounds] = HOPE * rules["loyalty"] * ahead
        self.rent = RENT * self.futures[0][top]

    def act(self, observation: dict[str, Any]) -> list[int]:
        clock = observation["clock"]
        rows = zip(*(observation[name] for name in ("size", "goods", "client", "grade", "due")), strict=True)
        orders = {slot: Order._make((*row[:4], clock + row[4])) for slot, row in enumerate(rows) if row[0]}
        rounds = min((self.rules["steps"] - clock) // ROUND, len(self.futures) - 1)
        self.worths = {
            order: price(self.rules, order) + self.futures[order.grade][rounds] for order in orders.values()
        }
        free = [bay for bay in self.bays if bay.free_at <= clock and not observation["busy"][bay.number]]
        self.watched = sorted(self.worths, key=self.worths.__getitem__)[-WATCHED:] if free else []
        self.chances = {
            order: [self.chance(bay, order, max(clock, bay.free_at)) for bay in self.bays]
            for order in self.watched
        }
        offers = [offer for bay in free for offer in self.offers(bay, orders, clock)]
        action = [SLOTS] * BAYS
        for _, number, slot in sorted(offers, reverse=True):
            if action[number] == SLOTS and slot not in action:
                action[number] = slot
                self.bays[number] = loaded(self.rules, self.bays[number], orders[slot], clock)
        return action

    def offers(self, bay: Bay, orders: dict[int, Order], clock: int) -> list[tuple[float, int, int]]:
        """The orders that are better to start than to wait, each with its advantage."""
        waiting = FORESIGHT * self.prospect(bay, self.watched, clock + 1)
        found = []
        for slot, order in orders.items():
            gain, after = self.gain(bay, order, clock)
            if gain > 0 or order.grade == 0:
                others = [other for other in self.watched if other != order]
                gain += FORESIGHT * self.prospect(after, others, after.free_at) - waiting
                if gain > 0 or (order.grade == 0 and clock - bay.free_at >= RESTLESS):
                    found.append((gain, bay.number, slot))
        return found

    def gain(self, bay: Bay, order: Order, clock: int) -> tuple[float, Bay]:
        after = loaded(self.rules, bay, order, clock)
        in_time = after.free_at <= min(order.deadline, self.rules["steps"])
        pleased = in_time and pleases(self.rules, bay, order, clock)
        worth = self.worths[order] if pleased else -CLAIM * order.size * FEES[order.grade]
        return worth - self.rent * (after.free_at - clock), after

    def prospect(self, bay: Bay, orders: list[Order], clock: int) -> float:
        """The most that the bay can gain from one of the orders, soon after `clock`, that others cannot."""
        most = 0.0
        for order in orders:
            chances = self.chances[order]
            elsewhere = max(chances[: bay.number] + chances[bay.number + 1 :])
            if self.worths[order] - elsewhere > most:
                most = max(most, self.chance(bay, order, clock) - elsewhere)
        return most

    def chance(self, bay: Bay, order: Order, clock: int) -> float:
        """What the bay can gain from the order, by the shortest wait after `clock` that pleases."""
        for wait in WAITS:
            if pleases(self.rules, bay, order, clock + wait):
                return max(0, self.gain(bay, order, clock + wait)[0] - self.rent * wait)
        return 0


def make_policy(context: object) -> Dispatcher:
    return Dispatcher(json.loads(Path("rules.json").read_text()))
