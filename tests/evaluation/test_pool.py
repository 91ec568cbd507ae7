"""The processes that all Evaluations of a Host share."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from toys import Till, play, program, running, start_python, wait_until

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.errors import EvaluationCancelled
from evopolicygym.evaluation import close_pool
from evopolicygym.execution import SandboxExecution
from evopolicygym.run import simple_config
from evopolicygym.run.stages import Stages

ON_ONE_CORE = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"


def family():
    return set(psutil.Process().children(recursive=True))


def test_many_threads_share_a_few_processes_and_no_program():
    code = f"""
        {ON_ONE_CORE}
        from concurrent.futures import ThreadPoolExecutor
        from evopolicygym.evaluation import close_pool
        def alone(n):
            body = f"import os; return {{n}} * (len(os.listdir()) == 3)"
            return play(program(body, **{{f"{{n}}_txt": ""}})).feedback.score == 2 * n
        print(all(ThreadPoolExecutor(12).map(alone, range(60))))
        print(len(psutil.Process().children()) <= 4)
        close_pool()
        print(psutil.Process().children(recursive=True) == [], alone(1))
    """
    assert start_python(code, stdout=subprocess.PIPE).communicate()[0].split() == [b"True"] * 4


def test_long_evaluations_let_a_short_one_through():
    code = f"""
        {ON_ONE_CORE}
        import threading
        tills = [Till(steps=1, on_step=lambda _: time.sleep(0.05)) for _ in range(4)]
        for till in tills:
            options = dict(episodes=50_000, episode_timeout_seconds=9)
            threading.Thread(target=play, args=("return 1", till), kwargs=options, daemon=True).start()
        wait_until(lambda: all(till.closed for till in tills))
        print(play("return 2").feedback.score, flush=True)
        os._exit(0)
    """
    assert start_python(code, stdout=subprocess.PIPE).communicate(timeout=120)[0] == b"4.0\n"


@pytest.mark.parametrize("workers", [1, 2])
def test_an_evaluation_that_yields_gives_the_same_records(workers, monkeypatch):
    whole, cut = Till([1.5], tips=True), Till([1.5], tips=True)
    expected = play("return 1", whole, episodes=9)
    monkeypatch.setattr("evopolicygym.evaluation.tally._TURN_SECONDS", 0)
    monkeypatch.setattr("evopolicygym.evaluation.pool.EvaluatorPool.wanted", True)
    assert play("return 1", cut, episodes=9, workers=workers) == expected and cut.records == whole.records


def test_an_environment_can_evaluate():
    def nest(depth):
        return play("return 1", Till(steps=1, on_step=lambda _: depth and nest(depth - 1)))

    assert nest(4).feedback.score == 1


def spin(episode):
    while True:
        pass


@pytest.mark.parametrize(
    ("body", "on_step", "workers"),
    [("time.sleep(600)", None, 1), ("time.sleep(600)", None, 2), ("return 1", spin, 1)],
)
def test_another_thread_can_cancel(body, on_step, workers, tmp_path, monkeypatch):
    close_pool()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    before, cancel = family(), threading.Event()
    policy = program(f"import time; open('busy', 'w'); {body}")
    limits = {"episode_timeout_seconds": 900, "environment_timeout_seconds": 900}
    config = EvaluationConfig(episodes=4, workers=workers, **limits)
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(evaluate, policy, Till(on_step=on_step), config=config, cancel=cancel)
        wait_until(lambda: list(tmp_path.glob("*/scratch/program/busy")))
        time.sleep(0.05)
        started = family() - before
        cancel.set()
        assert isinstance(outcome.exception(60), EvaluationCancelled)
    wait_until(lambda: not running(started))


def test_stages_tell_failures_and_the_policys_seconds():
    stages, told = Stages(Till(steps=1), simple_config(budget=2, seed=1).settled(), SandboxExecution()), []
    policy = program("import time; time.sleep(0.3); return 'refund'")
    played = stages.train(policy, [0, 1], lambda *counts: told.append(counts))
    assert told == [(1, 1), (2, 2)] and all(seconds > 0.1 for seconds in played.policy_seconds)
