"""The default strategy: return to a rare state by the shortest known way, and explore from there.

The idea is Go-Explore's (Ecoffet et al., 2019). No one notion of "rare" and no one way to explore suits
every game, so there are several of each, and effort shifts to those that bring news.
"""

from collections import Counter
from collections.abc import Iterable
from math import inf
from random import Random

from ..adapter.actions import Call, Move, action_of, name_move
from ..adapter.contract import Observation
from ..adapter.crashes import HANG
from ..config import ExploreConfig
from ..playing.runner import Runner
from ..trace import Route
from . import walks
from .archive import Archive, Path, State, View
from .baselines import Strategy
from .noise import SAMPLE_STEPS, NoiseFilter

_DRY = 1e-7  # less news per step than this is none
_FIXED_SHARE = 0.5  # of the Episodes, shared out whatever pays: a bug may lie where there is no news
_MEMORY = 0.7  # what is left of an arm's record after each use
_MIN_WALK = 8
_FULL_WALK_CHANCE = 0.4
_NEWS = 4  # a step with this many times the usual gain makes a walk go on
_REDRAW_CHANCE = 0.25  # that a return has one of its arguments drawn anew
_WARY_TRIES = 3
_WARINESS = 4  # a failure weighs as much as this many harmless plays
_MAX_ROUTES = 1024
_HANG_COST = 100  # in other failures: each hang takes seconds


class Bandit[Arm]:
    """Picks the arm with the most news per step of late, or else one by its fixed weight."""

    def __init__(self, weights: dict[Arm, int], random: Random) -> None:
        self._lots = [arm for arm, weight in weights.items() for _ in range(weight)]
        self._gains, self._costs, self._rates = (dict.fromkeys(weights, 0.0) for _ in range(3))
        self._draw, self._last = random.random, self._lots[0]

    def pick(self) -> Arm:
        best = max(self._rates, key=self._rates.__getitem__)
        if self._draw() < _FIXED_SHARE or self._rates[best] < _DRY:
            best = self._lots[int(self._draw() * len(self._lots))]
        self._last = best
        return best

    def pay(self, gain: float, steps: int) -> None:
        arm = self._last
        self._gains[arm] = self._gains[arm] * _MEMORY + gain
        self._costs[arm] = self._costs[arm] * _MEMORY + steps + 1
        self._rates[arm] = self._gains[arm] / self._costs[arm]


