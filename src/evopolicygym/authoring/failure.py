"""What a failed Episode scores where nobody has said what legal play can lose: it is measured."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from ..policy import PolicyValue
from ..spaces import sample_source
from .conformance import plans
from .conformance.play import Draw, Extreme, legal_transitions, opened, sampler
from .conformance.report import Fault
from .contract import Benchmark, EpisodeRecord, EpisodeSpec

RULE = (
    "The score is the mean over all Episodes. A completed Episode counts with its return. A failed one "
    "counts with twice the losses of the poorest legal play that the Host finds (0 if no reward is "
    "negative), or with the lowest return in its Evaluation if that is lower still."
)

_MARGIN = 2  # for poorer play than was found
_UNKNOWN_WORST_REWARD = -1e9  # stands in where not one legal step can be played


class _Play(NamedTuple):
    losses: float  # the sum of its negative rewards
    costliest: PolicyValue  # the Action that earned least


class MeasuredFailure:
    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._poor: list[_Play] = []

    def score(self, records: Sequence[EpisodeRecord]) -> float:
        """Each failed Episode is played on at random too, so that failing never beats playing on."""
        failed = [record for record in records if record.policy_failure]
        known = itertools.islice((action for record in records for action in record.actions), 100)
        plays: list[_Play] = []
        with suppress(Fault):
            draw = sampler(self._benchmark, failed[0].episode, known)
            plays += self._poor or self._poor_plays(draw)
            if sample_source(self._benchmark.spec.action_space):  # else they depend on these records
                self._poor = plays.copy()
            for record in failed:
                plays += self._play(record.episode, draw, Random(0), record.actions)
        if not plays:
            return _UNKNOWN_WORST_REWARD * self._benchmark.spec.max_episode_steps
        return _MARGIN * min(play.losses for play in plays)

    def _poor_plays(self, draw: Draw) -> list[_Play]:
        """Play at random, then hold an Action down: the costliest, the lowest, the middle and the highest."""
        one, other = plans.sample(self._benchmark)
        plays = list(self._play(one, draw, Random(0)))
        if plays:
            plays += self._play(one, draw, Random(0), itertools.repeat(plays[0].costliest))
        for point in (0.0, 0.5, 1.0):
            plays += self._play(other, draw, Extreme(point))
        return plays

    def _play(
        self, episode: EpisodeSpec, draw: Draw, style: Random, opening: Iterable[PolicyValue] = ()
    ) -> Iterator[_Play]:
        """Yields nothing if no step can be played. It is no Policy's play, so a fault only ends it."""
        limit, ended = self._benchmark.spec.max_episode_steps, False
        rewards: list[float] = []
        lowest, costliest = math.inf, None
        with suppress(Fault), opened(self._benchmark, episode) as (environment, observation):
            for played in legal_transitions(environment, observation, limit, draw, style, opening):
                rewards.append(played.step.reward)
                ended = played.step.done
                if played.step.reward < lowest:
                    lowest, costliest = played.step.reward, played.action
        if rewards:
            losses = math.fsum(reward for reward in rewards if reward < 0)
            yield _Play(losses if ended else losses * limit / len(rewards), costliest)
