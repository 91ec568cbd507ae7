"""Ways to go on from a state. Each is made for one Episode, and picks a legal action at each step."""

from collections.abc import Callable, Iterator, Mapping
from random import Random

from ..adapter.actions import Move, action_of
from .archive import Archive, State

type Legal = tuple[int, ...]
type Walk = Callable[[State, Legal], Move]  # a bare action gets its argument afterwards

_CHOICES = 16  # most actions to weigh at one step
_MANY_CHOICES = 64  # likewise, where steps are slow
_STEADINESS = 0.25  # the rest of a choice is chance


def uniform(random: Random, played: list[Move], archive: Archive) -> Walk:
    """What random play would find, this finds too."""
    draw = random.random
    return lambda state, legal: legal[int(draw() * len(legal))]


def curious(random: Random, played: list[Move], archive: Archive) -> Walk:
    """An action not yet tried in this state, or else the one that leads where the search has been least."""
    draw = random.random

    def pick(state: State, legal: Legal) -> int:
        known = state.successors
        choice, least = legal[0], float("inf")
        for action in legal if len(legal) <= _CHOICES else random.choices(legal, k=_CHOICES):
            if (visits := (known[action].visits if action in known else 0) + draw()) < least:
                choice, least = action, visits
        return choice

    return pick


def unpaired(random: Random, played: list[Move], archive: Archive) -> Walk:
    """The action that has seldom come after those of this Episode, as many a bug needs two things at once.

    It also passes over what every screen offers, such as a menu, for what only a deep one does.
    """
    draw = random.random

    def pick(state: State, legal: Legal) -> int:
        earlier = [-1, *dict.fromkeys(map(action_of, played))]

        def novelty(action: int) -> float:
            uses: Mapping[int, int] = archive.pairs.get(action, {})
            return (draw() + _STEADINESS) * sum([1 / (1 + uses.get(other, 0)) ** 2 for other in earlier])

        choices = legal if len(legal) <= _MANY_CHOICES else random.choices(legal, k=_MANY_CHOICES)
        return max(choices, key=novelty)

    return pick


def biased(random: Random, played: list[Move], archive: Archive) -> Walk:
    """Favour some actions and all but drop the rest, so that they do not undo each other (swarm testing)."""
    draw = random.random
    liking: dict[int, float] = {}

    def pick(state: State, legal: Legal) -> int:
        for _ in range(8):
            action = legal[int(draw() * len(legal))]
            if action not in liking:
                liking[action] = draw() if draw() < 0.5 else 0.0
            if draw() < liking[action]:
                break
        return action

    return pick


def repetitive(random: Random, played: list[Move], archive: Archive) -> Walk:
    """Hold an action, or loop over the last few, for a time that is mostly short and at times very long."""
    draw = random.random
    period = left = 0

    def pick(state: State, legal: Legal) -> Move:
        nonlocal period, left
        if left and len(played) >= period and action_of(played[-period]) in legal:
            left -= 1
            return played[-period]
        period = 1 if draw() < 0.6 else min(len(played) + 1, 2 + int(draw() * 3))
        left = int(2 * period / (1 - draw()))
        if len(played) >= period and draw() < 0.5 and action_of(played[-period]) in legal:
            return played[-period]
        return legal[int(draw() * len(legal))]

    return pick


def spliced(random: Random, played: list[Move], archive: Archive) -> Walk:
    """Play the ways to several records in a row, which takes many settings to their limits at once."""
    records = list(archive.records.values())
    paths = random.sample(records, min(len(records), _CHOICES))
    paths.sort(key=lambda path: path.length * random.random())  # mostly short ones first, so that more fit
    return scripted(random, (move for path in paths for move in path.shortcut()))


def scripted(random: Random, script: Iterator[Move]) -> Walk:
    """Play those actions of `script` that are legal, then any."""
    return lambda state, legal: next(
        (move for move in script if action_of(move) in legal), legal[int(random.random() * len(legal))]
    )
