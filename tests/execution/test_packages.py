"""An allowed package brings its dependencies, and never a simulator."""

import importlib

import pytest
from toys import Till, play, said, small_run

from evopolicygym.errors import ConfigError
from evopolicygym.execution import SandboxExecution


@pytest.fixture
def install(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, module, code, *needs):
        (site / f"{module}.py").write_text(code)
        (about := site / f"{name.replace('-', '_')}-1.dist-info").mkdir()
        lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {need}" for need in needs)]
        (about / "METADATA").write_text("\n".join(lines))
        (about / "RECORD").write_text(f"{module}.py,,\n{about.name}/METADATA,,\n")
        importlib.invalidate_caches()

    return install


def test_dependencies_come_along_but_no_simulator(install, tmp_path):
    install("wages", "wages", "PAY = 3")
    install("maze", "maze", "", "gymnasium")
    install("toy-learn", "toylearn", "from wages import PAY", "wages", "Gymnasium", "maze")
    execution = SandboxExecution(packages=["toy-learn"])
    assert execution.packages == ("toylearn",)
    assert play("import toylearn; return toylearn.PAY", execution=execution).feedback.score == 6
    script = "for name in 'toylearn', 'gymnasium', 'maze': say(shell(f'python -c \"import {name}\"')[0])"
    small_run(tmp_path / "run", script, execution=execution)
    assert said(tmp_path / "run") == [0, 1, 1]


def test_a_dependency_that_the_benchmark_uses_must_be_named(install, tmp_path):
    install("physics", "physics", "def step(episode): pass")
    install("pilot", "pilot", "", "physics")
    till = Till(on_step=importlib.import_module("physics").step)
    with pytest.raises(ConfigError, match="--allow-package physics"):
        small_run(tmp_path / "run", "pass", till, execution=SandboxExecution(packages=["pilot"]))
    assert not (tmp_path / "run").exists()
