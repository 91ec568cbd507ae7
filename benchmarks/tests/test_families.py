"""Outside Core16 too, failing never pays and an Episode leaves nothing behind."""

from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "check_failure_scores.py"

# A quick task for each kind of reward. The script alone plays every installed task.
SAMPLES = {
    "gymnasium": "Pendulum-v1 Taxi-v4 LunarLander-v3 Hopper-v5",
    "minigrid": "MiniGrid-Dynamic-Obstacles-5x5-v0 MiniGrid-LavaGapS5-v0 BabyAI-GoToObj-v0",
    "highway": "lane-keeping-v0 highway-fast-v0 merge-v1 two-way-v0",
    "robots": "FetchReachDense-v4 HandReach-v3 HandReachDense-v3 AdroitHandPen-v1 AdroitHandPenSparse-v1",
    "mazes": "PointMaze_UMaze-v3 AntMaze_UMaze-v5",
}


@pytest.mark.parametrize("group", SAMPLES)
def test_poor_play_beats_a_failure_and_leaves_no_file(group, run_tidily):
    ids = SAMPLES[group].split()
    printed = run_tidily(SCRIPT, *ids)
    assert {line.partition(":")[0] for line in printed.splitlines()} == set(ids)
