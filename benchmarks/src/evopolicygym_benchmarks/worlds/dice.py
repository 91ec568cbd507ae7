"""Random draws that are the same on every machine and in every release of Python.

Python promises that only of `Random.random()`, so all else is plain arithmetic on it.
"""

import hashlib
import random
from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import accumulate

_ROOT_OF_TWO = 1.4142135623730951


class Dice:
    """Equal keys give equal draws. `random()` is uniform from 0 up to 1."""

    def __init__(self, *key: str | int) -> None:
        digest = hashlib.sha256("/".join(map(str, key)).encode()).digest()
        self._generator = random.Random(int.from_bytes(digest))

    def random(self) -> float:
        return self._generator.random()

    def fork(self) -> Dice:
        """Dice of their own, for draws that must not shift with how often these are thrown."""
        return Dice(self.below(2**53), self.below(2**53))

    def below(self, count: int) -> int:
        """From 0 to `count - 1`."""
        return int(self.random() * count)

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """Nearly normal: a sum of six uniform draws, never more than 4.25 deviations from the mean."""
        draw = self._generator.random
        return mean + deviation * _ROOT_OF_TWO * (draw() + draw() + draw() + draw() + draw() + draw() - 3)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def sign(self) -> int:
        return self.choice((-1, 1))

    def choice[T](self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def weighted[T](self, items: Sequence[T], weights: Iterable[float]) -> T:
        totals = list(accumulate(weights))
        return items[bisect(totals, self.random() * totals[-1])]

    def sample[T](self, items: Iterable[T], count: int) -> list[T]:
        """`count` of the items, none twice, in random order."""
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(count)]

    def shuffled[T](self, items: Iterable[T]) -> list[T]:
        listed = list(items)
        return self.sample(listed, len(listed))
