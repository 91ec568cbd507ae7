"""Measure the targets of docs/worlds.md that need no language model, and fail if one is missed.

    python benchmarks/check_worlds.py [NAME ...] [--levels 1 2 3] [--tasks 0:1000] [--optimizer RUNS]

Every task of the range is tested for a clear gap between its expert and random play. The other figures come
from the first `--sample` tasks. Policies play in this process, for speed, and times are processor times.
`--optimizer` adds real Runs at level 2, in the sandbox.
"""

import argparse
import importlib
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import stdtrit  # type: ignore[import-untyped]

from evopolicygym.agents import Optimizer
from evopolicygym.authoring import EpisodeSpec
from evopolicygym.policy import Policy, PolicyContext
from evopolicygym.run import run, simple_config
from evopolicygym.starter import starter_program
from evopolicygym_benchmarks.worlds import LEVELS, NAMES, WORLDS, World

type MakePolicy = Callable[[PolicyContext], Policy]

# A gap is clear when a paired t-test says so after one of these numbers of Episodes. They share the risk.
LOOKS = (3, 4, 6, 8, 16, 32, 64)
RISK = 0.05
SAMPLE_EPISODES = 8
TIMED_EPISODES = 32

MOST_TRANSFER = 0.15
MOST_OPTIMIZER = 0.3
MOST_BUILD_SECONDS = 0.05
MOST_EXPERT_SECONDS = 3.0


class Task:
    """One task, with the scores of its expert and of random play. They are played on demand, and kept."""

    def __init__(self, name: str, level: int, number: int) -> None:
        started = time.process_time()
        self.world: World[Any] = WORLDS[f"worlds/{name}-v1"](task=number, level=level)
        self.build_seconds = time.process_time() - started
        self.number = number
        self.expert_seconds: list[float] = []
        self._pairs: list[tuple[float, float]] = []
        self._rules_file = self.world.expert().read_bytes("rules.json")
        self._expert = importlib.import_module(".expert", type(self.world).__module__)
        self._expert.__file__ = str(Path.cwd() / "policy.py")  # as in a Program, it is beside its rules

    def make_expert(self, context: PolicyContext) -> Policy:
        Path("rules.json").write_bytes(self._rules_file)
        expert: Policy = self._expert.make_policy(context)
        return expert

    def play(self, make_policy: MakePolicy, seed: int) -> float:
        spec = self.world.spec
        spaces = (spec.observation_space, spec.action_space)
        policy = make_policy(PolicyContext(*spaces, spec.metadata, spec.environment_parameters, seed))
        environment = self.world.make_environment(EpisodeSpec(seed))
        step = environment.step(policy.act(environment.reset()))
        rewards = [step.reward]
        while not step.done:
            step = environment.step(policy.act(step.observation))
            rewards.append(step.reward)
        score = math.fsum(rewards)
        low, high = self.world.score_range
        if not low <= score <= high:
            sys.exit(f"{spec.id}, task {self.number}: the score {score} is outside {low} to {high}")
        return score

    def scores(self, episodes: int) -> tuple[Any, Any]:
        """Of the expert and of random play, on the first Episodes."""
        random_play = _loaded(starter_program(self.world.spec).read_bytes("policy.py"))
        for seed in range(len(self._pairs), episodes):
            started = time.process_time()
            expert = self.play(self.make_expert, seed)
            self.expert_seconds.append(time.process_time() - started)
            self._pairs.append((expert, self.play(random_play, seed)))
        experts, randoms = np.array(self._pairs[:episodes]).T
        return experts, randoms

    def is_clear(self) -> bool:
        for episodes in LOOKS:
            gaps = np.subtract(*self.scores(episodes))
            error = gaps.std(ddof=1) / math.sqrt(episodes)
            if gaps.mean() > error * stdtrit(episodes - 1, 1 - RISK / len(LOOKS)):
                return True
        return False

    def normalised(self, score: float, episodes: int) -> float:
        """0 is random play and 1 is the expert."""
        expert, random = map(fmean, self.scores(episodes))
        return (score - random) / (expert - random) if expert > random else math.nan

    def transfer(self, other: Task) -> float:
        """How the other task's expert does here. One that is too lost to act scores as a failed Episode."""
        scores = []
        for seed in range(SAMPLE_EPISODES):
            try:
                scores.append(self.play(other.make_expert, seed))
            except Exception:
                scores.append(self.world.score_range[0])
        return self.normalised(fmean(scores), SAMPLE_EPISODES)


