"""Check every family, each group in a virtual environment of its own.

    python benchmarks/check_families.py FOLDER [GROUP ...]

It runs `evopolicygym check` on samples. FOLDER holds the environments, about 2 GB, and can be used again.
"""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Extras, and the samples of each. Meta-World needs another MuJoCo than the rest.
GROUPS = {
    "farama": {
        "classic-control": "CartPole-v1 MountainCar-v0 Pendulum-v1",
        "toy-text": "Blackjack-v1 CliffWalking-v1 FrozenLake-v1 Taxi-v4",
        "box2d": "LunarLander-v3 BipedalWalkerHardcore-v3",
        "mujoco": "Hopper-v5 Humanoid-v5 Swimmer-v5",
        "minigrid": "MiniGrid-Dynamic-Obstacles-6x6-v0 MiniGrid-LavaGapS7-v0 BabyAI-Synth-v0",
        "highway": "highway-fast-v0 intersection-v2 lane-keeping-v0 merge-v1",
        "robotics": "FetchReachDense-v4 HandReach-v3 AdroitHandDoor-v1 PointMaze_UMaze-v3 FrankaKitchen-v1",
    },
    "games": {
        "ale": "ALE/Breakout-v5 ALE/Pong-v5",
        "dm-control": "dm_control/cartpole-swingup-v0 dm_control/walker-walk-v0",
        "crafter": "CrafterReward-v1",
        "vizdoom": "VizdoomBasic-v1 VizdoomDeadlyCorridor-v1",
    },
    "metaworld": {"metaworld": "Meta-World/reach-v3 Meta-World/door-open-v3"},
}


def failures(folder: Path, samples: dict[str, str]) -> list[str]:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    installs = [[str(HERE.parent), f"{HERE}[{','.join(samples)}]"]]
    if "dm-control" in samples:
        installs.append(["--no-deps", "dm-control"])
    for arguments in installs:
        if subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments]).returncode:
            return [f"the install of {folder.name}"]
    check = [str(python), "-m", "evopolicygym", "check"]
    ids = " ".join(samples.values()).split()
    return [id for id in ids if subprocess.run([*check, id], cwd=folder).returncode]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)!r}, only {', '.join(GROUPS)}")
    failed = [
        id for group in options.groups for id in failures(options.folder.resolve() / group, GROUPS[group])
    ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
