"""Worlds: generators of tasks whose rules are hidden. See docs/worlds.md.

A World is a folder here, such as `plant/`, with its name in `NAMES`:

    __init__.py     A docstring of two to four sentences, and `class Plant(World)`, with its four parts:
                    `terms(level)`, `draw(dice, level)`, `explain(rules)` and `environment(rules, dice)`.
    rules.py        Draws a task's rules, as dataclasses or plain JSON data, and says them in words.
    environment.py  `reset()`, `step(action)` and `render()`. The base counts the steps. A picture can reach
                    the Agent, so it shows only what the observations and Actions have shown.
    expert.py       Becomes `policy.py`. Its `make_policy` reads the rules from `rules.json`, and keeps no
                    state in the module. A sibling that it imports as `from .sibling import name`, at the
                    margin, goes into the Program too. Otherwise it has only the standard library and NumPy.
    text.md         All that is public. `$level`, `$steps` and each `$word` of `Terms.words` are filled in. A
                    line that starts with some levels in brackets, such as `[23] `, is shown only at those.

The palette is in `canvas`. All randomness comes from the `Dice`. Rules and Episodes must be the same on every
machine, so nothing in them may rest on the last bits of `math.exp`, `**`, `@` and their like, or on the order
of a set. A task builds in under 50 ms. It is measured by the thousand, so an expert's Episode should take
about 10 ms.

benchmarks/tests/test_worlds.py tests each World, and benchmarks/check_worlds.py measures it.
"""

from .actions import integer, numbers
from .canvas import Canvas, Colour
from .catalog import NAMES, SUITE, WORLDS
from .dice import Dice
from .world import LEVELS, Terms, World

__all__ = [
    "LEVELS",
    "NAMES",
    "SUITE",
    "WORLDS",
    "Canvas",
    "Colour",
    "Dice",
    "Terms",
    "World",
    "integer",
    "numbers",
]
