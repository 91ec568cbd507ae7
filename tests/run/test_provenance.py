"""A record says where it came from, and only what changes play stops `resume`."""

import dataclasses
import json
import platform

import gymnasium
import numpy
import pytest
from toys import FIRST, Till, program, small_run

from evopolicygym.errors import BenchmarkError
from evopolicygym.gym import GymBenchmark
from evopolicygym.run import open_run, resume, simple_config, verify
from evopolicygym.run.hosting import NewRun
from evopolicygym.run.workspace import Workspace


def test_a_whole_run_needs_only_the_session(tmp_path):
    with NewRun(program("return 2"), Till(), tmp_path, config=simple_config(4, 1, 1)).hosted() as host:
        workspace = Workspace(host.record)
        with workspace.held():
            session = host.session(workspace)
            assert session.submit("0:3").score == 4
            assert session.status().episodes_remaining == 1
            session.finish([FIRST])
        host.conclude()
    result = host.record.result()
    assert (result.terminal_reason, result.assessment.score) == ("finished", 4)
    assert not host.state.attempts and verify(tmp_path, Till()).passed


def test_the_record_names_the_back_end_python_and_the_simulator(tmp_path):
    with open_run(GymBenchmark("CartPole-v1"), config=simple_config(1, 0, 0), record_to=tmp_path):
        pass
    summary = json.loads((tmp_path / "run.json").read_text())
    (provenance,) = summary["provenance"]
    assert summary["execution"]["backend"] == "linux"
    assert provenance["python"] == platform.python_version() and platform.machine() in provenance["processor"]
    assert (
        provenance["packages"].items()
        >= {"numpy": numpy.__version__, "gymnasium": gymnasium.__version__}.items()
    )


def test_another_version_is_named_before_the_benchmark_is_blamed(tmp_path):
    small_run(tmp_path, "submit(1); finish(FIRST)", Till(tips=True), seed=7)
    for file in (tmp_path / "journal.jsonl", tmp_path / "run.json"):
        file.write_text(file.read_text().replace(f'"{numpy.__version__}"', '"1.0"'))
    change = f"numpy was 1.0 and is {numpy.__version__}"
    found = verify(tmp_path, Till(tips=True))
    assert found.passed and found.changes == (change,)
    assert verify(tmp_path, Till()).difference.startswith(change)
    with pytest.raises(BenchmarkError, match=f"^{change}"):
        resume(tmp_path, Till(steps=3))


def test_prose_may_change_and_numbers_may_not(tmp_path):
    class Reworded(Till):
        changes = {}  # noqa: RUF012

        @property
        def spec(self):
            return dataclasses.replace(super().spec, **self.changes)

    result = small_run(tmp_path, "submit(1); finish(FIRST)")
    Reworded.changes = {"description": "Other words.", "metadata": {"k": 1, "hint": "Ask for more."}}
    assert resume(tmp_path, Reworded()) == result
    Reworded.changes = {"metadata": {"k": 2}}
    with pytest.raises(BenchmarkError, match="its metadata was"):
        resume(tmp_path, Reworded())
