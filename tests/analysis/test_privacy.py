import json

import pytest
from report.runs import cartpole, copy_of, everything, rewritten
from toys import Script, Till, small_run

from evopolicygym.agents import AgentReport, ShellCommand
from evopolicygym.analysis import leaderboard, load_runs
from evopolicygym.analysis.privacy import Scrubber
from evopolicygym.analysis.tables import to_csv, to_latex, to_markdown
from evopolicygym.export import export
from evopolicygym.report import write_report
from evopolicygym.run import resume

TASK = 918_273_645


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("cd /home/ada/runs/x/workspace/program && ls", "cd workspace/program && ls"),
        ("/moved/from/there/workspace", "workspace"),
        ('File "/home/ada/.venv/lib/numpy/core.py", line 3', 'File ".../core.py", line 3'),
        ("HOME=/Users/ada PATH=/gpfs/lab/bin:/usr/bin", "HOME=~ PATH=.../bin:/usr/bin"),
        (r'"one\n/gpfs/Ada L/runs/log.txt"', r'"one\n.../log.txt"'),
        ("cc -I/opt/ada/include file:///home/ada/a", "cc -I.../include file://.../a"),
        ("(a)/tmp/2 + x /y/z; /bin/sh https://example.org/home/x", None),
    ],
)
def test_folders_go_and_all_else_stays(text, public):
    assert Scrubber(["/gpfs/Ada L/runs"])(text) == (public or text)


def published(folder, out, **options):
    """All text of its report, its exports and its leaderboard."""
    export(folder, out, **options)
    write_report(folder, page := out.with_suffix(".html"), **options)
    board = leaderboard(load_runs(folder))
    files = [path.read_text("utf-8") for path in out.iterdir()]
    return "".join([everything(page), *files, to_csv(board), to_markdown(board), to_latex(board)])


def fail_outside_training(episode):
    if episode.scenario != "train":
        raise RuntimeError(f"lost at seed {episode.environment_seed}")


def test_a_stale_reason_lets_no_message_of_the_host_out(tmp_path):
    agent = Script(
        "submit(1)", read_logs=lambda logs: AgentReport(failure="rate_limited", message="slow down")
    )
    benchmark = Till(on_step=fail_outside_training)
    small_run(record := tmp_path / "run", agent, benchmark)
    assert "slow down" in published(record, tmp_path / "before")
    resume(record, benchmark, agent=agent, close=True)
    [row] = load_runs(record)
    assert row.reason == "validation_failed" and "lost at seed" in row.cause
    assert "lost at seed" not in published(record, tmp_path / "after")


@pytest.mark.parametrize("reason", ["finished", "agent_exited", "evaluation_failed"])
def test_only_the_agents_own_cause_is_published_whatever_the_reason(reason, tmp_path):
    record = copy_of(cartpole(), tmp_path / "run")
    rewritten(record, "run_ended", terminal_reason=reason, cause="lost at seed 5", resumable=True)
    assert "lost at seed" not in published(record, tmp_path / "out")


def test_private_options_are_kept_like_seeds_and_their_runs_are_not_confused(tmp_path):
    for name, task in ("a", TASK), ("b", TASK + 1):
        record = copy_of(cartpole(), tmp_path / "runs" / name)
        origin = {"benchmark": "CartPole-v1", "options": {"task": task}}
        rewritten(record, "run_started", private_options={"task": task}, origin=origin, label="Pole")
        rewritten(record, "agent_started", identity={"name": name})
    rows = load_runs(tmp_path / "runs")
    assert [(row.benchmark, row.task) for row in rows] == [("Pole", 1), ("Pole", 2)]
    text = published(tmp_path / "runs", tmp_path / "a") + repr([vars(row) for row in rows])
    assert str(TASK)[:-1] not in text and "did not all meet the same tasks" in text
    assert f"task={TASK}" in published(tmp_path / "runs", tmp_path / "b", with_seeds=True)
    assert json.dumps({"task": TASK}).replace('"', '""') in (tmp_path / "b/runs.csv").read_text()


def test_a_command_is_labelled_by_its_words_without_their_folders(tmp_path):
    (script := tmp_path / "my own" / "agent.py").parent.mkdir()
    script.write_text("")
    small_run(tmp_path / "run", ShellCommand(f"python '{script}' --fast"))
    assert [row.agent for row in load_runs(tmp_path / "run")] == ["python agent.py --fast"]
