"""The search for Rules: breed many, and spend Episodes only on those that the surrogate likes."""

from typing import NamedTuple

import numpy as np

from .rules import CLOCK, Breeder, Rule
from .spaces import Array
from .surrogate import Surrogate, distinct
from .trials import Trial, Trials

_ROUND = 4  # trials that share a block
_BROOD = 160  # Rules bred for a round
_MEMORY = 160  # trials that the surrogate sees
_PROBES = 96  # observations on which the behaviour of Rules is compared


class _Result(NamedTuple):
    rule: Rule
    block: int
    trial: Trial


def _burden(rules: list[Rule]) -> Array:
    """An input must earn its place: one that barely shows in the trials can still spoil a rare Episode."""
    return np.array([0.3 * rule.complexity for rule in rules])


class Search:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._rng = trials, np.random.default_rng(0)
        self._results: list[_Result] = []
        size = trials.observations.size
        self._centre, self._scale = np.zeros(size), np.ones(size)
        self._rest = Rule(np.zeros((CLOCK + size, trials.actions.size)))
        self._random = Rule(self._rest.weights, noise=1)
        self.random_play = self._source(self._random)

    def survey(self) -> None:
        """Play at random and do nothing, and take the features' scales from what that shows."""
        block = self._trials.new_block()
        for rule in (self._random, self._rest):
            self._play(rule, block)
        seen = [trace.features for trace in self._trials.traces]
        low, high = self._trials.observations.bounds
        known = np.abs(high - low) < 1e6
        self._centre, self._scale = np.where(known, (low + high) / 2, 0), np.where(known, (high - low) / 4, 1)
        if seen:
            features = np.vstack(seen).astype(float)
            mean, spread = features.mean(axis=0), features.std(axis=0)
            # Zero often means something, such as upright or at rest, so it stays if it is a usual value.
            self._centre = np.where(np.abs(mean) > 1.5 * spread, mean, 0)
            self._scale = np.where(spread > 1e-6, np.hypot(spread, mean - self._centre), self._scale)
        self._scale[self._scale == 0] = 1

    def run(self, count: int, *, explore: bool = False) -> None:
        """Play `count` trials. Unless it is to explore, the search narrows as they run out."""
        rng = self._rng
        for left in range(count, 0, -_ROUND):
            surrogate, probes = self._fit()
            inputs = probes[:, : len(self._rest.weights)]
            breeder = Breeder(rng, inputs, self._trials.actions.size, self._trials.step_limit)
            brood = [breeder.fresh() for _ in range(12 if explore else _BROOD // 8)]
            if not explore:
                parents = self._best(surrogate, 12)
                pairs = (rng.geometric(0.3, (_BROOD, 2)) - 1) % len(parents)
                brood += [breeder.vary(parents[a], parents[b]) for a, b in pairs]
            points = self._behaviour(brood, probes)
            mean, doubt = surrogate.predict(points)
            mean -= _burden(brood)
            daring, radius = (5, 0.8) if explore else (0.5 + 1.5 * left / count, 0.1 + 0.3 * left / count)
            block = self._trials.new_block()
            *chosen, spare = distinct(points, mean + daring * doubt, min(left, _ROUND), radius)
            bold = int(np.argmax(mean + 6 * doubt))  # one in each round may leave a poor summit
            for place in [*chosen, spare if bold in chosen else bold]:
                self._play(brood[place], block)

    def leaders(self, count: int) -> list[str]:
        """The sources of the Rules that are expected to be best. Effort often costs, so gentler ones join."""
        rules = self._best(self._fit()[0], count)
        if self._trials.actions.reals:
            rules[3:3] = [rules[0].gentler(share) for share in (0.75, 0.55, 0.4)]
        return [self._source(rule) for rule in rules[:count]]

    def _best(self, surrogate: Surrogate, count: int) -> list[Rule]:
        rules = [result.rule for result in self._results]
        merits = surrogate.predict(surrogate.points)[0] - _burden(rules)
        return [rules[place] for place in distinct(surrogate.points, merits, count, radius=0.15)]

    def _source(self, rule: Rule) -> str:
        return rule.source(self._trials.writer, self._centre, self._scale)

    def _play(self, rule: Rule, block: int) -> None:
        self._results.append(_Result(rule, block, self._trials.play(self._source(rule), block)))
        if len(self._results) > _MEMORY:  # the best stay, however old
            scores = [result.trial.score for result in self._results]
            cut = sorted(scores)[-_MEMORY // 8]
            del self._results[next(place for place, score in enumerate(scores) if score <= cut)]

    def _fit(self) -> tuple[Surrogate, Array]:
        rules, blocks, trials = zip(*self._results, strict=True)
        probes = self._probes()
        points = self._behaviour(list(rules), probes)
        return Surrogate(points, np.array(blocks), np.array([trial.score for trial in trials])), probes

    def _probes(self) -> Array:
        """Inputs as the better half of the Rules met them, followed by a draw of noise for each output."""
        rng, size = self._rng, len(self._scale)
        better = sorted(self._results, key=lambda result: -result.trial.score)[: len(self._results) // 2 + 1]
        features = rng.standard_normal((_PROBES, size))
        if traces := [trace.features for result in better for trace in result.trial.traces]:
            rows = [traces[n][rng.integers(len(traces[n]))] for n in rng.integers(len(traces), size=_PROBES)]
            met = (np.array(rows) - self._centre) / self._scale
            features = met + 0.5 * met.std(axis=0) * features  # tells apart features that move together
        phase = np.linspace(0, 2 * np.pi, _PROBES, endpoint=False)
        noise = rng.standard_normal((_PROBES, self._trials.actions.size))
        return np.column_stack([np.ones(_PROBES), np.sin(phase), np.cos(phase), features, noise])

    def _behaviour(self, rules: list[Rule], probes: Array) -> Array:
        """A point for each Rule: the pattern of its Actions on the probes, their strength, and its tempo."""
        inputs, noise = np.hsplit(probes, [len(self._rest.weights)])
        outputs = np.array([inputs @ rule.weights + rule.noise * noise for rule in rules])
        gains = np.array([rule.gain for rule in rules])[:, None, None]
        effects = self._trials.actions.effect(outputs, gains).reshape(len(rules), -1)
        floor = 0.02 * np.sqrt(effects.shape[1] + 1)
        strength = np.linalg.norm(effects, axis=1) + floor
        waves = [np.linalg.norm(r.weights[1:CLOCK]) / (np.linalg.norm(r.weights) or 1) for r in rules]
        tempo = np.multiply(waves, np.log([rule.period / 20 for rule in rules]))
        return np.column_stack([effects / strength[:, None], 0.3 * np.log(strength), 1.5 * tempo])
