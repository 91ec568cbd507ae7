"""Kill Runs of the optimizer at random moments, resume them, and compare each with an undisturbed Run.

python scripts/random_kills.py [KILLS]
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-m", "evopolicygym"]
RUN = [
    "run",
    "CartPole-v1",
    "--budget",
    "24",
    "--validation",
    "12",
    "--assessment",
    "24",
    "--seed",
    "1",
    "--out",
]


def journal(record):
    file = record / "journal.jsonl"
    return [json.loads(line)["event"] for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def host(record):
    arguments = ["resume"] if journal(record) else RUN
    return subprocess.Popen(
        [*COMMAND, *arguments, record], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def outcome(record):
    summary = json.loads((record / "run.json").read_text())
    return [summary[key] for key in ("terminal_reason", "submissions", "validation", "assessment")]


def kill(process, number):
    """Returns how long the last of the Host's descendants outlived the signal."""
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    start = time.monotonic()
    process.wait()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            while member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() - start < 2, f"{member.cmdline()} outlived its Host"
                time.sleep(0.005)
    return time.monotonic() - start


def main(folder, wanted):
    dice, after, longest, runs = random.Random(0), Counter(), 0, 0
    start = time.monotonic()
    assert host(folder / "undisturbed").wait() == 0
    duration = time.monotonic() - start
    while after.total() < wanted:
        process = host(record := folder / str(runs))
        try:
            assert process.wait(dice.uniform(0.1, 0.9) * duration) == 0
        except subprocess.TimeoutExpired:
            longest = max(
                longest, kill(process, dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]))
            )
            after[(journal(record) or ["nothing"])[-1]] += 1
            if after.total() < wanted:
                continue
            assert host(record).wait() == 0
        assert outcome(record) == outcome(folder / "undisturbed"), f"Run {runs} came out otherwise"
        runs += 1
    print(f"{wanted} kills in {runs} Runs changed nothing. All processes were gone within {longest:.2f} s.")
    print("The last journal line at a kill:", dict(after))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's Hosts would ignore it
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 200)
