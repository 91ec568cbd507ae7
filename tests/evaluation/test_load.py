"""What the machine lacks, be it cores, room or memory, is never the Policy's fault."""

import os
import subprocess
import sys
import time

import pytest
from toys import Till, play, program, start_python

from evopolicygym import Program
from evopolicygym.errors import EvaluationError
from evopolicygym.evaluation import close_pool
from evopolicygym.evaluation.policies import shortages
from evopolicygym.execution import ProcessExecution

THINK = """
import threading, time
def think(seconds):
    start = time.thread_time()
    while time.thread_time() - start < seconds: pass
"""
ON_A_THREAD = "thread = threading.Thread(target=think, args=(0.1,)); thread.start(); thread.join()"


def test_a_crowded_core_changes_no_verdict():
    code = f"""
        def verdict(body):
            print(play({THINK!r} + body + "; return 1", episode_timeout_seconds=0.3).episodes[0].failure)
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        verdict("pass")
        spin = "import os\\nparent = os.getppid()\\nwhile os.getppid() == parent: pass"
        crowd = [subprocess.Popen([sys.executable, "-Sc", spin]) for _ in range(3)]
        verdict("think(0.1)")
        verdict({ON_A_THREAD!r})
        verdict("think(0.2)")
        verdict("time.sleep(0.25)")
        verdict("threading.Event().wait()")
    """
    verdicts = start_python(code, stdout=subprocess.PIPE, text=True).communicate()[0].split()
    assert verdicts == ["None"] * 3 + ["timeout"] * 3


def test_a_crowded_core_is_no_hung_environment_and_no_slow_compiler():
    spin = [sys.executable, "-Sc", "while True: pass"]
    core = {max(os.sched_getaffinity(0))}
    code = f"""
        from evopolicygym.evaluation.policies import runtime
        exec({THINK!r})
        runtime._COMPILE_SECONDS = 0.6
        play("return 1")
        os.sched_setaffinity(0, {core})
        print(flush=True)
        input()
        long = program(long_py="x = [1, 2]\\n" * 12_000)
        till = Till(steps=1, on_step=lambda _: think(0.3))
        print(play(long, till, environment_timeout_seconds=0.6).feedback.score)
    """
    host = start_python(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    host.stdout.readline()
    crowd = [subprocess.Popen(spin) for _ in range(3)]
    try:
        for member in crowd:
            os.sched_setaffinity(member.pid, core)
        assert host.communicate(b"\n")[0] == b"1.0\n"
    finally:
        for member in crowd:
            member.kill()
            member.wait()


def test_many_short_sleeps_add_up():
    (episode,) = play("import time; time.sleep(0.004)", Till(steps=400), episode_timeout_seconds=0.3).episodes
    assert episode.failure == "timeout" and episode.steps > 10


def test_a_thread_that_computes_in_the_environments_time_is_free():
    source = (
        THINK
        + "threading.Thread(target=think, args=(0.5,)).start()\n"
        + program().read_bytes("policy.py").decode()
    )
    till = Till(on_step=lambda _: time.sleep(0.6))
    assert (
        play(Program({"policy.py": source.encode()}), till, episode_timeout_seconds=0.3).feedback.score == 2
    )


@pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True).returncode, reason="needs a mount of its own"
)
def test_a_full_tmpdir_is_the_hosts_fault_unless_the_policy_filled_it(tmp_path):
    code = f"""
        from toys import *
        from evopolicygym.errors import EvaluationError
        from evopolicygym.execution import SandboxExecution
        def outcome(body):
            try:
                print(play(body, execution=SandboxExecution(file_bytes=2**24)).feedback.score)
            except EvaluationError as error:
                print("TMPDIR" in str(error))
        write = "open('notes', 'wb').write(bytes(2**21))"
        (filler := Path({str(tmp_path)!r}, "filler")).write_bytes(bytes(23 * 2**20))
        outcome(write + "; return 1")
        outcome(f"try: {{write}}\\nexcept OSError: return 0\\nreturn 1")
        outcome(f"import tempfile; tempfile.TemporaryFile().write(bytes(2**21))")
        outcome("raise KeyError")
        filler.unlink()
        outcome(write + "; return 1")
        outcome("[open(str(n), 'wb').write(bytes(2**23)) for n in range(9)]")
        outcome("raise OSError(28, 'No space left on device')")
    """
    script = 'mount -t tmpfs -o size=24m none "$TMPDIR" && exec "$0" -c "$1"'
    variables = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = ["unshare", "-rm", "sh", "-c", script, sys.executable, f"if True:{code}"]
    printed = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True).stdout
    assert printed.split() == ["True", "True", "True", "-100.0", "2.0", "-100.0", "-100.0"]


def test_a_kill_is_the_machines_fault_only_when_memory_ran_out(monkeypatch):
    close_pool()
    body, unsafe = "import os; os.kill(os.getpid(), 9)", ProcessExecution.unsafe()
    monkeypatch.setattr(shortages, "_kills_for_memory", lambda: 0)
    assert play(body, execution=unsafe).episodes[0].failure == "protocol_error"
    monkeypatch.setattr(shortages, "_kills_for_memory", lambda: 1)
    with pytest.raises(EvaluationError, match="short of memory"):
        play(body, execution=unsafe)
