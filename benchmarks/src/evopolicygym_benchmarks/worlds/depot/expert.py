"""Gives each free bay the order that gains most, counting what it sets the bay up for."""

import json
from pathlib import Path
from typing import Any

from .yard import BAYS, CLAIM, FEES, SLOTS, STEPS, Bay, Order, Rules, loaded, pleases, price

HOPE = 0.85  # the part of the next grade's worth that a pleased client is expected to bring
RENT = 0.07  # what a bay's tick is worth, as a part of a new client's worth
FORESIGHT = 0.7  # the weight of the order after this one
ROUND = 14  # ticks that a client takes to rise by a grade
WATCHED = 5  # how many of the richest orders it sets up for
RESTLESS = 12  # idle ticks after which a bay takes a loss, to change its past
WAITS = (0, 1, 2, 4, 6)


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
        rounds = min((STEPS - clock) // ROUND, len(self.futures) - 1)
        self.worths = {
            order: price(self.rules, order) + self.futures[order.grade][rounds] for order in orders.values()
        }
        free = [bay for bay in self.bays if bay.free_at <= clock and not observation["busy"][bay.number]]
        offers = [offer for bay in free for offer in self.offers(bay, orders, clock)]
        action = [SLOTS] * BAYS
        for _, number, slot in sorted(offers, reverse=True):
            if action[number] == SLOTS and slot not in action:
                action[number] = slot
                self.bays[number] = loaded(self.rules, self.bays[number], orders[slot], clock)
        return action

    def offers(self, bay: Bay, orders: dict[int, Order], clock: int) -> list[tuple[float, int, int]]:
        """The orders that are better to start than to wait, each with its advantage."""
        best = sorted(self.worths, key=self.worths.__getitem__)[-WATCHED:]
        waiting = FORESIGHT * self.prospect(bay, best, clock + 1)
        found = []
        for slot, order in orders.items():
            gain, after = self.gain(bay, order, clock)
            if gain > 0 or order.grade == 0:
                others = [other for other in best if other != order]
                gain += FORESIGHT * self.prospect(after, others, after.free_at) - waiting
                if gain > 0 or (order.grade == 0 and clock - bay.free_at >= RESTLESS):
                    found.append((gain, bay.number, slot))
        return found

    def gain(self, bay: Bay, order: Order, clock: int) -> tuple[float, Bay]:
        after = loaded(self.rules, bay, order, clock)
        pleased = after.free_at <= min(order.deadline, STEPS) and pleases(self.rules, bay, order, clock)
        worth = self.worths[order] if pleased else -CLAIM * order.size * FEES[order.grade]
        return worth - self.rent * (after.free_at - clock), after

    def prospect(self, bay: Bay, orders: list[Order], clock: int) -> float:
        """The most that the bay can gain from one of the orders, soon after `clock`."""
        most = 0.0
        for order in orders:
            if self.worths[order] > most:
                wait = next((wait for wait in WAITS if pleases(self.rules, bay, order, clock + wait)), None)
                if wait is not None:
                    most = max(most, self.gain(bay, order, clock + wait)[0] - self.rent * wait)
        return most


def make_policy(context: object) -> Dispatcher:
    return Dispatcher(json.loads(Path("rules.json").read_text()))
