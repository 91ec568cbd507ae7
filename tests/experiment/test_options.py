"""Blind twins, private numbers, keys and another interpreter in an Experiment's file."""

import os
import site
import subprocess
import sys
import venv
from contextlib import suppress

import pytest

from evopolicygym.errors import ConfigError
from evopolicygym.experiment import plan_experiment, run_experiment
from evopolicygym.run import Record

NUMBERED = """
import secrets
from games import guess

def numbered(task=None):
    benchmark = guess()
    benchmark.private_options = {"task": secrets.randbits(62) if task is None else task}
    return benchmark
"""
SMALL = "[run]\nbudget = 2\nvalidation = 0\nassessment = 2\n"


def write(folder, text):
    (folder / "e.toml").write_text(text)
    return folder / "e.toml"


def test_a_twin_meets_the_same_task_and_each_repeat_another(tmp_path, furnish, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", key := "dummy-0123456789")
    (furnish(tmp_path) / "numbered.py").write_text(NUMBERED)
    head = 'benchmarks = ["numbered.py:numbered"]\nrepeats = 2\nblind = true\n'
    file = write(tmp_path, f'{head}{SMALL}[agents.a]\ncommand = "sh agent.sh digit # {key}"')
    board = run_experiment(file, tmp_path / "out")
    states = {(row.agent, row.repeat): Record(row.path).state for row in board.runs}
    assert {agent for (agent, _), state in states.items() if state.config.blind} == {"a (blind)"}
    tasks = {slot: (state.started.private_options["task"], state.seed) for slot, state in states.items()}
    assert tasks["a", 1] == tasks["a (blind)", 1] and tasks["a", 2] == tasks["a (blind)", 2]
    assert tasks["a", 1][0] != tasks["a", 2][0]
    assert len(board.benchmarks) == 1
    assert not plan_experiment(file, tmp_path / "out").runs
    stored = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path for path in stored if key.encode() in path.read_bytes()]


def test_a_benchmark_can_have_an_interpreter_of_its_own(tmp_path, furnish):
    venv.create(other := tmp_path / "other", symlinks=True)
    entry = '{ name = "only_there:guess", python = "other/bin/python" }'
    file = write(
        furnish(tmp_path), f'benchmarks = [{entry}]\n{SMALL}[agents.a]\ncommand = "sh agent.sh digit"'
    )
    with pytest.raises(ConfigError, match=r"needs evopolicygym .* has none"):
        plan_experiment(file, tmp_path / "out")

    packages = other / "lib/python{}.{}/site-packages".format(*sys.version_info)
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    (tmp_path / "games.py").rename(packages / "only_there.py")
    (row,) = run_experiment(file, tmp_path / "out").runs
    assert row.status == "finished" and row.score > row.random_score
    assert not plan_experiment(file, tmp_path / "out").runs


def test_a_terminal_shows_the_runs_under_way_in_one_table(tmp_path, furnish):
    (furnish(tmp_path) / "gate" / "shut").touch()
    agent = f'command = "sh agent.sh digit {tmp_path}/gate"\nsandbox.writable_paths = ["gate"]\n'
    write(tmp_path, f'benchmarks = ["games.py:guess"]\nrepeats = 2\n{SMALL}[agents.slow]\n{agent}')
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "evopolicygym", "experiment", "e.toml", "--out", "out", "--jobs", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs) as experiment:
        os.close(theirs)
        screen = ""
        while screen.rpartition("\x1b[J")[2].count("spent 1/2") < 2:
            screen += os.read(ours, 2**16).decode()
        (tmp_path / "gate" / "shut").unlink()
        with suppress(OSError):  # the terminal has closed
            while os.read(ours, 2**16):
                pass
    os.close(ours)
    assert experiment.returncode == 0 and not list(tmp_path.rglob("*.status"))
