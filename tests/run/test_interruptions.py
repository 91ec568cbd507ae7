"""Kills and faults: nothing committed is lost, nothing is charged twice, no process is left."""

import json
import os
import random
import signal
import subprocess
import time

import psutil
import pytest
from toys import FIRST, SECOND, Script, Till, running, said, small_run, start_python, wait_until

from evopolicygym.errors import AgentRunError, BenchmarkError, RecordError
from evopolicygym.run import Record, resume, verify

STEADY = """
    for number in range(len(request("status")["result"]["submissions"]), 3):
        submit(f"{number} + context.policy_seed % 5", f"{number}:{number + 2}")
    finish(FIRST, THIRD)
"""
KILLED_HOST = """
    from evopolicygym.run import resume
    class Killer:
        left = {after}
        def on_event(self, event):
            self.left -= event.name not in ("agent_working", "evaluation_progressed")
            if not self.left:
                print(*(child.pid for child in psutil.Process().children(recursive=True)), flush=True)
                os.kill(os.getpid(), 9)
    if os.path.exists({record!r}):
        resume({record!r}, Till(tips=True), agent=Script({script!r}), observer=Killer())
    else:
        small_run({record!r}, {script!r}, Till(tips=True), observer=Killer(), seed=7)
"""
JOURNAL_LINES = 14


def kill_after(record, after, script=STEADY):
    host = start_python(
        KILLED_HOST.format(record=str(record), after=after, script=script), stdout=subprocess.PIPE
    )
    pids = set(map(int, host.communicate()[0].split()))
    assert host.returncode == -signal.SIGKILL
    family = [process for process in psutil.process_iter() if process.pid in pids]
    wait_until(lambda: not running(family), 10)


