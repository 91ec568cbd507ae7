"""What a second call makes of the Runs that an Experiment's folder already holds."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from evopolicygym.errors import ConfigError, RecordError
from evopolicygym.execution import ProcessExecution
from evopolicygym.experiment import RANDOM, leaderboard, load_runs, plan_experiment, run_experiment
from evopolicygym.experiment.job_process import perform
from evopolicygym.run import Record

FILE = """
benchmarks = [{ name = "games.py:guess", label = "Guess", options = { prize = 1 } }]

[run]
budget = 8
validation = 0
assessment = 4

[agents.sharp]
command = "sh agent.sh digit"
skills = ["tips"]

[agents."=leaves <b>early</b>"]
command = "evopolicygym-session submit program --episodes 0"

[agents.idle]
command = "true"

[agents.broken]
command = "exit 3"
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory, furnish):
    folder = furnish(tmp_path_factory.mktemp("first"))
    (folder / "e.toml").write_text(FILE)
    run_experiment(folder / "e.toml", folder / "out")
    return folder


@pytest.fixture
def folder(first, tmp_path):
    """A copy, which also shows that an Experiment can be moved."""
    return shutil.copytree(first, tmp_path / "copy", symlinks=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_ending_is_shown_and_a_failure_is_no_score(first):
    rows = sharp, early, idle, broken = load_runs(first / "out")
    assert [row.status for row in rows] == ["finished", "host_picked", "no_submission", "failed"]
    assert (broken.score, broken.reason) == (None, "crashed")
    assert early.score == idle.score == sharp.random_score < sharp.score  # all on the same Episodes
    board = leaderboard(rows)
    assert [s.rank_score for s in board.standings] == pytest.approx([1, 2 / 3, 2 / 3, 2 / 3, None])
    assert board.cells["sharp", "Guess"].normalised.value == 1
    assert board.cells[RANDOM, "Guess"].normalised.value == 0
    text = (first / "out/leaderboard.md").read_text()
    for words in "1 Host-picked", "1 with no Submission", "- (1 failed)", "One Run cannot show", "(crashed)":
        assert words in text


def test_only_what_is_new_is_run_and_a_run_without_submissions_can_be_corrected(folder):
    kept = [folder / "out/runs/sharp/Guess/1/journal.jsonl", *folder.glob("out/references/*")]
    before = [path.stat().st_mtime_ns for path in kept]
    edit(folder / "e.toml", "exit 3", "sh agent.sh 0")
    edit(folder / "e.toml", '[agents.idle]\ncommand = "true"', "")
    lines = []
    board = run_experiment(folder / "e.toml", folder / "out", progress=lines.append)
    assert "command was exit 3 and is sh agent.sh 0" in lines[0] and "no longer names" in lines[0]
    assert len(lines) == 2 and lines[1].startswith("[1/1] broken on Guess, repeat 1: finished")
    assert [row.status for row in board.runs] == ["finished", "host_picked", "finished"]
    assert [path.stat().st_mtime_ns for path in kept] == before
    assert [row.reason for row in load_runs(folder / "out/set-aside")] == ["crashed"]
    assert (folder / "out/runs/idle/Guess/1/run.json").exists()

    edit(folder / "e.toml", "[run]", 'repeats = 2\n[agents.new]\ncommand = "true"\n[run]')
    plan = plan_experiment(folder / "e.toml", folder / "out")
    assert {slot for slot, step in plan.steps.items() if step == "done"} == {
        (row.agent, "Guess", 1) for row in board.runs
    }
    assert len(plan.runs) == 5


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("e.toml", "budget = 8", "budget = 9", "budget was 8 and is 9"),
        ("e.toml", "assessment = 4", "assessment = 5", "assessment was 4 and is 5"),
        ("e.toml", "prize = 1", "prize = 2", "option prize was 1 and is 2"),
        ("e.toml", "agent.sh digit", "agent.sh 2", "command was sh agent.sh digit and is sh agent.sh 2"),
        ("e.toml", '["tips"]', "[]", "skill tips was .* and is not set"),
        ("e.toml", "[run]", '[sandbox]\npackages = ["click"]\n[run]', "packages was .* and is"),
        ("e.toml", "[run]", "seed = 1\n[run]", "another seed"),
        ("tips/SKILL.md", "digit", "number", "skill tips was"),
        ("agent.sh", "sleep", "sleep ", "file agent.sh was"),
        ("games.py", "failure_score=0", "failure_score=-1", "spec was"),
    ],
)
def test_a_change_that_existing_runs_do_not_match_is_named(folder, file, old, new, named):
    edit(folder / file, old, new)
    before = (folder / "out/leaderboard.csv").stat()
    with pytest.raises(ConfigError, match=named):
        run_experiment(folder / "e.toml", folder / "out")
    assert (folder / "out/leaderboard.csv").stat().st_mtime_ns == before.st_mtime_ns


