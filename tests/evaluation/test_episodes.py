"""What a Policy can count on, and how its failures are told apart from the Host's."""

import os
import pickle
import signal
import subprocess
import threading
import time
from importlib.util import find_spec

import pytest
from toys import FAILURE_SCORE, Till, play, program, start_python, wait_until

from evopolicygym import Program
from evopolicygym.authoring import EpisodeRecord, Step, Transition
from evopolicygym.errors import BenchmarkError, EvaluationError
from evopolicygym.execution import ProcessExecution
from evopolicygym.policy import TensorValue

both_modes = pytest.mark.parametrize(
    "execution", [None, ProcessExecution.unsafe()], ids=["sandbox", "unsafe"]
)
TO_EVERY_DESCRIPTOR = """
import os
for descriptor in range(3, 20):
    try:
        os.write(descriptor, {!r})
    except OSError:
        pass
os._exit(0)
"""


@pytest.mark.parametrize(
    ("body", "code", "detail"),
    [
        ("return 1 / 0", "exception", 'File "policy.py", line 4, in act'),
        ("raise KeyboardInterrupt", "exception", "KeyboardInterrupt"),
        ("return self.act(0)", "exception", "RecursionError"),
        ("raise ValueError('\\ud800\\x1b[2J' + 'x' * 10**6)", "exception", "ValueError: ??[2J"),
        ("raise ValueError('😀' * 10**4)", "exception", "ValueError: 😀"),
        ("import os; os.environ.clear(); raise KeyError", "exception", "KeyError"),
        (f"raise KeyError  # {'漢' * 4000}", "exception", "KeyError"),
        ("return (", "exception", "SyntaxError"),
        ("import no_such_module", "exception", "A Policy can import"),
        ("return 'refund'", "invalid_action", "at step 0: no refunds"),
        ("return [0, float('inf')]", "protocol_error", "action[1] is inf"),
        (
            "import numpy; return {'a': numpy.int64(1)}",
            "protocol_error",
            "action['a'] is a numpy.int64; convert it with .item()",
        ),
        ("import os; os._exit(7)", "protocol_error", "status 7"),
        ("import ctypes; ctypes.string_at(0)", "protocol_error", "signal 11"),
        (TO_EVERY_DESCRIPTOR.format(b"\xff\xff\xff\x7f"), "protocol_error", "not its own"),
        (TO_EVERY_DESCRIPTOR.format(b"\1\0\0\0\xc1"), "protocol_error", "refused"),
    ],
)
def test_a_failure_has_a_code_and_says_what_to_change(body, code, detail):
    till = Till()
    result = play(body, till, episodes=2)
    assert [episode.failure for episode in result.episodes] == [code, code]
    assert detail in result.episodes[0].detail and len(result.episodes[0].detail) <= 4096
    assert "/" not in result.episodes[0].detail.replace("1 / 0", "")
    assert (result.feedback.score, till.closed, len(till.seen)) == (
        FAILURE_SCORE,
        2,
        2 * (code == "invalid_action"),
    )


