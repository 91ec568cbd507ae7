"""Seeds matter, and nothing else does. These checks are quick enough to come before every Run."""

import dataclasses
import math
import time
from random import Random

from ..contract import Benchmark, EpisodeRecord, EpisodeSpec
from . import plans
from .episodes import check_repeats, first_difference
from .play import Draw, play, sampler
from .report import Fault

_PAIRS = 32  # of Episodes that are compared; the first difference ends the search
_REPEATS = 8
_TELLING_STEPS = 200  # of an Episode too long to play whole
# Seconds: for one play or all repeats; for one play of a slow simulator, or a search that has compared
# _ENOUGH_PAIRS; and for any search.
_BRIEF, _SLOW, _LONGEST = 0.05, 0.5, 3.0
_ENOUGH_PAIRS = 8


def check_quick_repeats(benchmark: Benchmark) -> None:
    episode = plans.sample(benchmark)[0]
    record = _brief_play(benchmark, episode, sampler(benchmark, episode), Random(0))
    deadline = time.monotonic() + _BRIEF
    for _ in range(_REPEATS):  # one repeat would miss the toss of a coin half the time
        check_repeats(benchmark, record)
        if time.monotonic() > deadline:
            break


def check_seeds_matter(benchmark: Benchmark, draw: Draw | None = None) -> None:
    """Play a training Episode at random, and the same Actions in a held-out one."""
    pairs, rng, start = plans.across_splits(benchmark, _PAIRS), Random(0), time.monotonic()
    draw = draw or sampler(benchmark, pairs[0][0])
    for count, (training, held_out) in enumerate(pairs, 1):
        record = _brief_play(benchmark, training, draw, rng)
        if first_difference(benchmark, dataclasses.replace(record, episode=held_out), math.inf):
            return
        if record.steps < _TELLING_STEPS and not record.transitions[-1].step.done:
            return  # too slow to tell
        if time.monotonic() - start > (_SLOW if count >= _ENOUGH_PAIRS else _LONGEST):
            break
    raise Fault(
        "same_episode",
        "the same Actions gave the same observations and rewards for every seed tried, so nothing is held "
        "out: memorised Actions would score as well as a Policy. Draw the start, or the part of the data, "
        "from the seed",
    )


def _brief_play(benchmark: Benchmark, episode: EpisodeSpec, draw: Draw, rng: Random) -> EpisodeRecord:
    start = math.inf

    def enough(steps: int) -> bool:
        nonlocal start
        start = min(start, time.monotonic())  # from the first step, as building may take long
        return time.monotonic() - start > (_BRIEF if steps >= _TELLING_STEPS else _SLOW)

    return play(benchmark, episode, draw, rng, enough)
