"""Draws the tools of a task, and says what they do."""

from typing import NamedTuple, TypedDict

from ..dice import Dice
from .tools import GRAIN, HEAT, TRAITS, VALUES, Clause, Rule, Tool


class Size(NamedTuple):
    materials: int
    tools: int
    branches: int  # the conditional rules of a tool for one material
    tests: tuple[int, int]  # the fewest and the most of a conditional rule
    hidden_share: float  # of the conditional rules, those that read the heat or the grain
    steps: int


# Above level 1, an Episode is just long enough for the expert to meet each material once. So the score
# counts the materials that are mastered, and each leaves fewer steps in which to study the next.
SIZES = {
    1: Size(materials=2, tools=8, branches=2, tests=(1, 2), hidden_share=0, steps=48),
    2: Size(materials=8, tools=10, branches=7, tests=(2, 2), hidden_share=0.45, steps=40),
    3: Size(materials=6, tools=10, branches=12, tests=(2, 3), hidden_share=0.55, steps=30),
}

_SLOTS = (*(f"trait {slot}" for slot in range(TRAITS)), "heat", "grain")
_WORDS = {
    "is": "{slot} is {number}",
    "under": "{slot} is under {number}",
    "from": "{slot} is {number} or more",
    "parity": "{slot} mod 2 is {number}",
    "equals": "{slot} equals {other}",
    "exceeds": "{slot} exceeds {other}",
    "add": "add {number} to {slot}",
    "set": "set {slot} to {number}",
    "mirror": "set {slot} to {number} minus itself",
    "copy": "copy {other} to {slot}",
    "sum": "add {other} to {slot}",
    "swap": "swap {slot} and {other}",
}


class Rules(TypedDict):
    materials: int
    grains: int  # how many an Episode's blanks may have
    tools: list[Tool]


def draw(dice: Dice, level: int) -> Rules:
    size = SIZES[level]
    tools = [
        Tool(rules=[_rules(dice, size, tool % TRAITS) for _ in range(size.materials)], heats=0, flips=False)
        for tool in range(size.tools)
    ]
    if size.hidden_share:
        changes = [1, 1, 1, 1, dice.choice((0, 1)), -1, 1 - VALUES]
        for tool, change in zip(dice.sample(tools, len(changes)), changes, strict=True):
            tool["heats"] = change
        for tool in dice.sample(tools, 2):
            tool["flips"] = True
    return Rules(materials=size.materials, grains=2 if size.hidden_share else 1, tools=dice.shuffled(tools))


def _rules(dice: Dice, size: Size, trait: int) -> list[Rule]:
    """The last rule turns `trait`, so that some tool moves each trait of each material."""
    rules = []
    for _ in range(size.branches):
        tests = [_test(dice, slot) for slot in dice.sample(range(TRAITS), dice.integer(*size.tests))]
        if dice.chance(size.hidden_share):
            tests[-1] = _hidden_test(dice, dice.choice((HEAT, GRAIN)))
        effects = [_effect(dice, slot) for slot in dice.sample(range(TRAITS), dice.integer(1, 2))]
        rules.append(Rule(tests=tests, effects=effects))
    rules.sort(key=lambda rule: -len(rule["tests"]))  # narrow rules first, or wide ones would mask them
    return [*rules, Rule(tests=[], effects=[("add", trait, dice.choice((1, 3)))])]


def _test(dice: Dice, slot: int) -> Clause:
    other = _another(dice, slot)
    operands = {"is": dice.below(VALUES), "under": 2, "from": 2, "parity": dice.below(2)}
    operands |= {"equals": other, "exceeds": other}
    kind = dice.weighted(list(operands), (3, 1, 1, 1, 1, 1))
    return kind, slot, operands[kind]


def _hidden_test(dice: Dice, slot: int) -> Clause:
    if slot == GRAIN:
        return "is", slot, dice.below(2)
    return dice.choice((("is", slot, 0), ("from", slot, 1), ("from", slot, 2), ("under", slot, 2)))


def _effect(dice: Dice, slot: int) -> Clause:
    other = _another(dice, slot)
    operands = {"add": dice.integer(1, 3), "set": dice.below(VALUES), "mirror": dice.below(VALUES)}
    operands |= {"copy": other, "sum": other, "swap": other}
    kind = dice.weighted(list(operands), (3, 1, 1, 1, 2, 2))
    return kind, slot, operands[kind]


def _another(dice: Dice, slot: int) -> int:
    return (slot + dice.integer(1, TRAITS - 1)) % TRAITS


def explain(rules: Rules) -> str:
    lines = ["A tool follows the first of its rules that holds. Traits wrap around; heat stays from 0 to 3."]
    for number, tool in enumerate(rules["tools"]):
        heats = f" It changes the heat by {tool['heats']:+}." * bool(tool["heats"])
        lines.append(f"Tool {number}.{heats}{' It flips the grain.' * tool['flips']}")
        for material, listed in enumerate(tool["rules"]):
            lines.append(f"  On material {material}:")
            for rule in listed:
                when = f"If {_say(rule['tests'], ' and ')}" if rule["tests"] else "Otherwise"
                lines.append(f"    {when}, {_say(rule['effects'], ', then ')}.")
    return "\n".join(lines)


def _say(clauses: list[Clause], joint: str) -> str:
    return joint.join(
        _WORDS[kind].format(slot=_SLOTS[slot], number=other, other=_SLOTS[other])
        for kind, slot, other in clauses
    )
