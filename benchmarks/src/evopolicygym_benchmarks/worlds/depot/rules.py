"""Draws a Depot's rules, and says them in words."""

from typing import NamedTuple

from ..dice import Dice
from .yard import BAYS, GOODS, Demand, Rules, Test


class Plan(NamedTuple):
    grades: tuple[int, ...]  # for each, how many lists of tests a demand forks between
    clients: int
    loyalty: float
    dawdle: int
    payday: int
    steps: int


PLANS = {
    1: Plan((1, 1, 1), clients=4, loyalty=1.0, dawdle=0, payday=1, steps=240),
    2: Plan((1, 1, 2, 2, 2), clients=16, loyalty=0.9, dawdle=4, payday=24, steps=144),
    3: Plan((1, 2, 2, 2, 2), clients=24, loyalty=0.85, dawdle=6, payday=30, steps=120),
}

# How many values each circumstance has. Half of them pass a test.
_PLAIN = {"bay": BAYS, "bay's last goods": GOODS, "clock modulo 12, in threes": 4}
_SUBTLE = {"bay's goods before last": GOODS, "bay's idle ticks, up to 2": 3}


def draw(dice: Dice, level: int) -> Rules:
    plan = PLANS[level]
    cycle = dice.integer(30, 60)
    by_goods = [dice.shuffled((1, 1, 2, 3)) for _ in range(GOODS)]
    return Rules(
        paces=[[paces[bay] for paces in by_goods] for bay in range(BAYS)],
        families=dice.shuffled([0, 1, 2] * 2),
        setups=[[dice.integer(1, 3) * (old != new) for new in range(3)] for old in range(3)],
        stamina=[plan.steps if level == 1 else dice.integer(10, 24) for _ in range(BAYS)],
        margins=[dice.shuffled((-1.0, -1.0, 0.5, 1.0, 1.5, 2.0)) for _ in range(plan.clients)],
        demands=[[_demand(dice, level, lists) for _ in range(plan.clients)] for lists in plan.grades],
        delays=[dice.integer(2, 7) for _ in range(plan.clients)],
        rushes=[dice.below(cycle) for _ in range(plan.clients)],
        cycle=cycle,
        loyalty=plan.loyalty,
        dawdle=plan.dawdle,
        payday=plan.payday,
        steps=plan.steps,
    )


def _demand(dice: Dice, level: int, lists: int) -> Demand:
    counts = _PLAIN if level == 1 else _PLAIN | _SUBTLE | {"bay's last client": PLANS[level].clients}
    choices = [[_test(dice, name, counts[name]) for name in dice.sample(counts, 2)] for _ in range(lists)]
    fork = dice.choice([_test(dice, "goods", GOODS), ("size", [dice.integer(1, 3)])])
    return Demand(fork=fork, then=choices[0], otherwise=choices[-1])


def _test(dice: Dice, name: str, count: int) -> Test:
    return name, sorted(dice.sample(range(count), count // 2))


def explain(rules: Rules) -> str:
    lines = [f"The families of the goods are {rules['families']}."]
    for family, ticks in enumerate(rules["setups"]):
        lines.append(f"After family {family}, setting up for each family takes {ticks} ticks.")
    for bay, (paces, stamina) in enumerate(zip(rules["paces"], rules["stamina"], strict=True)):
        lines.append(
            f"Bay {bay} takes {paces} ticks for a unit of each goods; "
            f"one more after {stamina} ticks of work without two idle ones in a row."
        )
    for client in range(len(rules["margins"])):
        lines.append(
            f"Client {client} has the margins {rules['margins'][client]}, is busiest at tick "
            f"{rules['rushes'][client]} of every {rules['cycle']}, "
            f"and comes back after {rules['delays'][client]}."
        )
        for grade, demands in enumerate(rules["demands"]):
            demand = demands[client]
            words = _words(demand["then"])
            if demand["then"] != demand["otherwise"]:
                words = (
                    f"if {_words([demand['fork']])}, then {words}; otherwise {_words(demand['otherwise'])}"
                )
            lines.append(f"  At grade {grade} it demands: {words}.")
    return "\n".join(lines)


def _words(tests: list[Test]) -> str:
    return " and ".join(f"({name}) in {passing}" for name, passing in tests)
