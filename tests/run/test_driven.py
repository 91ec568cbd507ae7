"""Runs whose Agent is the caller."""

import asyncio
import gc
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from toys import FIRST, SECOND, Till, policy_source, program, running, wait_until

from evopolicygym.agents.transcript import read_transcript
from evopolicygym.artifacts import Artifact
from evopolicygym.errors import EvaluationCancelled, SessionError
from evopolicygym.experiment import leaderboard, load_runs
from evopolicygym.run import Record, open_run, open_run_async, resume, simple_config, verify


def opened(opener=open_run, benchmark=None, record_to=None, **settings):
    config = simple_config(**{"budget": 8, "validation": 1, "assessment": 2, **settings})
    return opener(benchmark or Till(), config=config, program=program(), record_to=record_to)


def sleepers():
    return running(child for child in psutil.Process().children(recursive=True) if child.name() == "sleep")


def test_a_rollout_is_a_run_like_any_other(tmp_path):
    with opened(record_to=tmp_path) as session:
        assert "make_policy" in session.task
        session.write("program/policy.py", policy_source("return 3"))
        assert session.submit("0:2").feedback.score == 6
        session.write("program/policy.py", policy_source("return 1"))
        done = session.shell("evopolicygym-session submit program --episodes 2; echo oops >&2; exit 3")
        assert done.status == 3 and SECOND in done.output and done.output.endswith("oops\n")
        session.restore(FIRST)
        assert "return 3" in session.read("program/policy.py")
        session.attach([{"role": "assistant", "content": "Three pays."}])
        result = session.finish()
    assert (result.terminal_reason, result.final_submission_id, result.assessment.score) == (
        "finished",
        FIRST,
        6,
    )
    assert result == session.result == resume(tmp_path, Till()) and verify(tmp_path, Till()).passed
    assert json.loads((tmp_path / "run.json").read_text())["agent"]["confined"] is False
    calls = [entry.tool for entry in read_transcript(tmp_path / "agent/1/stdout.log") if entry.kind == "call"]
    assert calls == ["write", "submit", "write", "shell", "restore", "read", "finish"]
    assert any("confined" in warning for warning in leaderboard(load_runs(tmp_path)).warnings)


def test_without_finish_the_host_picks_and_nothing_is_left_behind():
    artifacts = (Artifact("large", "text/plain", b"x" * 2**24, "bulk"),)
    with opened(benchmark=Till(artifacts=artifacts)) as session:
        for pay in (2, 5, 1):
            session.submit([0, 1], program=program(f"return {pay}"))
        home = session.shell("echo $HOME").output.strip()
    result = session.result
    assert (result.terminal_reason, result.host_picked, result.final_submission_id) == (
        "agent_exited",
        True,
        SECOND,
    )
    assert result.submissions[0].feedback.artifacts == artifacts
    assert not session.workspace.parent.exists() and not os.path.exists(home)


def test_a_run_that_is_never_closed_goes_with_its_last_reference():
    workspace = opened().workspace
    gc.collect()
    assert not workspace.parent.exists()


def test_refusals_have_the_sessions_codes_and_the_workspace_has_walls(tmp_path):
    with opened(record_to=tmp_path) as session:
        session.shell("ln -s ../../journal.jsonl analysis/link; mkfifo analysis/pipe")
        for code, call, *arguments in [
            ("invalid_request", session.submit, "99"),
            ("unknown_submission", session.finish, FIRST),
            ("invalid_request", session.read, "../journal.jsonl"),
            ("invalid_request", session.read, "analysis/link"),
            ("invalid_request", session.read, "analysis/pipe"),
            ("invalid_request", session.read, "missing"),
            ("invalid_request", session.write, "analysis/link", ""),
            ("invalid_request", session.write, "feedback/latest.json", ""),
            ("invalid_request", session.shell, "a\0b"),
        ]:
            with pytest.raises(SessionError) as refused:
                call(*arguments)
            assert refused.value.code == code
        assert session.shell("cat analysis/link").status == 1
        assert session.status().episodes_remaining == 8
    with pytest.raises(SessionError, match="over"):
        session.submit("0")


def test_a_bad_command_costs_only_itself():
    with opened() as session:
        hung = session.shell("echo begun; setsid sleep 600 & sleep 600", timeout=2)
        assert (hung.status, hung.timed_out) == (124, True) and hung.output.startswith("begun")
        flood = session.shell("echo first; yes | head -c 30000000; echo last")
        assert (
            flood.output.startswith("first")
            and flood.output.endswith("last\n")
            and len(flood.output) < 33_000
        )
        assert session.shell("kill -9 $$").status == 137
        assert session.shell("kill -9 $PPID").status == 1
        assert session.shell("(sleep 600 &); echo kept > $TMPDIR/note").status == 0
        assert not sleepers()
        assert session.shell("cat $TMPDIR/note").output == "kept\n"


def test_runs_on_threads_cannot_see_each_other():
    def rollout(pay):
        with opened() as session:
            session.write("program/policy.py", policy_source(f"return {pay}"))
            status = session.shell(f"cat {other.workspace}/program/policy.py").status
            with ThreadPoolExecutor(2) as threads:
                ids = {done.submission_id for done in threads.map(session.submit, ["0", "1"])}
            return status, ids, session.finish().assessment.score

    with opened() as other, ThreadPoolExecutor(6) as threads:
        assert list(threads.map(rollout, range(6))) == [(1, {FIRST, SECOND}, 2 * pay) for pay in range(6)]


def test_the_clock_can_run_out_or_be_off():
    with opened(agent_timeout_seconds=0.01) as late:
        time.sleep(0.02)
        with pytest.raises(SessionError, match="over"):
            late.submit("0")
    assert (late.result.terminal_reason, late.result.reward) == ("agent_failed", 0)
    with opened(agent_timeout_seconds=None) as timeless:
        assert timeless.status().seconds_remaining is None and "Time: no limit" in timeless.task


def test_cancelling_ends_an_evaluation_and_the_record_can_be_closed(tmp_path):
    with pytest.raises(EvaluationCancelled), opened(record_to=tmp_path) as session:
        session.submit("0")
        threading.Thread(
            target=lambda: wait_until(lambda: session.status().playing) and session.cancel()
        ).start()
        session.submit("0", program=program("import time; time.sleep(600)"))
    assert not Record(tmp_path).state.ended
    assert resume(tmp_path, Till()).assessment.score == 2


def test_a_cancelled_task_ends_its_processes_and_no_other_run():
    async def rollout(command):
        async with opened(open_run_async) as session:
            await session.shell(command, timeout=600)
            await session.submit("0")
            return (await session.finish()).assessment.score

    async def both():
        stuck, quick = asyncio.create_task(rollout("sleep 600; true")), asyncio.create_task(rollout("true"))
        await asyncio.to_thread(wait_until, sleepers)
        stuck.cancel()
        return await asyncio.gather(stuck, quick, return_exceptions=True)

    cancelled, score = asyncio.run(both())
    assert isinstance(cancelled, asyncio.CancelledError) and score == 2 and not sleepers()


def test_old_artifacts_stay_on_disk_until_they_are_used(tmp_path):
    artifacts = (Artifact("large", "text/plain", b"x" * 2**24, "bulk"),)
    with opened(benchmark=Till(artifacts=artifacts), record_to=tmp_path) as session:
        for _ in range(4):
            session.submit("0")
    found = [submission.feedback.artifacts[0] for submission in session.result.submissions]
    assert ["content" in vars(artifact) for artifact in found] == [False, False, True, True]
    assert found == [*artifacts] * 4
