"""Tell the parts of an observation that say where a game is from those that never hold still."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, pairwise

from ..adapter.contract import Observation

SAMPLE_STEPS = 200
_RESTLESS = 0.9  # what changes on a greater share of the steps is taken for noise
_KIND = re.compile(r"[^:=\d]*")


@lru_cache(maxsize=4096)
def family_of(label: str) -> str:
    """The start of a label, up to a colon, an equals sign or a digit: "room" for "room:hall"."""
    return _KIND.match(label)[0]  # type: ignore[index]


class NoiseFilter:
    """Drops clocks, hashes and particles, under which no state would ever be seen twice."""

    def __init__(self, episodes: Sequence[Sequence[Observation]]) -> None:
        steps = [step for episode in episodes for step in pairwise(episode)]
        most = _RESTLESS * len(steps)
        moved = [map(float.__ne__, a.features, b.features, strict=True) for a, b in steps]
        changes = [sum(changed) for changed in zip(*moved, strict=True)]
        families = Counter(
            family for a, b in steps for family in set(map(family_of, set(b.coverage).difference(a.coverage)))
        )
        self._steady = [number <= most for number in changes]
        self._restless = {family for family, number in families.items() if number > most}
        numbers = [*changes, *families.values()]
        # If nothing else moves, what looks like noise is the game itself.
        self.useful = any(number > most for number in numbers) and any(0 < n <= most for n in numbers)

    def features(self, observation: Observation) -> tuple[float, ...]:
        return tuple(compress(observation.features, self._steady))

    def labels(self, observation: Observation) -> tuple[str, ...]:
        return tuple([label for label in observation.coverage if family_of(label) not in self._restless])