@cache
def _loaded(source: bytes) -> MakePolicy:
    module: dict[str, Any] = {}
    exec(source, module)
    make_policy: MakePolicy = module["make_policy"]
    return make_policy


def optimizer_score(task: Task) -> float:
    """The normalised held-out score of a Run with the command line's defaults."""
    start, config = starter_program(task.world.spec), simple_config(seed=task.number)
    with tempfile.TemporaryDirectory() as folder:
        result = run(start, task.world, agent=Optimizer(), record_to=Path(folder, "run"), config=config)
    if result.assessment is None:
        sys.exit(f"{task.world.spec.id}, task {task.number}: the Run ended as {result.terminal_reason}")
    return task.normalised(result.assessment.score, TIMED_EPISODES)


@dataclass
class Row:
    tasks: int
    unclear: list[int]
    random: float
    expert: float
    transfer: float
    optimizer: float | None
    build_seconds: float
    expert_seconds: float

    def misses(self) -> Iterator[str]:
        if self.unclear:
            yield f"the expert is not clearly above random play on tasks {self.unclear}"
        limits = {
            "another task's expert": (self.transfer, MOST_TRANSFER),
            "the optimizer": (self.optimizer or 0, MOST_OPTIMIZER),
            "seconds to build a task": (self.build_seconds, MOST_BUILD_SECONDS),
            "seconds for the expert": (self.expert_seconds, MOST_EXPERT_SECONDS),
        }
        for what, (figure, most) in limits.items():
            if not figure <= most:
                yield f"{what}: {figure:.3g}, not at most {most}"

    def cells(self) -> dict[str, str]:
        return {
            "Clear": f"{self.tasks - len(self.unclear):,} of {self.tasks:,}",
            "Random": f"{self.random:z.1f}",
            "Expert": f"{self.expert:.1f}",
            "Another's expert": f"{self.transfer:z.2f}",
            "Optimizer": "" if self.optimizer is None else f"{self.optimizer:.2f}",
            "Slowest build, ms": f"{1000 * self.build_seconds:.0f}",
            "Slowest 32 Episodes, s": f"{self.expert_seconds:.2f}",
        }


def measure(name: str, level: int, numbers: range, sample_size: int, runs: int) -> Row:
    Task(name, level, numbers[0])  # so that no task's time includes the import
    sample: list[Task] = []
    unclear = []
    build_seconds = 0.0
    for number in numbers:
        task = Task(name, level, number)
        build_seconds = max(build_seconds, task.build_seconds)
        if not task.is_clear():
            unclear.append(number)
        if len(sample) < sample_size:
            sample.append(task)
    experts, randoms = np.mean([task.scores(SAMPLE_EPISODES) for task in sample], axis=(0, 2))
    return Row(
        tasks=len(numbers),
        unclear=unclear,
        random=randoms,
        expert=experts,
        transfer=fmean(task.transfer(sample[place - 1]) for place, task in enumerate(sample)),
        optimizer=fmean(map(optimizer_score, sample[:runs])) if runs and level == 2 else None,
        build_seconds=build_seconds,
        expert_seconds=TIMED_EPISODES * max(fmean(task.expert_seconds) for task in sample),
    )


def task_range(text: str) -> range:
    first, end = map(int, text.split(":"))
    if not 0 <= first < end - 1:
        raise argparse.ArgumentTypeError("give two tasks or more, as FIRST:END")
    return range(first, end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=NAMES, metavar="NAME", help="default: all Worlds")
    parser.add_argument("--levels", nargs="+", type=int, choices=LEVELS, default=LEVELS)
    parser.add_argument("--tasks", type=task_range, default="0:1000", metavar="FIRST:END")
    parser.add_argument("--sample", type=int, default=50, metavar="TASKS")
    parser.add_argument(
        "--optimizer", type=int, default=0, metavar="RUNS", help="one Run on each of so many tasks"
    )
    options = parser.parse_args()
    if options.sample < max(2, options.optimizer):
        parser.error("--sample must be at least 2, and at least --optimizer")
    cases = [(name, level) for name in options.names or NAMES for level in options.levels]
    misses = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # where experts find their rules
        for name, level in cases:
            row = measure(name, level, options.tasks, options.sample, options.optimizer)
            cells = {"World": name, "Level": str(level)} | row.cells()
            if (name, level) == cases[0]:
                print("|", " | ".join(cells), "|\n|" + " --- |" * len(cells))
            print("|", " | ".join(cells.values()), "|", flush=True)
            misses += [f"{name}, level {level}: {miss}" for miss in row.misses()]
    sys.exit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
