"""Shorten a Trace and keep its finding."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from operator import attrgetter

from ...errors import ConfigError
from ..adapter.actions import Call, Move, action_of
from ..adapter.arguments import Argument
from ..adapter.contract import Observation, Resettable, look
from ..adapter.crashes import HANG
from ..config import MAX_SHRINK_STEPS
from ..trace import Trace
from .replay import FLAKY_ATTEMPTS, recurs, replay_on, require_trace
from .runner import Runner, borrow

type Moves = tuple[Move, ...]

REPLAYS = 5  # of a finding, to tell how often it shows
_FLAKY_TRIES = 6  # of each variant, when it does not show every time


def shrink(trace: Trace, environment: Resettable, *, max_steps: int = MAX_SHRINK_STEPS) -> Trace:
    """The shortest Trace with the same seed and finding that `max_steps` calls of `step` can find.

    `trace` is replayed first, and that is not counted.
    """
    if not require_trace(trace).finding:
        raise ConfigError("the Trace does not end in a failure, so it has no finding to keep")
    if type(max_steps) is not int or max_steps < 0:
        raise ConfigError(f"max_steps must be an int, 0 or more, not {max_steps!r:.60}")
    with borrow(environment, trace.dt) as runner:
        if trace.flaky:
            return refine(runner, trace, max_steps)
        return _Shrinker(runner, replay_on(runner, trace), max_steps).run(tries=1)


def refine(runner: Runner, trace: Trace, max_steps: int) -> Trace:
    """Shrink a finding and count how often it shows. One that never shows again is kept as it is."""
    attempt = next((n for n in range(FLAKY_ATTEMPTS) if recurs(runner, trace)), None)
    if attempt is None:
        return replace(trace, reproduced=(0, FLAKY_ATTEMPTS))
    shrinker = _Shrinker(runner, runner.trace(), max_steps)
    if attempt == 0:
        shortest = shrinker.run(tries=1)
        # One flaky bug in 32 shows five times in a row, so look longer where a replay costs little.
        is_cheap = runner.repeatable and not trace.finding.startswith(HANG)
        if all(recurs(runner, shortest) for _ in range(FLAKY_ATTEMPTS if is_cheap else REPLAYS)):
            return replace(shortest, reproduced=(REPLAYS, REPLAYS))
    shortest = shrinker.run(tries=_FLAKY_TRIES)
    shown, replays = sum(recurs(runner, shortest) for _ in range(REPLAYS)), REPLAYS
    while shown == replays < FLAKY_ATTEMPTS:  # it has failed to show before, so go on to the next miss
        shown, replays = shown + recurs(runner, shortest), replays + 1
    return replace(shortest, reproduced=(shown, replays))


def _state(observation: Observation) -> int:
    """States that look the same may differ within, so every guess that rests on this is played."""
    return hash(
        (look(observation.features, observation.coverage, observation.legal_actions), observation.finding)
    )


class _Shrinker:
    """Plays shorter variants of the best Trace, and maps the states that they pass through."""

    def __init__(self, runner: Runner, trace: Trace, budget: int) -> None:
        """`trace` is the Episode that the runner has just played."""
        self.runner, self.budget, self.scouting = runner, budget, budget // 10
        self.best, self.moves = trace, tuple(runner.moves)
        self.tries = 1
        self.tried: set[int] = set()
        self.successors: dict[int, dict[Move, int]] = {}
        self.legal: dict[int, tuple[Move, ...]] = {}
        self.kinds: dict[int, Argument | None] = {}
        self._map()

    def run(self, tries: int) -> Trace:
        self.tries, self.tried = tries, set()
        passes: list[Callable[[], Iterator[Moves]]] = [
            self._shortest_known,
            self._without_kinds,
            self._without_runs,
            self._simpler_arguments,
            self._without_repeats,
            self._without_pairs,
            self._merged,
            self._replaced,
            self._scout,
        ]
        # Start again from the cheapest pass after each one that helped.
        while any(self._helps(variants) for variants in passes):
            pass
        return self.best

    def _helps(self, variants: Callable[[], Iterator[Moves]]) -> bool:
        before = self.moves
        slack = variants == self._simpler_arguments  # all other passes must shorten
        for moves in variants():
            if self.budget < len(moves):
                break
            # By their text, since -1 and -2 have one hash.
            if len(moves) < len(self.moves) + slack and (key := hash(repr(moves))) not in self.tried:
                self.tried.add(key)
                any(self._shows(moves) for _ in range(self.tries) if self.budget >= len(moves))
        return self.moves is not before

    def _shows(self, moves: Moves) -> bool:
        runner = self.runner
        runner.limit = len(moves)
        last = runner.follow(self.best.environment_seed, moves)
        self.budget -= max(1, len(runner.moves))
        self._map()
        if last.finding == self.best.finding:
            self.best, self.moves = runner.trace(), tuple(runner.moves)
        return last.finding == self.best.finding

    def _map(self) -> None:
        runner = self.runner
        states = list(map(_state, runner.observations))
        for before, move, after in zip(states, runner.moves, states[1:], strict=False):
            self.successors.setdefault(before, {})[move] = after
            if isinstance(move, Call):
                self.kinds[move.action] = runner.actions.argument(move.action)
        for state, seen in zip(states, runner.observations, strict=True):
            if state not in self.legal:
                legal = seen.legal_actions if seen.outcome == "running" else ()
                self.legal[state] = tuple(runner.complete(a, attrgetter("simplest")) for a in legal)

    def _routes(self) -> Iterator[tuple[int, Moves]]:
        """Each mapped state with the shortest way to it, nearest first. The map may grow meanwhile."""
        start = _state(self.best.initial)
        queue: deque[tuple[int, Moves]] = deque([(start, ())])
        seen = {start}
        while queue:
            state, route = queue.popleft()
            yield state, route
            for action, after in self.successors.get(state, {}).items():
                if after not in seen:
                    seen.add(after)
                    queue.append((after, (*route, action)))

    def _shortest_known(self) -> Iterator[Moves]:
        """The shortest way on the map, which has no loops."""
        goal = _state(self.best.final)
        yield next((route for state, route in self._routes() if state == goal), self.moves)

    def _without_kinds(self) -> Iterator[Moves]:
        """Drop every use of one action, which clears a long Trace of what has no bearing in a few tries."""
        for action in sorted(set(map(action_of, self.moves))):
            yield tuple([move for move in self.moves if action_of(move) != action])

    def _without_runs(self) -> Iterator[Moves]:
        """Drop a half, a quarter, and so on down to each single action (delta debugging)."""
        size = len(self.moves)
        while size := (size // 2 if size > 8 else max(0, size - 1)):
            start = 0
            while start + size <= len(before := self.moves):
                yield before[:start] + before[start + size :]
                if self.moves is before:
                    start += size if size > 8 else 1

    def _simpler_arguments(self) -> Iterator[Moves]:
        """Simplify a value wherever it is used, since a bug may need it twice, then in each place alone."""
        before = self.moves
        calls = {place: move for place, move in enumerate(before) if isinstance(move, Call)}
        for place, call in calls.items():
            kind = self.kinds[call.action]
            if not kind or not kind.allows(call.argument):
                continue
            uses = [other for other in calls if calls[other].argument == call.argument]
            for value in filter(kind.allows, kind.simpler(call.argument)):
                for places in (uses, [place]):
                    yield tuple(Call(action_of(m), value) if n in places else m for n, m in enumerate(before))
                    if self.moves is not before:
                        return

    def _merged(self) -> Iterator[Moves]:
        """Make one use of an action do the work of two, with the sum of their arguments."""
        before = self.moves
        calls = [(place, move) for place, move in enumerate(before) if isinstance(move, Call)]
        for (first, one), (second, other) in combinations(calls, 2):
            if one.action == other.action and type(one.argument) is type(other.argument):
                merged = Call(one.action, one.argument + other.argument)  # type: ignore[operator]
                yield (*before[:first], merged, *before[first + 1 : second], *before[second + 1 :])

    def _without_repeats(self) -> Iterator[Moves]:
        """Drop several uses of one action: a setting that went all the way round."""
        for action in sorted(set(map(action_of, self.moves))):
            before = self.moves
            places = [place for place, played in enumerate(before) if action_of(played) == action]
            for number in range(len(places), 1, -1):
                yield _without(before, set(places[:number]))
                yield _without(before, set(places[-number:]))

    def _without_pairs(self) -> Iterator[Moves]:
        """Drop two actions that undo each other, near ones first."""
        for gap in range(2, len(self.moves)):
            start = 0
            while start + gap < len(before := self.moves):
                yield before[:start] + before[start + 1 : start + gap] + before[start + gap + 1 :]
                start += self.moves is before

    def _replaced(self) -> Iterator[Moves]:
        """Put one action in the place of two or three."""
        before = self.moves
        for start, seen in enumerate(self.best.observations[:-2]):
            for action in self.legal[_state(seen)]:
                yield (*before[:start], action, *before[start + 2 :])
                yield (*before[:start], action, *before[start + 3 :])
                if self.moves is not before:
                    return

    def _scout(self) -> Iterator[Moves]:
        """Fill in the map, breadth first, to find a way that is no variant of this one."""
        for state, route in self._routes():
            if self.scouting <= 0 or len(route) + 1 >= len(self.moves):
                break
            for action in self.legal[state]:
                if action not in self.successors.get(state, ()) and self.scouting > 0:
                    self.scouting -= len(route) + 1
                    yield (*route, action)
        yield from self._shortest_known()


def _without(moves: Moves, places: set[int]) -> Moves:
    return tuple([move for place, move in enumerate(moves) if place not in places])
