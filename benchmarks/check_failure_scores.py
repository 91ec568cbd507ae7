"""Test on every installed task that poor legal play scores no less than a failed Episode.

    python benchmarks/check_failure_scores.py [PATTERN ...]

This is the rule on failures of `evopolicygym check`, alone, which is quick enough for hundreds of tasks.
A PATTERN, such as 'Fetch*', chooses ids. Tasks that cannot be played are failures too.
"""

import sys
from collections.abc import Callable
from contextlib import closing
from fnmatch import fnmatchcase
from typing import Any

from gymnasium.spaces import Box

from evopolicygym.gym import GymBenchmark
from evopolicygym_benchmarks import CATALOG


def episode_return(benchmark: GymBenchmark, act: Callable[[], Any]) -> float:
    total = 0.0
    with closing(benchmark.make_gymnasium(0)) as env:
        env.reset(seed=0)
        for _ in range(benchmark.spec.max_episode_steps):
            _, reward, terminated, truncated, _ = env.step(act())
            total += float(reward)
            if terminated or truncated:
                break
    return total


def poor_return(benchmark: GymBenchmark) -> float:
    """The lowest return of random play and, where Actions have a size, of the largest held down."""
    space = benchmark.action_space
    space.seed(0)
    styles: list[Callable[[], Any]] = [space.sample]
    if isinstance(space, Box):
        styles.append(space.high.copy)
    return min(episode_return(benchmark, act) for act in styles)


def passes(id: str) -> bool:
    try:
        benchmark = CATALOG[id]()
        poor = poor_return(benchmark)
    except Exception as error:  # one simulator's fault must not hide the tasks after it
        print(f"{id}: {type(error).__name__}: {error}", flush=True)
        return False
    if benchmark.failure_score is None:
        print(f"{id}: its failure score is measured when an Episode fails", flush=True)
        return True
    print(f"{id}: poor play scores {poor:.6g}, and a failure {benchmark.failure_score:.6g}", flush=True)
    return poor >= benchmark.failure_score


def main() -> None:
    patterns = sys.argv[1:] or ["*"]
    ids = [id for id in CATALOG if any(fnmatchcase(id, pattern) for pattern in patterns)]
    if not ids:
        sys.exit("No installed task has such an id.")
    failed = [id for id in ids if not passes(id)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
