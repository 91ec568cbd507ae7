"""Simulators that crash, hang, fork, wander or compute on many threads."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent, indent

import psutil
import pytest
from toys import Till, play, running, start_python, wait_until

from evopolicygym.catalog import load_benchmark
from evopolicygym.errors import EvaluationError

SIMULATOR = """
import ctypes, multiprocessing, os, sys, threading, time
from evopolicygym.authoring import SimpleBenchmark, Step
PAY = 1
{top}
class Simulator:
    def __init__(self, seed):
        pass
    def reset(self):
        return 0
    def step(self, action):
{step}
        return Step(0, PAY, terminated=False)
two = {{"type": "discrete", "n": 2}}
benchmark = SimpleBenchmark(Simulator, id={name!r}, description="Pays.", observation_space=two,
                            action_space=two, max_episode_steps=2, failure_score=0, parallel_safe=True)
"""
AGENT = "evopolicygym-session submit program --episodes 0; evopolicygym-session finish submission-000001"
RUN = (
    "run",
    "sim.py:benchmark",
    "--command",
    AGENT,
    "--out",
    "record",
    "--validation",
    "1",
    "--assessment",
    "1",
)
DEADLOCK = "lock = ctypes.create_string_buffer(64); [ctypes.{}(None).pthread_mutex_lock(lock) for _ in 'ab']"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulator(step="pass", top="", name="sim"):
    Path(f"{name}.py").write_text(SIMULATOR.format(step=indent(dedent(step), " " * 8), top=top, name=name))
    return f"{name}.py:benchmark"


def start(*words, before="", **options):
    code = f"{before}\nfrom evopolicygym.cli.main import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *words], **pipes, **options)


def finish(command):
    errors = command.communicate(timeout=240)[1]
    return command.returncode, errors


def score():
    return json.loads(Path("record/run.json").read_text())["assessment"]["score"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("ctypes.string_at(0)", "Segmentation fault"), ("ctypes.CDLL(None).exit(0)", "exit with status 0")],
)
def test_a_native_fault_is_named_and_the_run_resumes(fault, cause):
    simulator(f"if os.path.exists('broken'): {fault}")
    Path("broken").touch()
    status, errors = finish(start(*RUN))
    assert status == 1 and cause in errors and "resume" in errors
    Path("broken").unlink()
    assert finish(start("resume", "record"))[0] == 0 and score() == 2


@pytest.mark.parametrize("library", ["CDLL", "PyDLL"], ids=["free interpreter", "held interpreter"])
@pytest.mark.parametrize("command", ["check", "experiment"])
def test_a_native_deadlock_ends_a_command(command, library):
    name = simulator(DEADLOCK.format(library))
    Path("e.toml").write_text(
        f"benchmarks = [{name!r}]\nrepeats = 1\n[run]\nenvironment_timeout_seconds = 0.3\n"
        f"[agents.one]\ncommand = {AGENT!r}"
    )
    hasty = "from evopolicygym._base import supervision as s; s._PING_SECONDS = 0; s.LIFELINE.allow(0.5)"
    words = ("check", name) if command == "check" else ("experiment", "e.toml", "--out", "out")
    status, errors = finish(start(*words, before=hasty))
    assert status == 1 and "hung" in errors and ("in step" in errors or command == "experiment")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda _: ctypes.string_at(0), "Segmentation fault"),
        (lambda _: ctypes.CDLL(None).exit(0), "status 0"),
        (lambda _: exec(DEADLOCK.format("CDLL"), {"ctypes": ctypes}), "hung"),
    ],
    ids=["segfault", "exit", "deadlock"],
)
def test_a_native_fault_of_a_safe_benchmark_spares_the_caller(fault, cause):
    till = Till(on_step=fault)
    till.parallel_safe = True
    with pytest.raises(EvaluationError, match=cause):
        play("return 1", till, environment_timeout_seconds=0.3)


def test_what_the_caller_has_changed_in_a_module_holds():
    benchmark = load_benchmark(simulator(name="tuned"))
    assert play("return 1", benchmark).feedback.score == 2
    sys.modules["tuned"].PAY = 5
    assert play("return 1", benchmark).feedback.score == 10


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_arrives_once(send):
    step = """
        open("playing", "w").close()
        try:
            time.sleep(600)
        finally:
            time.sleep(0.5)
            open("tidy", "w").close()
    """
    simulator(step)
    command = start(*RUN, process_group=0)
    wait_until(Path("playing").exists)
    time.sleep(0.1)
    send(command.pid, signal.SIGINT)
    assert finish(command)[0] == 130 and Path("tidy").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_ends_the_command_and_the_simulators_forks(number):
    simulator("os.fork(); open('playing', 'w').close(); time.sleep(600)")
    command = start(*RUN, process_group=0)
    wait_until(Path("playing").exists)
    family = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(signal.SIGTSTP)
    wait_until(lambda: family[0].status() == psutil.Process(command.pid).status() == psutil.STATUS_STOPPED)
    command.send_signal(signal.SIGCONT)
    wait_until(lambda: family[0].status() != psutil.STATUS_STOPPED)
    command.send_signal(number)
    assert finish(command)[0] == -number
    wait_until(lambda: not running(family))


def test_a_simulator_may_wander_fork_and_leave_things_running():
    Path("assets/deeper").mkdir(parents=True)
    step = """
        os.chdir("deeper" if os.path.exists("deeper") else "../deeper")
        threading.Thread(target=time.sleep, args=(600,)).start()
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,)).start()
        if not os.fork():
            sys.exit()
        os.fork()
    """
    simulator(step, top="os.chdir('assets')")
    assert finish(start(*RUN))[0] == 0 and score() == 2


def test_a_killed_caller_leaves_no_policy_although_its_simulator_forked():
    code = """
        def fork(episode):
            if not os.fork():
                Path("forked").write_text(str(os.getpid()))
                time.sleep(600)
        till = Till(on_step=fork)
        play("import time; time.sleep(hasattr(self, 'used') * 600); self.used = 1", till)
    """
    host = start_python(code)
    fork = psutil.Process(int(wait_until(lambda: Path("forked").exists() and Path("forked").read_text())))
    family = set(psutil.Process(host.pid).children(recursive=True)) - {fork}
    host.kill()
    host.wait()
    try:
        wait_until(lambda: not running(family))
    finally:
        fork.kill()


def test_a_long_dot_product_is_the_same_with_any_threads_and_workers():
    step = "import numpy; a = numpy.random.default_rng(0).normal(size=(2, 10**6)); PAY = float(a[0] @ a[1])"
    code = f"""
        import numpy, threadpoolctl
        from evopolicygym.catalog import load_benchmark
        benchmark = load_benchmark({simulator(step)!r})
        for threads, workers in [(1, 1), (3, 1), (3, 2)]:
            threadpoolctl.threadpool_limits(threads)
            print(play("return 1", benchmark, episodes=2, workers=workers).feedback.score)
            assert threadpoolctl.threadpool_info()[0]["num_threads"] == threads
    """
    host = start_python(code, stdout=subprocess.PIPE)
    assert len(set(host.communicate()[0].split())) == 1 and host.returncode == 0
