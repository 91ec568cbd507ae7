"""The default strategy: return to a rare state by the shortest known way, and explore from there.

The idea is Go-Explore's (Ecoffet et al., 2019). No one notion of "rare" and no one way to explore suits
every game, so there are several of each, and effort shifts to those that bring news.
"""

from math import inf
from random import Random
from typing import Generic, TypeVar

from ..adapter.contract import Observation
from ..config import ExploreConfig
from ..playing.runner import Runner
from . import walks
from .archive import Archive, Path, View
from .baselines import Strategy
from .noise import SAMPLE_STEPS, NoiseFilter

Arm = TypeVar("Arm")

_DRY = 1e-7  # less news per step than this is none
_FIXED_SHARE = 0.5  # of the Episodes, shared out whatever pays: a bug may lie where there is no news
_MEMORY = 0.7  # what is left of an arm's record after each use
_MIN_WALK = 8
_FULL_WALK_CHANCE = 0.4
_NEWS = 4  # a step with this many times the usual gain makes a walk go on


class Bandit(Generic[Arm]):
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
    def __init__(self, config: ExploreConfig, runner: Runner) -> None:
        super().__init__(config, runner)
        self.archive = Archive()
        self.starts = Bandit(
            {"reset": 2, "best": 1, "labels": 1, "contexts": 1, "states": 1, "records": 1}, self.random
        )
        self.walks = Bandit(
            {walks.uniform: 1, walks.curious: 2, walks.biased: 1, walks.repetitive: 1, walks.spliced: 2},
            self.random,
        )
        self.shortcuts_tried = self.shortcuts_held = 2
        self.most_reward = 0.0  # at any point of an Episode
        self.best_reward, self.improvements = -inf, 0
        self.best_actions: list[int] = []
        self.steps = 0
        self.sample: list[list[Observation]] = []

    def play(self, seed: int) -> None:
        runner, gain = self.runner, self.archive.gain
        target = self._target(start := self.starts.pick())
        if target:
            path = self._return_to(target, seed)
        else:
            path = self._try(seed, self._vary_best() if start == "best" else [])
        to_the_end = not target or self.random.random() < _FULL_WALK_CHANCE
        pick = self.walks.pick()(self.random, runner.actions, self.archive)
        self._walk(path, pick, runner.left if to_the_end else max(_MIN_WALK, path.length // 2), True)
        self._keep_best()
        self.starts.pay(self.archive.gain - gain, len(runner.actions))
        self.walks.pay(self.archive.gain - gain, len(runner.actions))
        if self.steps < SAMPLE_STEPS:
            self._sample_noise()
        self.steps += len(runner.actions)

    def _sample_noise(self) -> None:
        self.sample.append(self.runner.observations)
        if (
            self.steps + len(self.runner.actions) >= SAMPLE_STEPS
            and (noise := NoiseFilter(self.sample)).useful
        ):
            self.archive, self.most_reward = Archive(noise), 0.0

    def _keep_best(self) -> None:
        """Remember the whole Episode with the most reward. A tie goes to the newer, to cross plateaus."""
        rewards = [seen.reward for seen in self.runner.observations]
        if self.runner.left or not any(rewards) or (total := sum(rewards)) < self.best_reward:
            return
        if total > self.best_reward:
            self.improvements += 1
            self.archive.gain += 1 / self.improvements
        self.best_reward, self.best_actions = total, self.runner.actions

    def _vary_best(self) -> list[int]:
        actions = self.best_actions.copy()
        for _ in range(self.random.randint(1, 3) if actions else 0):
            actions[self.random.randrange(len(actions))] = self.random.randrange(self.config.action_count)
        return actions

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
            return self._try(seed, shortcut)
        # Where the environment hides state, shortcuts lead elsewhere, and are soon seldom tried.
        if len(shortcut) < len(links) and draw() * self.shortcuts_tried < self.shortcuts_held:
            path = self._try(target.seed, shortcut)
            self.shortcuts_tried += 1
            self.shortcuts_held += path.state is target.state
            return path
        if len(links) >= runner.limit:  # no room is left to explore from there, so branch off earlier
            links = links[: self.random.randrange(runner.limit)]
        if not links:
            return self._try(target.seed, [])
        runner.follow(target.seed, [link.action for link in links])
        return links[-1]

    def _try(self, seed: int, actions: list[int]) -> Path:
        """Reset, and play actions whose outcome is not known."""
        path = Path(seed)
        self.archive.add(path, self.runner.reset(seed))
        script = walks.scripted(self.random, iter(actions))
        return self._walk(path, script, len(actions), False) if actions else path

    def _walk(self, path: Path, pick: walks.Walk, length: int, go_on_after_news: bool) -> Path:
        runner, archive = self.runner, self.archive
        observation, state, seed = runner.observations[-1], path.state, path.seed
        reward = sum([seen.reward for seen in runner.observations])
        news = _NEWS * archive.gain / (self.steps + 1) if go_on_after_news else inf
        stop = path.length + length
        while runner.left and path.length < stop:
            action = pick(state, observation.legal_actions)
            before, gain = observation, archive.gain
            observation = runner.step(action)
            path = Path(seed, path, action)
            known = state.successors
            known[action] = state = archive.add(path, observation, before)
            reward += observation.reward
            if reward > self.most_reward and observation.outcome == "running":
                self.most_reward, archive.records[-1] = reward, path
            if archive.gain - gain > news:
                stop = max(stop, path.length + _MIN_WALK)
        return path
