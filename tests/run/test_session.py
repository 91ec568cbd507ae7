"""A Run as its Agent and its operator see it."""

import io
import json

import pytest
from toys import FIRST, SECOND, THIRD, Script, Till, program, said, small_run

from evopolicygym.authoring import Artifact
from evopolicygym.errors import ConfigError, EvaluationError, RecordError
from evopolicygym.execution import ProcessExecution
from evopolicygym.gym import GymBenchmark
from evopolicygym.run import AssessmentConfig, ConsoleProgress, Record, RunConfig, run
from evopolicygym.skills import AgentSkill


def codes(answers):
    return [answer.get("error", {}).get("code") for answer in answers]


def read(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("execution", [None, ProcessExecution.unsafe()], ids=["sandbox", "unsafe"])
def test_a_whole_run(tmp_path, execution):
    till = Till(artifacts=[Artifact("notes/a.txt", "text/plain", b"hello")])
    agent = Script(
        "say(submit(2, '3, 1')); say(submit(5)); say(shell('cat skills/*/SKILL.md')); finish(FIRST, SECOND)"
    )
    result = small_run(
        tmp_path, agent, till, execution=execution, skills=[AgentSkill("tips", {"SKILL.md": b"Ask more."})]
    )
    assert (result.terminal_reason, result.final_submission_id, result.host_picked) == (
        "finished",
        SECOND,
        False,
    )
    assert [c.score for c in result.validation.candidates] == [4, 10] and result.assessment.score == 10
    assert result.submissions[0].feedback.artifacts == tuple(till.artifacts)
    assert result.assessment.feedback_content == {"scores": (10, 10, 10)}
    assert b"return 5" in (tmp_path / "final" / "policy.py").read_bytes()

    first, _, skill = said(tmp_path)
    assert skill[1] == "Ask more." and "skills/tips/SKILL.md" in agent.tasks[0]
    feedback = read(file := tmp_path / "workspace" / first["result"]["feedback"])
    assert feedback["content"] == {"scores": {"$type": "tuple", "items": [4, 4]}}
    assert [e["episode_index"] for e in feedback["episodes"]] == [1, 3] and feedback[
        "episodes_remaining"
    ] == 4
    assert (file.parent / feedback["artifacts"][0]["path"]).read_bytes() == b"hello"
    assert (
        read(tmp_path / "workspace/feedback/latest.json")["feedback"] == f"submissions/{SECOND}/feedback.json"
    )

    summary = read(tmp_path / "run.json")
    assert [e["reward"] for e in summary["assessment"]["episode_results"]] == [10] * 3
    assert summary["execution"]["enforced"] == (
        [] if execution else ["processes", "files", "network", "signals"]
    )
    assert summary["agent"]["usage"]["cost_usd"] is None
    seed = str(summary["config"]["seed"])
    assert seed not in agent.tasks[0] + "".join(
        p.read_text() for p in (tmp_path / "workspace").rglob("*.json")
    )
    record = Record(tmp_path)
    assert [t.actions for t in record.trajectories(record.state.assessment)] == [[5, 5]] * 3


def test_the_command_prints_one_line_and_its_status(tmp_path):
    lines = {
        "cd / && evopolicygym-session submit program --episodes 0:2, 4": 0,
        "cd program && evopolicygym-session submit . --episodes ' 0 : 1 '": 0,
        "evopolicygym-session submit --episodes 5 program": 0,
        "bash -lc 'evopolicygym-session status'": 0,
        "evopolicygym-session submit program --episodes 0-2": 1,
        "evopolicygym-session submit program --episodes 0:999999999999": 1,
        "evopolicygym-session submit program --episodes 0:2,1": 1,
        "evopolicygym-session submit analysis --episodes 0": 2,
        "evopolicygym-session submit program": 2,
        "evopolicygym-session dance": 2,
    }
    small_run(tmp_path, f"for line in {list(lines)}: say(shell(line))")
    for expected, (status, out, error) in zip(lines.values(), said(tmp_path), strict=True):
        (line,) = (out + error).splitlines()
        assert (status, bool(error), json.loads(line)["ok"]) == (expected, bool(expected), not expected)


def test_the_free_commands(tmp_path):
    script = """
        submit(1, "0:3"); Path("program/extra.py").touch(); submit(4, "1:4")
        say(request("compare", ids=[FIRST, SECOND])["result"])
        say(request("restore", id=FIRST)["result"]); say(request("check")["result"])
        Path("program/policy.py").write_text("import missing"); say(request("check"))
        say(request("status")["result"])
    """
    small_run(tmp_path, script, Till(tips=True))
    compared, restored, checked, broken, status = said(tmp_path)
    assert (compared["episode_indices"], compared["mean_difference"], compared["standard_error"]) == (
        [1, 2],
        6,
        0,
    )
    assert (
        restored["program_digest"] == checked["program_digest"] == status["submissions"][0]["program_digest"]
    )
    assert codes([broken]) == ["program_invalid"] and "missing" in broken["error"]["message"]
    assert status["episodes_remaining"] == 0 and 0 < status["seconds_remaining"] < 60


def test_an_invalid_program_costs_nothing(tmp_path):
    script = """
        say(submit("("))
        os.symlink("/etc/passwd", "program/link"); say(submit(1)); os.remove("program/link")
        Path("program/policy.py").write_text("x = " + "-" * 10**5 + "1"); say(request("submit", episodes="0"))
        say(submit(1, "0:6"))
    """
    small_run(tmp_path, script)
    assert codes(answers := said(tmp_path)) == ["program_invalid"] * 3 + [None]
    assert "line 4" in answers[0]["error"]["message"]


@pytest.mark.parametrize("details", [True, False])
def test_details_can_be_switched_off(tmp_path, details):
    small_run(tmp_path, "submit('print(123456) or 1 / 0')", policy_details=details)
    text = (tmp_path / "workspace/feedback/submissions" / FIRST / "feedback.json").read_text()
    assert ("ZeroDivisionError" in text, '"123456\\n"' in text) == (details, details)


def test_validation_breaks_ties_by_failures_then_order(tmp_path):
    result = small_run(tmp_path, "submit('1 / 0'); submit(-50); submit(-50.0); finish(FIRST, THIRD, SECOND)")
    assert {c.score for c in result.validation.candidates} == {-100} and result.final_submission_id == THIRD


@pytest.mark.parametrize(
    ("ending", "settings", "reason"),
    [
        ("pass", {}, "agent_exited"),
        ("pass", {"budget": 3}, "budget_exhausted"),
        ("sys.exit(3)", {}, "agent_failed"),
        ("time.sleep(600)", {"agent_timeout_seconds": 4}, "agent_failed"),
    ],
)
def test_without_finish_the_host_picks(tmp_path, ending, settings, reason):
    script = f"submit(2); submit(1); submit(3); {ending}"
    result = small_run(tmp_path, script, Till(direction="minimize"), **settings)
    assert (result.terminal_reason, result.host_picked, result.assessment.score) == (reason, True, 2)
    assert result.candidate_submission_ids == (SECOND, FIRST, THIRD)


def test_an_agent_that_lingers_is_ended_and_the_run_is_finished(tmp_path):
    result = small_run(tmp_path, "submit(1); finish(FIRST); time.sleep(600)", agent_timeout_seconds=900)
    assert result.terminal_reason == "finished"


def test_the_oldest_bulk_artifacts_go_first_but_never_the_newest(tmp_path):
    artifacts = [Artifact("big", "a/b", bytes(100), "bulk"), Artifact("small", "a/b", b"kept")]
    for limit, expected in ((250, [1, 2, 2]), (0, [1, 1, 2])):
        record = tmp_path / str(limit)
        result = small_run(
            record,
            "for n in range(3): submit(n)",
            Till(artifacts=artifacts),
            bulk_feedback_retention_bytes=limit,
        )
        folders = sorted((record / "workspace/feedback/submissions").glob("*/artifacts"))
        assert [len(list(folder.iterdir())) for folder in folders] == expected
        assert [len(s.feedback.artifacts) for s in result.submissions] == expected


def test_an_observer_hears_stored_events_and_cannot_break_the_run(tmp_path):
    heard, console = [], ConsoleProgress(stream := io.StringIO())

    class Clumsy:
        def on_event(self, event):
            heard.append(
                (event.name, json.loads((tmp_path / "journal.jsonl").read_text().splitlines()[-1])["event"])
            )
            console.on_event(event)
            raise RuntimeError

    assert small_run(tmp_path, "submit(4); finish(FIRST)", observer=Clumsy()).terminal_reason == "finished"
    assert heard[-1][0] == "run_ended" and all(name == stored for name, stored in heard)
    assert "spent 1/6  best 8" in stream.getvalue()


def test_a_split_that_does_not_exist_is_refused_before_anything_is_spent(tmp_path):
    config = RunConfig(assessment=AssessmentConfig(episodes=1, split="tset"))
    with pytest.raises(EvaluationError, match="Did you mean 'test'"):
        run(program(), GymBenchmark("CartPole-v1"), agent=Script(""), record_to=tmp_path, config=config)
    assert not list(tmp_path.iterdir())


def test_an_earlier_record_is_not_handed_to_the_agent(tmp_path):
    small_run(tmp_path / "notes" / "earlier", "pass")
    (tmp_path / "notes" / "SKILL.md").touch()
    with pytest.raises(ConfigError, match="seed"):
        small_run(tmp_path / "run", "pass", skills=[AgentSkill.from_directory(tmp_path / "notes")])


def test_a_used_folder_is_never_overwritten(tmp_path):
    small_run(tmp_path / "run", "pass")
    for folder, message in ((tmp_path / "run", "already holds a Run"), (tmp_path, "not empty")):
        with pytest.raises(RecordError, match=message):
            small_run(folder, "pass")
