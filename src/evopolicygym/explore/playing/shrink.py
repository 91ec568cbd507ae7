"""Shorten a Trace and keep its finding."""

from collections import deque
from collections.abc import Iterator

from ...errors import ConfigError
from ..adapter.contract import Observation, Resettable, look
from ..config import MAX_SHRINK_STEPS
from ..trace import Trace
from .replay import confirm, replay_on, require_trace
from .runner import Runner, borrow

Actions = tuple[int, ...]


def shrink(trace: Trace, environment: Resettable, *, max_steps: int = MAX_SHRINK_STEPS) -> Trace:
    """The shortest Trace with the same seed and finding that `max_steps` calls of `step` can find.

    `trace` is replayed first and the result last; those two replays are not counted.
    """
    if not require_trace(trace).finding:
        raise ConfigError("the Trace does not end in a failure, so it has no finding to keep")
    if type(max_steps) is not int or max_steps < 0:
        raise ConfigError(f"max_steps must be an int, 0 or more, not {max_steps!r:.60}")
    with borrow(environment, trace.dt) as runner:
        replay_on(runner, trace)
        return shrink_on(runner, runner.trace(), max_steps)


def shrink_on(runner: Runner, trace: Trace, max_steps: int) -> Trace:
    """Shrink a Trace that the runner has just played again."""
    shortest = _Shrinker(runner, trace, max_steps).run()
    if shortest is not trace:
        confirm(runner, shortest)
    return shortest


def _state(observation: Observation) -> int:
    """States that look the same may differ within, so every guess that rests on this is played."""
    return hash(
        (look(observation.features, observation.coverage, observation.legal_actions), observation.finding)
    )


class _Shrinker:
    """Plays shorter variants of the best Trace, and maps the states that they pass through."""

    def __init__(self, runner: Runner, trace: Trace, budget: int) -> None:
        self.runner, self.best, self.actions, self.budget = runner, trace, trace.actions, budget
        self.tried: set[int] = set()
        self.successors: dict[int, dict[int, int]] = {}
        self.legal: dict[int, Actions] = {}
        self.scouting = budget // 10
        self._map()

    def run(self) -> Trace:
        passes = [
            self._shortest_known,
            self._without_kinds,
            self._without_runs,
            self._without_repeats,
            self._without_pairs,
            self._replaced,
            self._scout,
        ]
        # Start again from the cheapest pass after each one that helped.
        while any(self._helps(variants()) for variants in passes):
            pass
        return self.best

    def _helps(self, variants: Iterator[Actions]) -> bool:
        length = len(self.actions)
        for actions in variants:
            if self.budget < len(actions):
                break
            if len(actions) < len(self.actions) and hash(actions) not in self.tried:
                self.tried.add(hash(actions))
                self._play(actions)
        return len(self.actions) < length

    def _play(self, actions: Actions) -> None:
        runner = self.runner
        runner.limit = len(actions)
        last = runner.follow(self.best.environment_seed, actions)
        self.budget -= max(1, len(runner.actions))
        self._map()
        if last.finding == self.best.finding:
            self.best, self.actions = runner.trace(), tuple(runner.actions)

    def _map(self) -> None:
        states = list(map(_state, self.runner.observations))
        for before, action, after in zip(states, self.runner.actions, states[1:], strict=False):
            self.successors.setdefault(before, {})[action] = after
        for state, seen in zip(states, self.runner.observations, strict=True):
            self.legal.setdefault(state, seen.legal_actions if seen.outcome == "running" else ())

    def _routes(self) -> Iterator[tuple[int, Actions]]:
        """Each mapped state with the shortest way to it, nearest first. The map may grow meanwhile."""
        start = _state(self.best.initial)
        queue: deque[tuple[int, Actions]] = deque([(start, ())])
        seen = {start}
        while queue:
            state, route = queue.popleft()
            yield state, route
            for action, after in self.successors.get(state, {}).items():
                if after not in seen:
                    seen.add(after)
                    queue.append((after, (*route, action)))

    def _shortest_known(self) -> Iterator[Actions]:
        """The shortest way on the map, which has no loops."""
        goal = _state(self.best.final)
        yield next((route for state, route in self._routes() if state == goal), self.actions)

    def _without_kinds(self) -> Iterator[Actions]:
        """Drop every use of one action, which clears a long Trace of what has no bearing in a few tries."""
        for kind in sorted(set(self.actions)):
            yield tuple([action for action in self.actions if action != kind])

    def _without_runs(self) -> Iterator[Actions]:
        """Drop a half, a quarter, and so on down to each single action (delta debugging)."""
        size = len(self.actions)
        while size := (size // 2 if size > 8 else max(0, size - 1)):
            start = 0
            while start + size <= len(before := self.actions):
                yield before[:start] + before[start + size :]
                if self.actions is before:
                    start += size if size > 8 else 1

    def _without_repeats(self) -> Iterator[Actions]:
        """Drop several uses of one action: a setting that went all the way round."""
        for action in sorted(set(self.actions)):
            before = self.actions
            places = [place for place, played in enumerate(before) if played == action]
            for number in range(len(places), 1, -1):
                yield _without(before, set(places[:number]))
                yield _without(before, set(places[-number:]))

    def _without_pairs(self) -> Iterator[Actions]:
        """Drop two actions that undo each other, near ones first."""
        for gap in range(2, len(self.actions)):
            start = 0
            while start + gap < len(before := self.actions):
                yield before[:start] + before[start + 1 : start + gap] + before[start + gap + 1 :]
                start += self.actions is before

    def _replaced(self) -> Iterator[Actions]:
        """Put one action in the place of two or three."""
        before = self.actions
        for start, seen in enumerate(self.best.observations[:-2]):
            for action in seen.legal_actions:
                yield (*before[:start], action, *before[start + 2 :])
                yield (*before[:start], action, *before[start + 3 :])
                if self.actions is not before:
                    return

    def _scout(self) -> Iterator[Actions]:
        """Fill in the map, breadth first, to find a way that is no variant of this one."""
        for state, route in self._routes():
            if self.scouting <= 0 or len(route) + 1 >= len(self.actions):
                break
            for action in self.legal[state]:
                if action not in self.successors.get(state, ()) and self.scouting > 0:
                    self.scouting -= len(route) + 1
                    yield (*route, action)
        yield from self._shortest_known()


def _without(actions: Actions, places: set[int]) -> Actions:
    return tuple([action for place, action in enumerate(actions) if place not in places])
