import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from evopolicygym.cli.commands.explore import command
from evopolicygym.cli.traces import replay_trace
from evopolicygym.errors import ConfigError
from evopolicygym.explore import AdapterError, DivergenceError, Network, Trace

FINDING = 'too "high"\n../\x1b[2J {é}'
GAME = f"""
from evopolicygym.explore import Observation

class Lift:
    action_names = ["down", "up\\nimport this"]

    def reset(self, seed):
        print("a line from the game")
        self.floor = 0
        return self.step(0, 0)

    def step(self, action, dt):
        self.floor = min(9, max(0, self.floor + 2 * action - 1))
        finding = {FINDING!r} * (self.floor > 3)
        outcome = "failure" if finding else "running"
        return Observation([self.floor], [0, 1], [f"floor:{{self.floor}}"], 0, outcome, finding)

class Nameless(Lift):
    action_names = ()

lift = Lift()
"""


@pytest.fixture(autouse=True)
def game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (path := tmp_path / "lift.py").write_text(GAME, "utf-8")
    return path


def run(*arguments, cwd=None):
    return subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True, cwd=cwd)


def invoke(*arguments):
    return CliRunner().invoke(command, [*arguments, "--steps", "300"], catch_exceptions=False)


def test_from_a_search_to_a_test_that_fails_until_the_bug_is_fixed(game):
    found = run("evopolicygym", "explore", "lift:Lift", "--steps", "300", "--pytest", "--json")
    assert found.returncode == 3 and "Found after" in found.stderr and "\x1b" not in found.stderr
    summary = json.loads(found.stdout)
    (finding,) = summary["findings"]
    assert (finding["finding"], finding["actions"], summary["steps"]) == (FINDING, [1] * 4, 300)
    assert Network.load(summary["network"]).action_count == 2

    def regression():
        return run("pytest", "--disable-plugin-autoload", Path(finding["test"]).name, cwd="findings").stdout

    assert "1 failed" in regression()
    game.write_text(GAME.replace("min(9", "min(3"), "utf-8")
    assert "1 passed" in regression()
    assert invoke("lift.py:Lift").exit_code == 0


def test_the_summary_names_actions_and_an_edited_test_is_kept():
    printed = invoke("lift.py:Lift", "--pytest").stdout
    assert "import this (x4)" in printed and "5 (floor 5)" in printed and "\x1b" not in printed
    (test,) = Path("findings").glob("test_*.py")
    test.write_text("# mine")
    for _ in range(2):
        invoke("lift.py:Lift", "--pytest")
    assert test.read_text() == "# mine" and len(list(Path("findings").glob("test_*.py"))) == 2


def test_replay_prints_the_steps_or_the_divergence(capsys):
    path = json.loads(invoke("lift.py:Nameless", "--actions", "2", "--json").stdout)["findings"][0]["trace"]
    replay_trace(path, "lift.py:Nameless", False)
    assert capsys.readouterr().out.splitlines()[5].split() == ["4", "1", "0", "floor:4"]
    replay_trace(path, "lift.py:Lift", True)
    assert json.loads(capsys.readouterr().out)["finding"] == FINDING
    Path("fixed.py").write_text(GAME.replace("min(9", "min(3"), "utf-8")
    with pytest.raises(DivergenceError, match="no longer reproduces: at step 4, outcome"):
        replay_trace(path, "fixed.py:Lift", False)
    Path("relabelled.py").write_text(GAME.replace('"floor:', '"level:'), "utf-8")
    with pytest.raises(DivergenceError, match="still reproduces, but at step 0, coverage"):
        replay_trace(path, "relabelled.py:Lift", False)
    with pytest.raises(ConfigError, match="--environment"):
        replay_trace(path, None, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lift.py:Nameless"], "--actions N"),
        (["lift.py:lift"], "name a class or function"),
        (["lift.py:Lift", "--dt", "0"], "dt"),
    ],
)
def test_bad_input_says_what_to_do_and_writes_nothing(arguments, message):
    with pytest.raises(ConfigError, match=message):
        invoke(*arguments)
    assert not Path("findings").exists()


def test_a_game_that_ignores_its_actions_gets_a_warning():
    Path("deaf.py").write_text(GAME.replace("2 * action", "2 * (action == 'up')"), "utf-8")
    assert "no step changed the observation" in invoke("deaf.py:Lift").stderr
    assert "Warning" not in invoke("lift.py:Lift").stderr


def test_a_crash_says_how_to_make_it_a_finding():
    Path("crashing.py").write_text(GAME.replace("2 * action", "0 // (1 - action)"), "utf-8")
    with pytest.raises(AdapterError, match=r"ZeroDivisionError.*crashes = Crashes"):
        invoke("crashing.py:Lift")


def test_web_options_need_a_url():
    with pytest.raises(ConfigError, match="go with a URL"):
        invoke("lift.py:Lift", "--allow-host", "localhost")


def test_a_resumed_search_shrinks_what_an_error_left_and_replaces_its_test():
    tired = (
        GAME
        + """
class Tired(Lift):
    floor = 0

    def reset(self, seed):
        assert self.floor <= 3 or Path("rested").exists()
        return super().reset(seed)

from pathlib import Path
"""
    )
    Path("tired.py").write_text(tired, "utf-8")
    with pytest.raises(AdapterError):
        invoke("tired.py:Tired", "--pytest", "--strategy", "random")
    (path,), (test,) = Path("findings").glob("too_high*.json"), Path("findings").glob("test_*.py")
    assert len(Trace.load(path).steps) > 4
    Path("rested").touch()
    assert invoke("tired.py:Tired", "--pytest", "--resume").exit_code == 3
    assert len(Trace.load(path).steps) == 4 == test.read_text().count("import this")
    assert list(Path("findings").glob("test_*.py")) == [test]


@pytest.mark.parametrize(
    ("number", "workers", "status", "shrunk"),
    [
        (signal.SIGINT, 1, 3, True),
        (signal.SIGTERM, 1, 143, False),
        (signal.SIGINT, 2, 3, True),
        (signal.SIGKILL, 2, -9, False),
    ],
)
def test_a_signal_loses_no_finding_and_leaves_no_worker(number, workers, status, shrunk):
    line = [
        sys.executable,
        "-m",
        "evopolicygym",
        "explore",
        "lift:Lift",
        "--time",
        "600",
        f"--workers={workers}",
    ]
    with subprocess.Popen(
        line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0
    ) as search:
        assert any(text.startswith("Found after") for text in search.stderr)
        os.killpg(search.pid, number)
        search.stderr.read()  # it ends only when every worker has
    (path,) = Path("findings").glob("too_high*.json")
    assert (search.returncode, Trace.load(path).reproduced) == (status, (5, 5) if shrunk else None)
