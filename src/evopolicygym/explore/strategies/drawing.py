"""Choose arguments: new ones, ones that the Episode has used, and variants of ones that brought news."""

from collections import Counter, defaultdict
from random import Random

from ..adapter.actions import Call, Move, action_of
from ..adapter.arguments import Argument, Value
from ..playing.runner import Runner

_KEPT = 64  # values for each action
_MAX_COUNTED = 2**16
_TRIES = 4


class Drawer:
    def __init__(self, runner: Runner, random: Random) -> None:
        self._runner, self._random = runner, random
        self._fruitful: defaultdict[int, list[Value]] = defaultdict(list)
        self._drawn: Counter[tuple[int, Value]] = Counter()
        self._fatal: Counter[Value] = Counter()

    def complete(self, move: Move) -> Move:
        """`move`, with an argument if it needs one."""
        return self._runner.complete(move, lambda kind: self._draw(action_of(move), kind))

    def praise(self, move: Move) -> None:
        """Note that `move` has brought real news."""
        if isinstance(move, Call) and move.argument not in (kept := self._fruitful[move.action]):
            kept.append(move.argument)
            del kept[:-_KEPT]

    def blame(self, move: Move) -> None:
        """Note that `move` has ended an Episode in a failure. To find that again teaches nothing."""
        if isinstance(move, Call):
            self._fatal[move.argument] += 1

    def _draw(self, action: int, kind: Argument) -> Value:
        for _ in range(_TRIES):
            value = self._candidate(action, kind)
            if kind.allows(value) and self._random.random() * (1 + self._fatal[value]) < 1:
                return value
        return kind.draw(self._random)

    def _candidate(self, action: int, kind: Argument) -> Value:
        random, hints = self._random, self._runner.hints
        used = [move.argument for move in self._runner.moves if isinstance(move, Call)]
        fruitful = [value for value in self._fruitful[action] if kind.allows(value)]
        source = random.choices(("new", "used", "fruitful", "varied"), (9, 2, 3, 12 if hints else 2))[0]
        if source == "used" and used:
            return random.choice(used)  # a name that is taken, a password that must be repeated
        if source == "new" or not fruitful:
            # The less used of two, so that few steps go through many values.
            value = min(kind.draw(random), kind.draw(random), key=lambda new: self._drawn[action, new])
            if len(self._drawn) >= _MAX_COUNTED:
                self._drawn.clear()
            self._drawn[action, value] += 1
            return value
        value = random.choices(fruitful, [n * n for n in range(1, len(fruitful) + 1)])[0]  # mostly a late one
        return kind.vary(value, random, hints) if source == "varied" else value
