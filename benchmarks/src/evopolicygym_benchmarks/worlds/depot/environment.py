"""An Episode of Depot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import InvalidAction, Step
from evopolicygym.policy import TensorValue

from ..actions import integer
from ..dice import Dice
from ..purse import Purse
from .picture import Load, picture
from .yard import BAYS, CLAIM, FEES, GOODS, SLOTS, Bay, Order, Rules, loaded, pleases, price

RUIN = -400
_RUSH, _LULL = 1.2, 0.2  # new orders in a tick, if all clients were at that rate
_EMPTY = Order(0, 0, 0, 0, 0)


class Shift:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self.rules, self.dice = rules, dice
        self.clock, self.purse = 0, Purse(rules["payday"], RUIN)
        self.bays = [Bay(number) for number in range(BAYS)]
        self.slots: list[Order | None] = [None] * SLOTS
        self.loads: list[Load] = []
        self.finishing: dict[int, list[tuple[Order, bool]]] = {}  # by time; with whether it pleased
        self.returning: list[tuple[int, int, int]] = []  # time, client and grade
        self.trade = [dice.uniform(0.6, 1.4) for _ in rules["rushes"]]

    def reset(self) -> Any:
        for _ in range(BAYS):
            self._admit(self.dice.below(len(self.trade)), 0)
        return self._observe()

    def step(self, action: object) -> Step:
        for bay, slot in zip(list(self.bays), _slots(action), strict=True):
            if slot < SLOTS and bay.free_at <= self.clock and (order := self.slots[slot]):
                self.slots[slot] = None
                self._start(bay, order)
        self.clock += 1
        for order, pleased in self.finishing.pop(self.clock, []):
            self._settle(order, pleased)
        self.slots = [order if order and order.deadline > self.clock else None for order in self.slots]
        self._arrivals()
        paid = self.purse.pay(self.clock)
        return Step(self._observe(), paid, terminated=self.purse.ruined)

    def render(self) -> NDArray[np.uint8]:
        return picture(self.slots, self.loads, self.clock, self.purse.paid)

    def _start(self, bay: Bay, order: Order) -> None:
        self.bays[bay.number] = after = loaded(self.rules, bay, order, self.clock)
        pleased = after.free_at <= order.deadline and pleases(self.rules, bay, order, self.clock)
        self.finishing.setdefault(after.free_at, []).append((order, pleased))
        self.loads.append(Load(bay.number, self.clock, after.free_at, order))

    def _settle(self, order: Order, pleased: bool) -> None:
        self.purse.earned += price(self.rules, order) if pleased else -CLAIM * order.size * FEES[order.grade]
        if (
            pleased
            and order.grade + 1 < len(self.rules["demands"])
            and self.dice.chance(self.rules["loyalty"])
        ):
            delay = self.rules["delays"][order.client]
            if self.rules["dawdle"]:
                delay += self.dice.integer(0, self.rules["dawdle"])
            self.returning.append((self.clock + delay, order.client, order.grade + 1))

    def _arrivals(self) -> None:
        for visit in sorted(self.returning):
            time, client, grade = visit
            if time <= self.clock and self._admit(client, grade):
                self.returning.remove(visit)
        cycle = self.rules["cycle"]
        for client in self.dice.shuffled(range(len(self.trade))):
            rush = (self.clock - self.rules["rushes"][client] + cycle // 6) % cycle <= cycle // 3
            if self.dice.chance(self.trade[client] * (_RUSH if rush else _LULL) / len(self.trade)):
                self._admit(client, 0)

    def _admit(self, client: int, grade: int) -> bool:
        if None not in self.slots:
            return False
        size, goods, due = self.dice.integer(1, 3), self.dice.below(GOODS), self.dice.integer(12, 20)
        self.slots[self.slots.index(None)] = Order(size, goods, client, grade, self.clock + due + 4 * grade)
        return True

    def _observe(self) -> dict[str, Any]:
        orders = [order or _EMPTY for order in self.slots]
        return {
            "size": [order.size for order in orders],
            "goods": [order.goods for order in orders],
            "client": [order.client for order in orders],
            "grade": [order.grade for order in orders],
            "due": [max(order.deadline - self.clock, 0) for order in orders],
            "busy": [int(bay.free_at > self.clock) for bay in self.bays],
            "clock": self.clock,
        }


def _slots(action: object) -> list[int]:
    entries: Any = np.asarray(action).tolist() if isinstance(action, TensorValue) else action
    if type(entries) not in (list, tuple) or len(entries) != BAYS:
        raise InvalidAction(f"the Action is {entries!r:.40}, not a list of {BAYS} ints")
    return [integer(entry, SLOTS + 1, f"the Action[{bay}]") for bay, entry in enumerate(entries)]
