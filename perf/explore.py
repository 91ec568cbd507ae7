"""Figures for docs/explore.md: `python perf/explore.py [speed] [strategies]`. Times are CPU time.

`python perf/explore.py web URL` searches a page for a minute, for docs/explore-web.md.
"""

import statistics
import sys
import time
from pathlib import Path

import psutil

from evopolicygym._base.loading import load_object
from evopolicygym.explore import ExploreConfig, Observation, explore
from evopolicygym.explore.web import WebPage

STRATEGIES = ("coverage", "evolution", "random")
SEARCHES, MAX_STEPS = 11, 50_000


class Ring:
    """Next to no work of its own, and a hundred states."""

    def reset(self, seed):
        self.x = 0
        return Observation((0.0,), (0, 1, 2, 3), ("x:0",))

    def step(self, action, dt):
        self.x = (self.x + action) % 100
        return Observation((self.x / 100,), (0, 1, 2, 3), (f"x:{self.x}",))


class Tree(Ring):
    """The archive's worst case: every sequence of actions leads to a new state with a new label."""

    def step(self, action, dt):
        self.x = self.x * 4 + action + 1
        return Observation((float(self.x),), (0, 1, 2, 3), (f"x:{self.x}",))


def seconds_per_step(game, strategy, steps):
    start = time.process_time()
    explore(game(), ExploreConfig(action_count=4, max_steps=steps, strategy=strategy))
    return (time.process_time() - start) / steps


def speed():
    print("| Game | Strategy | Steps a second | Cost of a step at 1,000,000 steps / at 10,000 |")
    for game, strategy in [*((Ring, strategy) for strategy in STRATEGIES), (Tree, "coverage")]:
        small = statistics.median(seconds_per_step(game, strategy, 10_000) for _ in range(5))
        default, large = (seconds_per_step(game, strategy, steps) for steps in (100_000, 1_000_000))
        print(f"| {game.__name__} | {strategy} | {1 / default:,.0f} | {large / small:.2f} |", flush=True)


def steps_to_bug(game, strategy, seed):
    config = ExploreConfig(
        action_count=game.action_count,
        horizon=game.horizon,
        environment_seed_count=game.seed_count,
        max_steps=MAX_STEPS,
        max_findings=1,
        max_shrink_steps=0,
        search_seed=seed,
        strategy=strategy,
    )
    explore(game, config)
    return game.steps_to_bug or float("inf")


def strategies():
    print(f"Median steps to the bug (searches of {SEARCHES} that found it, if not all)")
    print("| Game |", " | ".join(STRATEGIES), "|")
    for name, make in load_object(f"{Path(__file__).parents[1]}/tests/explore/games.py:GAMES").items():
        cells = []
        for strategy in STRATEGIES:
            steps = [steps_to_bug(make(), strategy, seed) for seed in range(SEARCHES)]
            found, median = sum(n < float("inf") for n in steps), statistics.median(steps)
            cells.append(f"{median:,.0f}".replace("inf", "-") + (f" ({found})" if found < SEARCHES else ""))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def web(url, seconds=60):
    """Wall-clock time, from before the browser starts."""
    start, found, searched = time.monotonic(), {}, []

    def watch(progress):
        for finding in progress.findings:
            found.setdefault(finding, (time.monotonic() - start, progress.steps))
        if not progress.shrinking:
            searched[:] = progress.steps, time.monotonic() - start, processor_time()

    with WebPage(url) as page:
        config = ExploreConfig(max_steps=None, max_seconds=seconds, dt=0.25, max_shrink_steps=0)
        explore(page, config, progress=watch)
    steps, wall, processor = searched
    print(f"{steps / wall:.1f} steps a second, {1000 * processor / steps:.0f} ms of CPU time for each")
    for finding, (when, step) in found.items():
        print(f"After {when:.1f} s and {step} steps: {finding}")


def processor_time():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


if __name__ == "__main__":
    if sys.argv[1:2] == ["web"]:
        web(sys.argv[2])
    else:
        for part in sys.argv[1:] or ("speed", "strategies"):
            {"speed": speed, "strategies": strategies}[part]()