class CoverageGuided(Strategy):
    def __init__(self, config: ExploreConfig, runner: Runner, random: Random) -> None:
        super().__init__(config, runner, random)
        self.archive = Archive()
        starts = {"reset": 2, "best": 1, "labels": 1, "contexts": 1, "states": 1, "records": 1}
        self.starts = Bandit(starts | {"code": 3} if runner.covered else starts, self.random)
        ways = {walks.uniform: 1, walks.curious: 2, walks.biased: 1, walks.repetitive: 1, walks.spliced: 2}
        # Where code is covered, a step is slow enough to be worth more thought.
        self.walks = Bandit({walks.unpaired: 14} | ways if runner.covered else ways, self.random)
        self.shortcuts_tried = self.shortcuts_held = 2
        self.most_reward = 0.0  # at any point of an Episode
        self.best_reward, self.improvements = -inf, 0
        self.best_moves: list[Move] = []
        self.failures: Counter[int] = Counter()  # by the action that ended in them
        self.plays: Counter[int] = Counter()  # of each action, since the first failure
        self.steps = 0
        self.sample: list[list[Observation]] = []

    def play(self, seed: int) -> None:
        runner, gain = self.runner, self.archive.gain
        target = self._target(start := self.starts.pick())
        if target:
            path = self._return_to(target, seed)
        else:
            path = self._try_all(seed, self._vary_best() if start == "best" else [])
        to_the_end = not target or self.random.random() < _FULL_WALK_CHANCE
        pick = self.walks.pick()(self.random, runner.moves, self.archive)
        self._walk(path, pick, runner.left if to_the_end else max(_MIN_WALK, path.length // 2), True)
        self._keep_best()
        self.starts.pay(self.archive.gain - gain, len(runner.moves))
        self.walks.pay(self.archive.gain - gain, len(runner.moves))
        self._close_episode()

    def adopt(self, route: Route) -> None:
        runner = self.runner
        path = self._try(route.seed, runner.by_id(route.script), len(route.script))
        self._keep_best()
        self._walk(path, walks.curious(self.random, runner.moves, self.archive), _MIN_WALK, True)
        self._close_episode()

    def routes(self) -> list[Route]:
        names = self.runner.actions.names
        return [
            Route(path.seed, tuple(name_move(link.move, names) for link in path.links()))
            for path in self.archive.frontier(_MAX_ROUTES)
        ]

    def _close_episode(self) -> None:
        moves, finding = self.runner.moves, self.runner.observations[-1].finding
        if finding and moves:
            self.failures[action_of(moves[-1])] += _HANG_COST if finding.startswith(HANG) else 1
            self.drawer.blame(moves[-1])
        if self.failures:
            self.plays.update(map(action_of, moves))
        if self.steps < SAMPLE_STEPS:
            self._sample_noise()
        self.steps += len(moves)

    def _sample_noise(self) -> None:
        self.sample.append(self.runner.observations)
        if self.steps + len(self.runner.moves) >= SAMPLE_STEPS and (noise := NoiseFilter(self.sample)).useful:
            self.archive, self.most_reward = Archive(noise), 0.0

    def _keep_best(self) -> None:
        """Remember the whole Episode with the most reward. A tie goes to the newer, to cross plateaus."""
        rewards = [seen.reward for seen in self.runner.observations]
        if self.runner.left or not any(rewards) or (total := sum(rewards)) < self.best_reward:
            return
        if total > self.best_reward:
            self.improvements += 1
            self.archive.gain += 1 / self.improvements
        self.best_reward, self.best_moves = total, self.runner.moves

    def _vary_best(self) -> list[Move]:
        moves = self.best_moves.copy()
        for _ in range(self.random.randint(1, 3) if moves else 0):
            moves[self.random.randrange(len(moves))] = self.random.randrange(self.runner.action_count)
        return moves

    def _target(self, start: str) -> Path | None:
        if start in ("reset", "best"):
            return None
        if start == "records":
            records = list(self.archive.records.values())
            return self.random.choice(records) if records else None
        view: View = getattr(self.archive, start)
        return view.rarest().path if view.cells else None

    def _return_to(self, target: Path, seed: int) -> Path:
        """Go back to `target`; or try for a shorter way to it; or try the way to it under the next seed."""
        runner, draw = self.runner, self.random.random
        links, shortcut = target.links(), target.shortcut()
        if seed != target.seed and draw() < 0.5:
            return self._try_all(seed, shortcut)
        # Where the environment hides state, shortcuts lead elsewhere, and are soon seldom tried.
        if len(shortcut) < len(links) and draw() * self.shortcuts_tried < self.shortcuts_held:
            path = self._try_all(target.seed, shortcut)
            self.shortcuts_tried += 1
            self.shortcuts_held += path.state is target.state
            return path
        if len(links) >= runner.limit:  # no room is left to explore from there, so branch off earlier
            links = links[: self.random.randrange(runner.limit)]
        moves = [link.move for link in links]
        if runner.actions.take_arguments and draw() < _REDRAW_CHANCE:
            return self._try_all(target.seed, self._without_an_argument(moves))
        if not links or not runner.repeatable:  # then the same moves may lead elsewhere
            return self._try_all(target.seed, moves)
        runner.follow(target.seed, moves)
        return links[-1]

    def _without_an_argument(self, moves: list[Move]) -> list[Move]:
        """Have one argument drawn anew, mostly a late one: what it decides may show only steps later."""
        places = [place for place, move in enumerate(moves) if isinstance(move, Call)]
        if places:
            (place,) = self.random.choices(places, range(1, len(places) + 1))
            moves[place] = action_of(moves[place])
        return moves

    def _try_all(self, seed: int, moves: list[Move]) -> Path:
        return self._try(seed, moves, len(moves))

    def _try(self, seed: int, moves: Iterable[Move], length: int) -> Path:
        """Reset, and play moves whose outcome is not known."""
        path = Path(seed)
        self.archive.add(path, self.runner.reset(seed))
        return self._walk(path, walks.scripted(self.random, iter(moves)), length, False) if length else path

    def _walk(self, path: Path, pick: walks.Walk, length: int, exploring: bool) -> Path:
        runner, archive = self.runner, self.archive
        observation, state, seed = runner.observations[-1], path.state, path.seed
        reward = sum([seen.reward for seen in runner.observations])
        news = _NEWS * archive.gain / (self.steps + 1)
        stop = path.length + length
        if exploring and self.failures:
            pick = self._wary(pick)
        with_arguments = runner.actions.take_arguments
        while runner.left and path.length < stop:
            move = pick(state, observation.legal_actions)
            if with_arguments:
                move = self.drawer.complete(move)
            before, gain = observation, archive.gain
            observation = runner.step(move)
            path = Path(seed, path, move)
            known = state.successors
            known[move if isinstance(move, int) else move.action] = state = archive.add(
                path, observation, before
            )
            if runner.code:
                archive.add_pairs(runner.moves)
                if observation.outcome == "running":
                    archive.add_code(path, runner.code)
            reward += observation.reward
            if reward > self.most_reward and observation.outcome == "running":
                self.most_reward, archive.records[-1] = reward, path
            if archive.gain - gain > news:
                self.drawer.praise(move)
                if exploring:
                    stop = max(stop, path.length + _MIN_WALK)
        return path

    def _wary(self, pick: walks.Walk) -> walks.Walk:
        """Mostly pass over an action that keeps ending in failures, which are known and cut a walk short."""
        draw = self.random.random

        def wary(state: State, legal: walks.Legal) -> Move:
            for _ in range(_WARY_TRIES):
                move = pick(state, legal)
                action = action_of(move)
                plays = self.plays[action] + 1
                if draw() * (plays + _WARINESS * self.failures[action]) < plays or len(legal) == 1:
                    break
                legal = tuple([other for other in legal if other != action])
            return move

        return wary