def test_a_reworded_description_changes_nothing(folder):
    edit(folder / "games.py", "Name the digit.", "Say which digit you saw.")
    steps = plan_experiment(folder / "e.toml", folder / "out").steps
    assert list(steps.values()) == ["done", "done", "done", "resume"]


def test_random_play_is_shared_by_the_runs_of_a_repeat(first):
    assert len([path for path in first.glob("out/references/*") if not path.suffix]) == 1


def test_the_sandbox_and_the_seed_cannot_change_either(folder):
    with pytest.raises(ConfigError, match=r"sandbox was .* and is none"):
        plan_experiment(folder / "e.toml", folder / "out", execution=ProcessExecution.unsafe())
    (folder / "out/seed").write_text("1")
    with pytest.raises(ConfigError, match="another seed"):
        plan_experiment(folder / "e.toml", folder / "out")
    (folder / "out/seed").unlink()
    with pytest.raises(RecordError, match="seed is missing"):
        plan_experiment(folder / "e.toml", folder / "out")


def test_a_run_that_two_workers_are_given_is_done_once(folder):
    shutil.rmtree(folder / "out/runs/sharp")
    job = plan_experiment(folder / "e.toml", folder / "out").runs[0]
    with ThreadPoolExecutor(2) as workers:
        assert list(workers.map(perform, [job, job], [lambda: False] * 2)) == [None, None]
    state = Record(job.record).state
    assert state.complete and len(state.executions) == 1


def test_a_crashed_simulator_stops_no_other_run_and_is_resumed(tmp_path, furnish):
    file = furnish(tmp_path) / "e.toml"
    crashing = '{ name = "games.py:guess", label = "Fragile", options = { prize = "crash" } }, { name'
    file.write_text(FILE.partition('[agents."=')[0].replace("{ name", crashing))
    (tmp_path / "broken").touch()
    command = [sys.executable, "-m", "evopolicygym", "experiment", file, "--out", tmp_path / "out"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1 and "killed by signal 9" in failed.stderr
    assert "- (1 failed)" in failed.stdout
    assert [(row.status, row.score is None) for row in load_runs(tmp_path / "out")] == [
        ("failed", True),
        ("finished", False),
    ]
    (tmp_path / "broken").unlink()
    assert [row.status for row in run_experiment(file, tmp_path / "out").runs] == ["finished"] * 2


def test_loose_records_are_told_apart_by_what_differs(folder):
    loose = folder / "loose"
    shutil.copytree(folder / "out/runs/sharp/Guess/1", loose / "a")
    shutil.copytree(folder / "out/runs/idle/Guess/1", loose / "b")
    shutil.copytree(loose / "b", loose / "deeper/c")
    edit(loose / "deeper/c/journal.jsonl", '"episode_budget":8', '"episode_budget":9')
    (loose / "d").mkdir()
    (loose / "d/journal.jsonl").write_text("damaged\n")
    rows = load_runs(loose)
    assert [(row.benchmark, row.status) for row in rows if row.agent == "true"] == [
        ("Guess (budget 8)", "no_submission"),
        ("Guess (budget 9)", "no_submission"),
    ]
    assert len({row.agent for row in rows}) == 3 and rows[-1].reason == "record_damaged"
    assert [(row.agent, row.benchmark) for row in load_runs(loose / "a")] == [("sh agent.sh digit", "Guess")]
    with pytest.raises(RecordError, match="holds no Run"):
        load_runs(folder / "tips")


def test_a_simulator_that_was_edited_is_not_pooled_with_its_old_self(folder):
    edit(folder / "games.py", "+ self.random.random()", "+ 2 * self.random.random()")
    command = [sys.executable, "-m", "evopolicygym", "experiment", "e.toml", "--out", "out", "--dry-run"]
    assert (
        "now earn other rewards" in subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    )


def test_an_agents_helper_is_part_of_the_agent(tmp_path):
    (code := tmp_path / "code").mkdir()
    for name in ("agent.py", "helper.py"):
        (code / name).touch()
    file = tmp_path / "e.toml"
    file.write_text(
        'benchmarks = ["CartPole-v1"]\n'
        'agents.a = { command = "python code/agent.py", sandbox.paths = ["code"] }'
    )
    run_experiment(file, tmp_path / "out")
    (code / "helper.py").write_text("gain = 2")
    with pytest.raises(ConfigError, match=r"code/helper\.py was"):
        plan_experiment(file, tmp_path / "out")
