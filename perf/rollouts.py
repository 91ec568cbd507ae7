"""What driven Runs cost: open ones in memory, a short rollout in processor time, and what is left behind.

python perf/rollouts.py [--rollouts 5000] [--open 256]
"""

import argparse
import ctypes
import gc
import os
import platform
import statistics
import struct
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from evopolicygym.gym import GymBenchmark
from evopolicygym.run import open_run, simple_config

POLICY = "class P:\n    def act(self, o): return 0\ndef make_policy(context): return P()\n"
GROUP = 8  # rollouts with one seed, which share the Episodes of random play


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def open_task_clock():
    """Linux's counter of the processor time of this process and all that it starts from now on.

    `getrusage` would miss the processes that nobody waits for, such as each command's warden.
    """
    software, size, task_clock, inherit, exclude_kernel = (
        1,
        64,
        1,
        1 << 1,
        1 << 5,
    )  # it still counts system time
    attributes = struct.pack("IIQ24xQ16x", software, size, task_clock, inherit | exclude_kernel)
    perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    if (descriptor := ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, 0)) < 0:
        raise SystemExit("This needs perf_event_open: sysctl kernel.perf_event_paranoid=2")
    return descriptor


TASK_CLOCK = open_task_clock()


def processor_seconds():
    return struct.unpack("Q", os.read(TASK_CLOCK, 8))[0] / 1e9


def rollout(benchmark, number, phase):
    config = simple_config(budget=8, validation=0, assessment=8, seed=number // GROUP)
    with phase("open"):
        session = open_run(benchmark, config=config)
    with session:
        with phase("write"):
            session.write("program/policy.py", f"{POLICY}# {number}")
        with phase("shell"):
            assert session.shell("ls program").output == "policy.py\n"
        with phase("submit"):
            session.submit("0:4")
            session.submit("4:8")
        with phase("finish"):
            assert session.finish().assessment.episodes == 8


def cost_of(benchmark, numbers):
    """Milliseconds for each rollout: in all, and in each phase."""
    parts = Counter()

    @contextmanager
    def phase(name):
        start, callers = processor_seconds(), time.process_time()
        yield
        parts[name] += 1000 * (processor_seconds() - start) / len(numbers)
        parts["the caller's part of these"] += 1000 * (time.process_time() - callers) / len(numbers)

    before = processor_seconds()
    for number in numbers:
        rollout(benchmark, number, phase)
    return 1000 * (processor_seconds() - before) / len(numbers), parts


def held(folder):
    gc.collect()
    processes = family()
    return {
        "processes": len(processes),
        "descriptors": sum(process.num_fds() for process in processes),
        "threads": sum(process.num_threads() for process in processes),
        "files": sum(1 for _ in folder.rglob("*")),
        "MiB": round(sum(process.memory_full_info().pss for process in processes) / 2**20),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=5000)
    parser.add_argument("--open", type=int, default=256)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["TMPDIR"] = tempfile.tempdir = name
        folder, benchmark = Path(name), GymBenchmark("CartPole-v1")
        print(
            f"The first rollout: {cost_of(benchmark, [0])[0]:.0f} ms; then held: {held(folder)}", flush=True
        )

        tenth = max(arguments.rollouts // 10, GROUP)
        costs = []
        for first in range(GROUP, GROUP + arguments.rollouts, tenth):
            cost, parts = cost_of(benchmark, range(first, first + tenth))
            phases = ", ".join(f"{name} {ms:.0f}" for name, ms in parts.most_common())
            print(f"To rollout {first + tenth - GROUP}: {cost:.0f} ms each ({phases})", flush=True)
            costs.append(cost)
        print(f"Mean: {statistics.fmean(costs):.0f} ms; then held: {held(folder)}", flush=True)

        with ExitStack() as stack:
            for _ in range(arguments.open):
                session = stack.enter_context(open_run(benchmark, config=simple_config(8, 0, 0)))
                session.shell("true")
                session.submit("0")
            print(f"{arguments.open} open Runs, each after a command and a Submission: {held(folder)}")
        del session
        print(f"After they are closed: {held(folder)}")


if __name__ == "__main__":
    main()