@pytest.mark.parametrize(
    ("source", "detail"),
    [
        (b"", "must define make_policy"),
        (b"def make_policy(context): pass", "NoneType, which has no act"),
        ("x = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_malformed_program_is_explained(source, detail):
    assert detail in play(Program({"policy.py": source}), Till(bytes(2**22))).episodes[0].detail


@both_modes
@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(0.2); return 1"])
def test_the_limit_covers_the_whole_episode(body, execution):
    (episode,) = play(body, Till(steps=5), execution, episode_timeout_seconds=0.3).episodes
    assert episode.failure == "timeout" and episode.steps < 2


def test_a_policy_that_never_reads_times_out():
    stuck = Program({"policy.py": b"while True: pass"})
    assert play(stuck, Till(bytes(2**22)), episode_timeout_seconds=0.2).episodes[0].failure == "timeout"


def test_a_stopped_host_costs_the_policy_no_time(tmp_path):
    body = "import time; open('busy', 'w'); time.sleep(0.3); return 1"
    code = f"print(play({body!r}, episode_timeout_seconds=2).feedback.score)"
    host = start_python(code, env={"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE)
    wait_until(lambda: list(tmp_path.glob("*/scratch/program/busy")))
    host.send_signal(signal.SIGSTOP)
    time.sleep(2.1)
    host.send_signal(signal.SIGCONT)
    assert host.communicate()[0] == b"2.0\n"


def test_environment_time_is_free():
    assert (
        play("return 1", Till(on_step=lambda _: time.sleep(0.6)), episode_timeout_seconds=0.5).feedback.score
        == 2
    )


def test_the_tail_of_the_output_survives_a_flood_and_a_kill():
    body = "for n in range(1000): print('x' * 5000)\nprint('last words', end='')\nimport os; os._exit(0)"
    assert play(body).episodes[0].output == "last words"  # no line is cut
    assert play("print('x' * 5000, end=''); return 1", Till(steps=1)).episodes[0].output == "x" * 4096


def test_the_context_holds_the_spec_and_a_seed():
    till = Till(steps=1)
    play(
        "c = context; return [c.observation_space, c.action_space, dict(c.metadata), c.policy_seed]",
        till,
    )
    assert till.seen == [["in", "out", {"k": 1}, till.records[0].policy_seed]]


@both_modes
def test_equal_inputs_give_equal_episodes(execution):
    body = """
        import random, numpy.random as npr
        own = random.Random().random() + npr.default_rng().random()
        return own + random.random() + npr.rand() + hash("a") % 9
    """
    first, second = (play(body, execution=execution, episodes=3).episodes for _ in range(2))
    assert first == second and len({episode.reward for episode in first}) == 3


@both_modes
@pytest.mark.parametrize(
    "change",
    [
        "open('new', 'w')",
        "open('data.txt', 'r+').write('B')",
        "os.remove('data.txt')",
        "os.makedirs('a/b'); os.mkdir('a/b/c', 0)",
        "import mmap; mmap.mmap(os.open('data.txt', os.O_RDWR), 0)[0] = 66",
        "os.rename('data.txt', 'other')",
        "[(os.mkdir('d'), os.chdir('d')) for _ in range(1500)]",
    ],
)
def test_nothing_written_reaches_the_next_episode(change, execution):
    till = Till(steps=1)
    body = f"import os\nfound = [sorted(os.listdir()), open('data.txt').read()]\n{change}\nreturn found"
    play(program(body, data_txt="A"), till, execution, episodes=3)
    assert till.seen == [[["__pycache__", "data.txt", "policy.py"], "A"]] * 3


def test_no_open_file_is_shared_between_episodes():
    body = "import os; was = os.get_blocking(0); os.set_blocking(0, not was); return int(was)"
    assert [episode.reward for episode in play(body, Till(steps=1), episodes=3).episodes] == [1, 1, 1]


def test_a_slow_clean_up_is_no_hung_environment():
    body = "import os; [os.mkdir(str(n)) for n in range(8000)]; return 1"
    assert play(body, Till(steps=1), episodes=2, environment_timeout_seconds=0.2).feedback.score == 1


def test_the_longest_file_name_works():
    assert play(program(**{"a" * 252 + "_py": ""})).feedback.score == 2


def test_padding_in_an_action_is_not_kept():
    padded = b"\x92\xc8\x10\0\1" + bytes(4096) + b"\5"  # the tuple (5,), with 4 KiB in its marker
    till = Till(steps=1)
    play(TO_EVERY_DESCRIPTOR.format(len(padded).to_bytes(4, "little") + padded), till)
    assert till.seen == [(5,)] and len(till.records[0].transitions.encoded_actions()) < 10


def test_returns_are_exact_sums():
    assert play("return 0.1", Till(steps=10)).episodes[0].reward == 1


def test_a_programs_own_modules_win_and_a_broken_unused_one_is_harmless():
    policy = program(
        "import json, helper; return json.mine + helper.one",
        json_py="mine = 2",
        helper_py="one = 1",
        old_py="(",
    )
    assert play(policy).feedback.score == 6


def test_policy_py_is_a_module_like_any_other():
    body = """
        import inspect, os, pickle, policy, threading
        assert policy.make_policy is make_policy is pickle.loads(pickle.dumps(make_policy))
        assert os.path.samefile(__file__, "policy.py") and __name__ == __spec__.name == "policy"
        assert threading.current_thread() is threading.main_thread()
        return int(inspect.getsource(make_policy).startswith("def make_policy"))
    """
    assert play(body).feedback.score == 2


def test_the_standard_library_works_in_the_sandbox():
    body = """
        import asyncio, bz2, concurrent.futures, decimal, hashlib, lzma, sqlite3, ssl, tempfile, numpy.fft
        asyncio.run(asyncio.sleep(0))
        tempfile.NamedTemporaryFile().write(b"x")
        sqlite3.connect("notes").execute("create table if not exists notes (text)")
        pool = concurrent.futures.ThreadPoolExecutor(4)
        return pool.submit(numpy.linalg.det, numpy.eye(99)).result().item()
    """
    (episode,) = play(body).episodes
    assert (episode.detail, episode.reward) == (None, 2)


def test_records_read_like_ones_built_by_hand():
    observation = {"image": TensorValue("uint8", (2**20,), bytes(2**20))}
    till = Till(observation, steps=3)
    play("return (1, [2])", till, episodes=2)
    record = till.records[1]
    steps = [Step(observation, 0, count == 3, metrics={"count": count}) for count in (1, 2, 3)]
    expected = EpisodeRecord(
        record.episode, record.policy_seed, observation, [Transition((1, [2]), s) for s in steps]
    )
    assert type(record) is EpisodeRecord and record == expected == pickle.loads(pickle.dumps(record))
    columns = [(r.actions, r.rewards, r.observations([0, 3])) for r in (record, expected)]
    assert columns == [([(1, [2])] * 3, [0] * 3, [observation] * 2)] * 2
    assert record.transitions[::-2] == expected.transitions[::-2] and record.transitions[-1].step.done


def fail(error):
    def on_step(episode):
        raise error

    return on_step


@pytest.mark.parametrize("error", [KeyError("gear"), SystemExit(1), BrokenPipeError()])
def test_an_environment_fault_aborts_with_its_cause(error):
    till = Till(on_step=fail(error))
    with pytest.raises(EvaluationError) as caught:
        play("return 1", till, episodes=3)
    assert caught.value.__cause__ is error and till.closed == 1
    assert play("return 1").feedback.score == 2


@pytest.mark.parametrize(
    ("attribute", "replacement"),
    [("feedback", lambda episodes: 1.0), ("episodes", lambda split, seed, count: []), ("on_step", None)],
)
def test_a_broken_contract_is_a_benchmark_fault(attribute, replacement):
    till = Till()
    setattr(till, attribute, replacement or (lambda _: setattr(till, "steps", 99)))  # that one never ends
    with pytest.raises(EvaluationError) as caught:
        play("return 1", till)
    assert isinstance(caught.value.__cause__, BenchmarkError)


def test_a_hung_environment_aborts():
    till = Till(on_step=lambda _: time.sleep(600))
    with pytest.raises(EvaluationError, match="hung"):
        play("return 1", till, environment_timeout_seconds=0.2)
    assert till.closed == 1


def test_a_spinning_environment_aborts_on_any_thread():
    errors = []

    def spin(episode):
        while True:
            pass

    def host():
        with pytest.raises(EvaluationError) as caught:
            play("return 1", Till(on_step=spin), environment_timeout_seconds=0.2)
        errors.append(str(caught.value))

    (thread := threading.Thread(target=host)).start()
    thread.join()
    assert "hung" in errors[0]


def test_the_callers_cores_come_back_also_for_threads_that_the_environment_started():
    before, stop, threads = os.sched_getaffinity(0), threading.Event(), []

    def start_thread(episode):
        threads.append(threading.Thread(target=stop.wait))
        threads[-1].start()

    play("return 1", Till(on_step=start_thread))
    after = [os.sched_getaffinity(task) for task in (0, threads[0].native_id)]
    stop.set()
    assert after == [before, before]


@pytest.mark.parametrize(
    ("package", "draw"),
    [
        ("torch", "__import__('torch').rand(1).item()"),
        ("numpy", "__import__('num' + 'py').random.rand()"),
    ],
)
def test_generators_are_seeded_however_they_are_imported(package, draw):
    if not find_spec(package):
        pytest.skip(f"needs {package}")
    unsafe = ProcessExecution.unsafe()
    first, second = (play(f"return {draw}", Till(steps=1), unsafe, episodes=2).episodes for _ in range(2))
    assert first == second and len({episode.reward for episode in first}) == 2