def journal(record):
    return [json.loads(line)["event"] for line in (record / "journal.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    result = small_run(record := tmp_path_factory.mktemp("calm"), STEADY, Till(tips=True), seed=7)
    assert (
        sum(name not in ("agent_working", "evaluation_progressed") for name in journal(record))
        == JOURNAL_LINES
    )
    return result


@pytest.mark.parametrize(
    "kills", [[after] for after in range(1, JOURNAL_LINES + 1)] + [[3, 1, 2, 3, 4, 6]], ids=str
)
def test_a_kill_at_any_journal_line_changes_nothing(tmp_path, undisturbed, kills):
    record = tmp_path / "run"
    for after in kills:
        kill_after(record, after)
    with (record / "journal.jsonl").open("a") as file:
        file.write('{"event":"submission_publ')
    assert resume(record, Till(tips=True), agent=Script(STEADY)) == undisturbed
    assert (
        json.loads((record / "run.json").read_text())["assessment"]["score"] == undisturbed.assessment.score
    )
    assert len(os.listdir(record / "workspace/feedback/submissions")) == 3
    assert verify(record, Till(tips=True)).difference is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_nothing_outlives_its_host(tmp_path, number):
    script = """
        subprocess.run("trap '' TERM HUP INT; (setsid sleep 600 &) &", shell=True)
        submit("[open('busy', 'w'), *iter(lambda: time.sleep(1), 0)]".replace("time", "__import__('time')"))
    """
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
        small_run({str(tmp_path / "run")!r}, {script!r})
    """
    (temp := tmp_path / "temp").mkdir()
    host = start_python(code, env={"TMPDIR": str(temp)}, stderr=subprocess.DEVNULL)
    wait_until(lambda: list(temp.glob("*/scratch/program/busy")))
    wait_until(
        lambda: "sleep" in [child.name() for child in psutil.Process(host.pid).children(recursive=True)]
    )
    family = psutil.Process(host.pid).children(recursive=True)
    host.send_signal(number)
    host.wait()
    wait_until(lambda: not running(family), 10)
    assert not list(temp.iterdir())


def test_the_agent_is_gone_before_validation(tmp_path):
    sleepers = []

    def count_sleepers(episode):
        sleepers.append(sum(child.name() == "sleep" for child in psutil.Process().children(recursive=True)))

    script = "subprocess.Popen(['sleep', '600'], start_new_session=True); submit(1); finish(FIRST)"
    small_run(tmp_path, script, Till(steps=1, on_step=count_sleepers))
    assert sleepers == [1, 0, 0, 0, 0, 0]


def test_time_carries_over_and_the_agent_is_told(tmp_path):
    kill_after(
        record := tmp_path / "run",
        3,
        "time.sleep(1); Path('analysis/note').touch(); submit(1); time.sleep(60)",
    )
    agent = Script("say([request('status')['result']['seconds_remaining'], os.listdir('analysis')])")
    resume(record, Till(tips=True), agent=agent)
    ((seconds, notes),) = said(record, 2)
    assert seconds <= 59 and notes == ["note"] and "Budget left: 5" in agent.tasks[0]


def test_a_second_host_is_refused(tmp_path):
    host = start_python(f"small_run({str(tmp_path)!r}, 'time.sleep(60)')")
    try:
        wait_until((tmp_path / "run.json").exists)
        with pytest.raises(RecordError, match="another Host"):
            resume(tmp_path, Till(), agent=Script("pass"))
    finally:
        host.kill()
        host.wait()


def test_another_benchmark_or_agent_is_refused_and_close_assesses_what_there_is(tmp_path):
    kill_after(record := tmp_path / "run", 4)
    replanned = Till(tips=True)
    replanned.episodes = lambda split, seed, count: Till().episodes(split, seed=seed + 1, count=count)
    for other, how in (
        (Till(steps=3), "max_episode_steps"),
        (replanned, "other training"),
        (Till(), "other rewards"),
    ):
        with pytest.raises(BenchmarkError, match=how):
            resume(record, other, agent=Script(STEADY))
    with pytest.raises(AgentRunError, match="began with"):
        resume(record, Till(tips=True), agent=Script(STEADY, identity={"model": "larger"}))
    result = resume(record, Till(tips=True), close=True)
    assert (len(result.submissions), result.host_picked, result.terminal_reason) == (2, True, "agent_exited")
    assert result.assessment and resume(record, Till(tips=True)) == result


@pytest.mark.parametrize(
    ("split", "reason"),
    [("train", "evaluation_failed"), ("validation", "validation_failed"), ("test", "assessment_failed")],
)
def test_a_run_goes_on_after_a_trusted_fault_is_mended(tmp_path, undisturbed, split, reason):
    def jam(episode):
        if episode.scenario == split:
            raise RuntimeError("gear 12345 jammed")

    script = STEADY.replace("submit(f", "say(submit(f").replace('+ 2}")', '+ 2}"))')
    failed = small_run(tmp_path, script, Till(tips=True, on_step=jam), seed=7)
    assert (failed.terminal_reason, failed.assessment) == (
        reason,
        None,
    ) and "gear 12345 jammed" in failed.cause
    assert "12345 jammed" not in str(said(tmp_path))
    assert resume(tmp_path, Till(tips=True), agent=Script(STEADY)) == undisturbed


def test_a_noisy_benchmark_is_not_taken_for_a_changed_one(tmp_path):
    kill_after(record := tmp_path / "run", 4)
    noisy = Till()
    noisy.on_step = lambda _: setattr(noisy, "tips", random.SystemRandom().random())
    assert resume(record, noisy, close=True).assessment


def test_a_killed_client_still_gets_its_submission_once(tmp_path):
    script = """
        write("import time; time.sleep(0.75); return 1")
        client = subprocess.Popen(["evopolicygym-session", "submit", "program", "--episodes", "0"])
        while not Path("analysis/begun").exists(): time.sleep(0.01)
        client.kill()
        while request("status")["result"]["playing"]: time.sleep(0.05)
        say(request("status")["result"])
    """
    till = Till(on_step=lambda _: (tmp_path / "workspace/analysis/begun").touch())
    assert len(small_run(tmp_path, script, till, validation=0, assessment=0).submissions) == 1
    assert [s["submission_id"] for s in said(tmp_path)[0]["submissions"]] == [FIRST]


def test_a_flooded_log_keeps_its_start_and_end(tmp_path):
    script = "say('first'); sys.stdout.write('x' * 10**8); say('last'); submit(1); finish(FIRST)"
    assert small_run(tmp_path, script).terminal_reason == "finished"
    log = (tmp_path / "agent/1/stdout.log").read_bytes()
    assert log.startswith(b'"first"') and log.endswith(b'"last"\n') and len(log) < 70 * 2**20


def test_a_journal_that_cannot_grow_loses_nothing(tmp_path, undisturbed):
    """A limit on file size stands in for a full disk: both cut a write short."""
    code = f"""
        import resource
        from evopolicygym.errors import RecordError
        class Squeeze:
            def on_event(self, event):
                if event.name == "submission_published":
                    size = os.path.getsize({str(tmp_path / "journal.jsonl")!r})
                    resource.setrlimit(resource.RLIMIT_FSIZE, (size + 50, -1))
        try:
            small_run({str(tmp_path)!r}, {STEADY!r}, Till(tips=True), observer=Squeeze(), seed=7)
        except RecordError as error:
            print(error)
    """
    message = start_python(code, stdout=subprocess.PIPE, text=True).communicate()[0]
    assert (
        "File too large" in message and "resume" in message and len(Record(tmp_path).state.submissions) == 1
    )
    assert resume(tmp_path, Till(tips=True), agent=Script(STEADY)) == undisturbed


def test_an_agent_that_never_got_going_is_no_score(tmp_path):
    result = small_run(tmp_path, "sys.exit('bad flag')")
    assert (result.terminal_reason, result.assessment) == (
        "agent_failed",
        None,
    ) and "bad flag" in result.cause
    assert resume(tmp_path, Till(), agent=Script(STEADY)).terminal_reason == "finished"


def test_a_pause_stops_the_agent_and_its_clock(tmp_path):
    script = """
        submit(1)
        while not Path("analysis/go").exists(): Path("analysis/beat").touch(); time.sleep(0.01)
        say(request("status")["result"]["seconds_remaining"])
        finish(FIRST)
    """
    host = start_python(f"small_run({str(tmp_path)!r}, {script!r})")
    wait_until((tmp_path / "workspace/analysis/beat").exists)
    (agent,) = [p for p in psutil.Process(host.pid).children(True) if "analysis/go" in " ".join(p.cmdline())]
    host.send_signal(signal.SIGSTOP)
    wait_until(lambda: agent.status() == psutil.STATUS_STOPPED)
    time.sleep(2)
    (tmp_path / "workspace/analysis/go").touch()
    host.send_signal(signal.SIGCONT)
    assert host.wait() == 0
    state = Record(tmp_path).state
    (attempt,) = state.attempts
    elapsed = (attempt.ended.monotonic_ns - attempt.started.monotonic_ns) / 1e9
    assert state.ended.terminal_reason == "finished" and state.agent_seconds <= elapsed - 2


def test_a_simulators_fork_keeps_neither_the_agent_nor_the_lock(tmp_path):
    host = start_python(f"""
        def fork(episode):
            if not os.fork():
                Path({str(tmp_path / "fork")!r}).write_text(str(os.getpid()))
            time.sleep(60)
            os._exit(0)
        small_run({str(tmp_path / "run")!r}, "submit(1)  # the Agent", Till(on_step=fork))
    """)
    fork = psutil.Process(
        int(wait_until(lambda: (tmp_path / "fork").exists() and (tmp_path / "fork").read_text()))
    )
    agents = [p for p in psutil.Process(host.pid).children(True) if "FIRST, SECOND" in " ".join(p.cmdline())]
    try:
        host.kill()
        host.wait()
        wait_until(lambda: not running(agents), 10)
        assert agents and resume(tmp_path / "run", Till(), close=True).terminal_reason == "agent_exited"
    finally:
        for process in running([fork]):
            process.kill()


def test_closing_passes_over_a_candidate_that_breaks_the_simulator(tmp_path):
    fragile = Till(on_step=lambda episode: episode.scenario == "train" or 1 / (fragile.seen[-1] - 7))
    failed = small_run(tmp_path, "submit(7); submit(1); finish(FIRST, SECOND)", fragile)
    assert failed.terminal_reason == resume(tmp_path, fragile).terminal_reason == "validation_failed"
    closed = resume(tmp_path, fragile, close=True)
    assert (closed.terminal_reason, closed.final_submission_id, closed.assessment.score) == (
        "finished",
        SECOND,
        2,
    )
    assert FIRST in closed.cause and verify(tmp_path, fragile).difference is None
