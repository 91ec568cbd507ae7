import os
import re
import subprocess
import threading
import time

import psutil
import pytest
from toys import Till, play, running, start_python, wait_until

from evopolicygym.errors import EvaluationError

ERRATIC = "import random; print(random.random()); return random.choice([1, 2.5, 3, 4, 5, 'refund'])"


def test_results_do_not_depend_on_the_number_of_workers():
    tills = [Till([1.5] * 9, tips=True) for _ in range(3)]
    one, two, three = (play(ERRATIC, till, episodes=20, workers=n) for n, till in enumerate(tills, 1))
    assert one == two == three and {episode.failure for episode in one.episodes} == {None, "invalid_action"}
    assert tills[0].records == tills[1].records == tills[2].records
    assert (tills[0].closed, tills[1].closed) == (20, 0)


def test_by_default_a_safe_benchmark_gets_one_worker_and_more_when_they_pay():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    code = """
        import evopolicygym.evaluation.evaluator as evaluator
        evaluator.count_free = len  # as on an idle machine: other tests hold cores
        def workers():
            return [child for child in psutil.Process().children() if "worker" in str(child.cmdline())]
        def played_here(safe, episodes, pause):
            till = Till(steps=1, on_step=lambda _: time.sleep(pause))
            till.parallel_safe = safe
            assert play("return 1", till, episodes=episodes).feedback.score == 1
            return till.closed
        print(played_here(True, 4, 0), len(workers()))
        print(played_here(True, 60, 0.05), len(workers()) > 1)
        print(played_here(False, 9, 0.05))
        print(all(child.cpu_affinity() == psutil.Process().cpu_affinity() for child in workers()))
    """
    assert start_python(code, stdout=subprocess.PIPE).communicate()[0].split() == [
        b"0",
        b"1",
        b"0",
        b"True",
        b"9",
        b"True",
    ]


def test_a_benchmark_that_cannot_be_copied_says_so():
    with pytest.raises(EvaluationError, match="workers=1"):
        play("return 1", Till(artifacts=[threading.Lock()]), episodes=2, workers=2)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda _: {}["gear"], "KeyError: 'gear'"),
        (lambda _: os._exit(3), "died with status 3"),
        (lambda _: time.sleep(600), "hung"),
        (lambda _: __import__("ctypes").PyDLL(None).system(b"sleep 600"), "hung"),
    ],
    ids=["raises", "dies", "sleeps", "holds the interpreter"],
)
def test_a_fault_in_a_worker_aborts_and_leaves_no_process(fault, message):
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(EvaluationError, match=re.escape(message)):
        play("return 1", Till(on_step=fault), episodes=4, workers=2, environment_timeout_seconds=0.5)
    assert not running(set(psutil.Process().children(recursive=True)) - before)


def test_a_killed_host_leaves_no_worker_policy_or_folder(tmp_path):
    code = 'play(\'open("busy", "w")\\nwhile True: pass\', episodes=2, workers=2)'
    host = start_python(code, env={"TMPDIR": str(tmp_path)})
    wait_until(lambda: len(list(tmp_path.glob("*/scratch/program/busy"))) == 2)
    family = psutil.Process(host.pid).children(recursive=True)
    host.kill()
    host.wait()
    wait_until(lambda: not running(family), 10)
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_the_episodes():
    code = """
        for episodes in (4, 40):
            play("return 1", Till(os.urandom(2**19), steps=10), episodes=episodes)
            print(psutil.Process().memory_info().rss)
    """
    few, many = map(int, start_python(code, stdout=subprocess.PIPE).communicate()[0].split())
    assert many < 1.2 * few
