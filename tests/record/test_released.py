"""What version 0.3.0 stored, in `released/`, opens as it is."""

import json
import shutil
from pathlib import Path

import pytest

from evopolicygym.experiment import load_runs, plan_experiment
from evopolicygym.export import export
from evopolicygym.report import write_report
from evopolicygym.run import Record, recorded_benchmark, resume, verify
from evopolicygym.run.reopen import named_agent


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("released"), tmp_path / "released"))


@pytest.mark.parametrize("name", ["finished", "undescribed"])
def test_a_finished_run_verifies_and_keeps_its_score(name):
    benchmark, written = recorded_benchmark(Record(name)), json.loads(Path(name, "run.json").read_text())
    assert verify(name, benchmark).difference is None
    result = resume(name, benchmark)
    assert (result.assessment.score, result.reward) == (written["assessment"]["score"], None)
    assert verify(name, benchmark).difference is None


def test_an_interrupted_run_carries_on():
    record = Record("killed")
    Path("killed/workspace/analysis").mkdir(parents=True)
    Path("killed/workspace/analysis/again").touch()
    benchmark = recorded_benchmark(record)
    result = resume("killed", benchmark, agent=named_agent(record.state.started.origin))
    assert len(result.submissions) == 2 and result.assessment.episodes == 2
    assert verify("killed", benchmark).difference is None


def test_an_experiment_has_nothing_left_to_do_and_keeps_its_random_play():
    assert list(plan_experiment("experiment.toml", "experiment").steps.values()) == ["done", "done"]
    assert [row.random_score == row.score for row in load_runs("experiment")] == [True, True]


def test_they_report_and_export():
    write_report(".", "all.html")
    assert "CartPole-v1" in Path("all.html").read_text()
    assert export("finished", "data")["submissions.csv"] == 2
