"""Check that a Run's scores are the same alone and beside 15 others, for a Policy near its time limit.

    python scripts/busy_machine.py

The Policy computes for 70% of its limit in each Episode. It takes about a minute of processor time.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

JOBS, LIMIT_SECONDS = 16, 0.5
POLICY = f"""
import time

class Policy:
    def act(self, observation):
        while time.process_time() < {0.7 * LIMIT_SECONDS}:
            pass
        return int(observation[2] > 0)

def make_policy(context):
    return Policy()
"""
AGENT = (
    f"cat > program/policy.py <<END{POLICY}END\n"
    "evopolicygym-session submit program --episodes 0 && evopolicygym-session finish submission-000001"
)
EXPERIMENT = f"""
benchmarks = ["CartPole-v1"]
repeats = 1
seed = 7

[run]
budget = 1
validation = 1
assessment = 1
episode_timeout_seconds = {LIMIT_SECONDS}
"""


def scores(folder: Path, jobs: int) -> list[tuple[float, ...]]:
    """The training and held-out score, and the failures, of `jobs` equal Runs that play at once."""
    file, out = folder / f"{jobs}.toml", folder / str(jobs)
    agents = "".join(f"[agents.twin{number}]\ncommand = {json.dumps(AGENT)}\n" for number in range(jobs))
    file.write_text(EXPERIMENT + agents)
    command = [sys.executable, "-m", "evopolicygym", "experiment", file, "--out", out, "--jobs", str(jobs)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    runs = [json.loads(path.read_text()) for path in out.rglob("run.json")]
    return [
        (run["submissions"][0]["score"], run["assessment"]["score"], run["assessment"]["policy_failures"])
        for run in runs
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (alone,), crowded = scores(Path(name), 1), scores(Path(name), JOBS)
    print(f"Alone: {alone}. The same in {crowded.count(alone)} of {JOBS} Runs at once.")
    sys.exit(crowded.count(alone) != JOBS or alone[-1] > 0)
