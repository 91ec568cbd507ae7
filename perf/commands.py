"""Time what users wait for, through the command line: start-up, Submissions, whole Runs; and measure memory.

python perf/commands.py [MEASUREMENT ...]
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "evopolicygym"]
BALANCER = (Path(__file__).parent.parent / "examples/balance/policy.py").read_text()
SUBMITTER = """
import json, subprocess, sys, time
count, episodes, times = int(sys.argv[1]), sys.argv[2], []
for number in range(count):
    with open("program/policy.py", "a") as policy:
        policy.seek(policy.truncate(policy.tell() - 7 * bool(number)))
        policy.write(f"#{number:05}\\n")
    start = time.perf_counter()
    subprocess.check_output(["evopolicygym-session", "submit", "program", "--episodes", episodes])
    times.append(time.perf_counter() - start)
print(json.dumps(times), flush=True)
subprocess.run(["evopolicygym-session", "finish", "submission-000001"], capture_output=True)
"""
CAMERA = """
import gymnasium, numpy
class Camera(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (96, 96, 3), "uint8")
    action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}
    def step(self, action):
        return numpy.full((96, 96, 3), self.np_random.integers(256), "uint8"), 0.0, False, False, {}
"""


def start(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **quiet)


def seconds(*commands):
    """Wall-clock time of commands side by side."""
    begun = time.perf_counter()
    statuses = [process.wait() for process in [start(*command) for command in commands]]
    assert not any(statuses), commands
    return time.perf_counter() - begun


def submitter(record, count, episodes, *options):
    line = shlex.join(["python", "submitter.py", str(count), episodes])
    return ["run", "CartPole-v1", "--budget", 4000, "--command", line, "--out", record, *options]


def submission_times(record):
    return json.loads(Path(record, "agent/1/stdout.log").read_text())


def start_up():
    yield "`--help`", f"{1000 * statistics.median(seconds(['--help']) for _ in range(9)):.0f} ms"
    one = ["evaluate", "balancer", "CartPole-v1", "--episodes", 1]
    yield "`evaluate`, one Episode", f"{statistics.median(seconds(one) for _ in range(5)):.2f} s"


def submissions():
    total = seconds(submitter("many", 2000, "0"))
    times = submission_times("many")
    early, late = (1000 * statistics.median(part) for part in (times[5:15], times[-10:]))
    yield (
        "`submit` of one short Episode: around the 10th, around the 2,000th",
        f"{early:.0f} ms, {late:.0f} ms",
    )
    yield "That whole Run", f"{total:.0f} s"
    for command in ("verify", "resume"):
        yield f"`{command}` of it", f"{seconds([command, 'many']):.1f} s"


def weights():
    Path("heavy").mkdir()
    Path("heavy/policy.py").write_text(BALANCER)
    for number in range(5):
        Path(f"heavy/{number}.bin").write_bytes(os.urandom(10**7))
    for name in ("balancer", "heavy"):
        seconds(submitter(f"{name}-run", 9, "0:16", "--program", name))
    light, heavy = (
        1000 * statistics.median(submission_times(f"{name}-run")) for name in ("balancer", "heavy")
    )
    yield (
        "`submit` of 16 full CartPole Episodes: without, with 50 MB of weights",
        f"{light:.0f} ms, {heavy:.0f} ms",
    )


def whole_run():
    yield "`run CartPole-v1`", f"{statistics.median(seconds(['run', 'CartPole-v1']) for _ in range(3)):.1f} s"


def side_by_side():
    def job(name, *options):
        return submitter(name, 20, "0:48", "--program", "balancer", *options)

    alone = seconds(job("alone", "--workers", 1))
    pair = seconds(job("a", "--workers", 1), job("b", "--workers", 1))
    default = seconds(job("c"), job("d"))
    yield (
        "Two Runs side by side against one alone on one worker: `--workers 1`, default",
        f"{pair / alone:.2f}x, {default / alone:.2f}x",
    )


def memory():
    Path("camera.py").write_text(CAMERA)
    Path("still").mkdir()
    Path("still/policy.py").write_text("class P:\n  act = lambda self, o: 0\nmake_policy = lambda c: P()\n")
    command = ["evaluate", "still", "camera.py:Camera", "--option", "max_episode_steps=500", "--workers", 1]
    peaks = [os.wait4(start(*command, "--episodes", count).pid, 0) for count in (12, 120)]
    assert not any(status for _, status, _ in peaks)
    few, many = (usage.ru_maxrss / 1024 for _, _, usage in peaks)
    yield "Peak memory at 12 and 120 Episodes of 500 images, 96x96", f"{few:.0f} MiB, {many:.0f} MiB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("submitter.py").write_text(SUBMITTER)
        Path("balancer").mkdir()
        Path("balancer/policy.py").write_text(BALANCER)
        print("| What | Result |\n| --- | --- |")
        for measurement in (start_up, submissions, weights, whole_run, side_by_side, memory):
            if measurement.__name__ in sys.argv or len(sys.argv) == 1:
                for what, result in measurement():
                    print(f"| {what} | {result} |", flush=True)
