"""The optimizer's row of docs/results.md: python perf/core16.py FOLDER [TASK ...]

Each Run is `evopolicygym run TASK --seed N`, at 128/16/32. The same command again does only what is missing.
"""

import argparse
import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scipy import stats

SEEDS = range(2001, 2006)
# This task's Run with seed 2002 led to a change in the optimizer, so it is measured on later seeds.
LATER = {"HalfCheetah-v5": 2}
# The number of Runs of each task: one where a Run takes more than two minutes. The slowest start first.
RUNS = {
    "CarRacing-v3": 1,
    "parking-v0": 1,
    "Ant-v5": 5,
    "HalfCheetah-v5": 5,
    "Pusher-v5": 5,
    "Reacher-v5": 5,
    "BipedalWalker-v3": 5,
    "Acrobot-v1": 5,
    "MountainCarContinuous-v0": 5,
    "roundabout-v0": 5,
    "FetchPush-v4": 5,
    "FetchPickAndPlace-v4": 5,
    "MiniGrid-FourRooms-v0": 5,
    "MiniGrid-KeyCorridorS4R3-v0": 5,
    "MiniGrid-ObstructedMaze-1Q-v1": 5,
    "MiniGrid-DoorKey-16x16-v0": 5,
}


def held_out_score(folder: Path, task: str, seed: int) -> float:
    record = folder / f"{task}-{seed}"
    if not (record / "final").exists():
        start = ["resume", record] if record.exists() else ["run", task, "--seed", str(seed), "--out", record]
        done = subprocess.run([sys.executable, "-m", "evopolicygym", *start], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{record}: {done.stderr[-500:]}")
    score = json.loads((record / "run.json").read_text())["assessment"]["score"]
    print(f"{task} seed {seed}: {score:.6g}", file=sys.stderr)
    return score


def row(task: str, scores: list[float]) -> str:
    mean = f"{statistics.fmean(scores):.5g}"
    if len(scores) > 1:
        mean += f" ± {stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores):.3g}"
    return f"| {task} | {mean} | {', '.join(f'{score:.5g}' for score in scores)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the records go")
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="default: all of Core16")
    parser.add_argument("--jobs", type=int, default=2, help="Runs at once")
    given = parser.parse_args()
    tasks = given.tasks or list(RUNS)
    with ThreadPoolExecutor(given.jobs) as pool:
        runs = {
            (task, seed): pool.submit(held_out_score, given.folder, task, seed + LATER.get(task, 0))
            for seed in SEEDS
            for task in tasks
            if seed in SEEDS[: RUNS.get(task, len(SEEDS))]
        }
    print("| Task | Mean ± 95% interval | Runs |\n| --- | --- | --- |")
    for task in tasks:
        print(row(task, [run.result() for (name, _), run in runs.items() if name == task]))


if __name__ == "__main__":
    main()
