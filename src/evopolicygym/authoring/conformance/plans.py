"""Plans are whole and repeatable, and the splits have no Episode in common."""

from itertools import combinations

from ..._base.digests import canonical
from ..contract import SPLITS, Benchmark, EpisodeSpec
from .report import Fault, calling

RUN_SEED = 0x9E3779B97F4A7C15  # a Run hands `episodes` seeds of this size
_COUNTS = (2048, 128, 16, 2)  # a Benchmark with a fixed set of scenarios may refuse the larger ones


def sample(benchmark: Benchmark) -> list[EpisodeSpec]:
    return _plan(benchmark, "train", RUN_SEED, 2)


def across_splits(benchmark: Benchmark, count: int) -> list[tuple[EpisodeSpec, EpisodeSpec]]:
    """Up to `count` pairs of a training Episode and a held-out one."""
    train, test = (_largest_plan(benchmark, split, count) for split in ("train", "test"))
    return list(zip(train, test, strict=False))


def check_splits(benchmark: Benchmark) -> None:
    planned = {}
    for split in SPLITS:
        plan = _largest_plan(benchmark, split)
        if plan != _plan(benchmark, split, RUN_SEED, len(plan)):
            raise Fault("nondeterministic", f"episodes({split!r}) gave two plans for the same seed and count")
        plan += [episode for seed in (0, 1) for episode in _plan(benchmark, split, seed, len(plan))]
        planned[split] = {(item.environment_seed, b"".join(canonical(item.scenario))) for item in plan}
    for one, other in combinations(SPLITS, 2):
        if shared := planned[one] & planned[other]:
            raise Fault(
                "overlapping_splits",
                f"the {one} and {other} splits overlap in {len(shared)} of the Episodes tried; "
                "derive the seeds from the split's name too",
            )


def _largest_plan(benchmark: Benchmark, split: str, most: int = _COUNTS[0]) -> list[EpisodeSpec]:
    for count in (most, *(count for count in _COUNTS[:-1] if count < most)):
        try:
            return _plan(benchmark, split, RUN_SEED, count)
        except Fault as fault:
            if not fault.__cause__:
                raise
    return _plan(benchmark, split, RUN_SEED, _COUNTS[-1])


def _plan(benchmark: Benchmark, split: str, seed: int, count: int) -> list[EpisodeSpec]:
    call = f"episodes({split!r}, seed={seed}, count={count})"
    with calling(call, "invalid_plan"):
        plan = list(benchmark.episodes(split, seed=seed, count=count))
    if len(plan) != count or not all(isinstance(episode, EpisodeSpec) for episode in plan):
        raise Fault("invalid_plan", f"{call} must give exactly {count} EpisodeSpecs")
    return plan
