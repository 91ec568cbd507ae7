"""Compare the starter Program, which plays at random, with the paper's Random column on Core16.

    python benchmarks/random_row.py [ID ...]

The paper gives means of 32 Episodes and no spread. So the standard error of the difference takes our own
standard deviation for both sides. The script fails if a task is more than three such errors away.
"""

import math
import statistics
import sys

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.catalog import load_benchmark
from evopolicygym.starter import starter_program

EPISODES = 32
# Wang et al., arXiv:2607.02440.
PAPER = {
    "Acrobot-v1": -499.16,
    "MountainCarContinuous-v0": -33.36,
    "BipedalWalker-v3": -100.98,
    "CarRacing-v3": -29.63,
    "Reacher-v5": -43.77,
    "HalfCheetah-v5": -291.84,
    "Ant-v5": -34.60,
    "Pusher-v5": -147.46,
    "MiniGrid-DoorKey-16x16-v0": 0,
    "MiniGrid-KeyCorridorS4R3-v0": 0,
    "MiniGrid-FourRooms-v0": 0.042,
    "MiniGrid-ObstructedMaze-1Q-v1": 0,
    "parking-v0": -47.45,
    "roundabout-v0": 7.19,
    "FetchPush-v4": -46.03,
    "FetchPickAndPlace-v4": -43.75,
}
# Where wins are rare, 32 Episodes may hold none, and then show no spread. These are the returns of a loss
# and of a full win; the paper's mean between them gives a rate of wins, and that a spread.
RARE_WINS = {
    "Acrobot-v1": (-500, -400),
    "MiniGrid-FourRooms-v0": (0, 1),
    "FetchPush-v4": (-50, 0),
    "FetchPickAndPlace-v4": (-50, 0),
}


def compare(id: str) -> tuple[float, float]:
    """Our mean, and the standard error of its difference from the paper's."""
    benchmark = load_benchmark(id)
    config = EvaluationConfig(split="test", episodes=EPISODES, seed=0)
    result = evaluate(starter_program(benchmark.spec), benchmark, config=config)
    returns = [episode.reward for episode in result.episodes if episode.reward is not None]
    assert len(returns) == EPISODES, "the starter Program failed"
    variance = statistics.variance(returns)
    if id in RARE_WINS and not variance:
        loss, win = RARE_WINS[id]
        variance = (PAPER[id] - loss) * (win - PAPER[id])
    return result.feedback.score, math.sqrt(2 * variance / EPISODES)


def main() -> None:
    print("| Id | Paper | Here | Standard error of the difference |\n| --- | --- | --- | --- |")
    apart = []
    for id in sys.argv[1:] or PAPER:
        mean, error = compare(id)
        print(f"| {id} | {PAPER[id]:g} | {mean:.5g} | {error:.2g} |", flush=True)
        if abs(mean - PAPER[id]) > 3 * error:
            apart.append(id)
    sys.exit(f"More than three standard errors apart: {', '.join(apart)}" if apart else 0)


if __name__ == "__main__":
    main()
