"""The forms of Depot's rules, and what the Environment and the expert both work out from them."""

from typing import NamedTuple, TypedDict

BAYS, SLOTS, GOODS = 4, 10, 6
FEES = (1, 3, 9, 20, 40)  # for a unit, by grade
CLAIM = 0.25  # the part of the fee that a displeased client takes instead
REST = 2  # idle ticks that undo a bay's wear

type Test = tuple[str, list[int]]  # a circumstance, and the values of it that pass


class Demand(TypedDict):
    fork: Test  # on the order itself: chooses between the two lists
    then: list[Test]
    otherwise: list[Test]


class Rules(TypedDict):
    paces: list[list[int]]  # ticks for a unit, by bay and goods
    families: list[int]  # by goods
    setups: list[list[int]]  # ticks, from one family to another
    stamina: list[int]  # by bay: the ticks of work after which it is worn
    margins: list[list[float]]  # by client and goods
    demands: list[list[Demand]]  # by grade and client
    delays: list[int]  # by client: the ticks until it comes back
    rushes: list[int]  # by client: the middle of its busy time in the cycle
    cycle: int
    loyalty: float
    dawdle: int  # the most ticks that chance adds to a delay
    payday: int
    steps: int


class Order(NamedTuple):
    size: int
    goods: int
    client: int
    grade: int
    deadline: int


class Bay(NamedTuple):
    """It starts as if it had loaded goods 0 for client 0, and then rested."""

    number: int
    free_at: int = -REST
    worked: int = 0
    goods: int = 0
    earlier_goods: int = 0
    client: int = 0


def loaded(rules: Rules, bay: Bay, order: Order, clock: int) -> Bay:
    """The bay once it has taken an order."""
    worked = 0 if clock - bay.free_at >= REST else bay.worked
    pace = rules["paces"][bay.number][order.goods] + (worked >= rules["stamina"][bay.number])
    ticks = order.size * pace + rules["setups"][rules["families"][bay.goods]][rules["families"][order.goods]]
    return Bay(bay.number, clock + ticks, worked + ticks, order.goods, bay.goods, order.client)


def circumstances(bay: Bay, order: Order, clock: int) -> dict[str, int]:
    return {
        "size": order.size,
        "goods": order.goods,
        "bay": bay.number,
        "bay's last goods": bay.goods,
        "bay's goods before last": bay.earlier_goods,
        "bay's last client": bay.client,
        "bay's idle ticks, up to 2": min(clock - bay.free_at, REST),
        "clock modulo 12, in threes": clock % 12 // 3,
    }


def pleases(rules: Rules, bay: Bay, order: Order, clock: int) -> bool:
    """Whether starting an order here and now meets its client's demand. It must also be done in time."""
    demand, now = rules["demands"][order.grade][order.client], circumstances(bay, order, clock)
    name, passing = demand["fork"]
    tests = demand["then"] if now[name] in passing else demand["otherwise"]
    return all(now[name] in passing for name, passing in tests)


def price(rules: Rules, order: Order) -> float:
    return order.size * FEES[order.grade] * rules["margins"][order.client][order.goods]
