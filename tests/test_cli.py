import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from toys import policy_source

from evopolicygym.cli.main import evopolicygym


@pytest.fixture
def cli(tmp_path):
    def call(*arguments):
        command = [sys.executable, "-m", "evopolicygym", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return call


def test_every_command_has_an_example():
    assert all(
        "Example" in evopolicygym.get_command(None, name).help for name in evopolicygym.list_commands(None)
    )


def test_help_and_the_session_command_load_nothing_heavy():
    code = """if True:
        import sys, evopolicygym.session
        assert "typing" not in sys.modules
        from evopolicygym.cli.main import evopolicygym
        evopolicygym(["--help"], standalone_mode=False)
        assert not {"numpy", "gymnasium", "msgspec"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_script_as_the_agent_then_resume_and_verify(cli, tmp_path):
    (tmp_path / "my agent.sh").write_text(
        "test -e analysis/tried || { touch analysis/tried; exit 1; }\n"
        'echo "$EVOPOLICYGYM_TASK" | grep -q Pendulum && evopolicygym-session submit program --episodes 0\n'
        "evopolicygym-session finish submission-000001\n"
    )
    first = cli(
        "run",
        "Pendulum-v1",
        "--option",
        "g=5",
        "--command",
        "sh 'my agent.sh'",
        "--assessment",
        "2",
        "--out",
        "r",
    )
    assert first.returncode == 1 and "evopolicygym resume r" in first.stderr
    summary = json.loads(cli("resume", "r", "--json").stdout)
    assert summary == json.loads((tmp_path / "r" / "run.json").read_text())
    assert (summary["terminal_reason"], summary["benchmark"]["environment_parameters"]) == (
        "finished",
        {"g": 5},
    )
    assert "r/final" in cli("resume", "r").stdout
    assert cli("verify", "r").stdout.startswith("Verified: 4")
    assert cli("verify", "r", "--option", "g=6").returncode == 1


def test_evaluate_scores_and_explains(cli, tmp_path):
    cli("init", "CartPole-v1", "mine")
    result = json.loads(cli("evaluate", "mine", "CartPole-v1", "--episodes", "3", "--json").stdout)
    assert result["score"] == sum(episode["reward"] for episode in result["episodes"]) / 3
    (tmp_path / "mine" / "policy.py").write_text("print('\\x1b[2Jloading')\nimport torch\n")
    shown = cli("evaluate", "mine/policy.py", "CartPole-v1").stdout
    assert "16 of 16 failed with exception" in shown and "loading" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["rnu"], "Did you mean 'run'?"),
        (["run", "CartPol-v1"], "CartPole-v1"),
        (["run", "CartPole-v1", "--agent", "optimiser"], "Did you mean 'optimizer'?"),
        (["run", "CartPole-v1", "--budget", "0"], "--budget"),
        (["run", "CartPole-v1", "--allow-package", "nope"], "no installed package"),
        (["run", "CartPole-v1", "--waive", "everything"], "files"),
        (["evaluate", ".", "CartPole-v1"], "policy.py"),
        (["evaluate", "CartPole-v1", "."], "the Program comes first"),
        (["run", "CartPole-v1", "--command", "python agnet.py"], "'agnet.py' is not in"),
        (["run", "CartPole-v1", "--command", "pyhton -c pass"], "Did you mean 'python'?"),
        (["resume", "."], "not a Run's record"),
    ],
)
def test_bad_input_gets_advice_and_spends_nothing(cli, tmp_path, arguments, advice):
    done = cli(*arguments)
    assert done.returncode and advice in done.stderr and "Traceback" not in done.stderr
    assert not done.stdout and not list(tmp_path.iterdir())


def test_a_single_file_is_a_program_that_can_be_filmed(cli, tmp_path):
    (tmp_path / "mine.py").write_text(policy_source("return 0"))
    assert cli("evaluate", "mine.py", "CartPole-v1", "--video", "fall.gif").returncode == 0
    assert (tmp_path / "fall.gif").read_bytes().startswith(b"GIF")


def test_what_the_sandbox_hides_is_named_with_its_option(cli, tmp_path):
    (tmp_path / "mine.py").write_text("import click")
    assert "--allow-package click" in cli("evaluate", "mine.py", "CartPole-v1", "--episodes=1").stdout
    assert "--allow-package click" in cli("run", "CartPole-v1", "--command", "python mine.py").stderr


def test_json_stays_one_document_when_the_simulator_prints(cli, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import ctypes, evopolicygym.gym\n"
        "print('Python'); ctypes.CDLL(None).puts(b'C')\n"
        "benchmark = evopolicygym.gym.GymBenchmark('CartPole-v1')\n"
    )
    done = cli("describe", "noisy.py:benchmark", "--json")
    assert json.loads(done.stdout)["id"] == "CartPole-v1" and done.stderr.split() == ["Python", "C"]


def test_doctor_tries_every_promise(cli):
    assert json.loads(cli("doctor", "--json").stdout)["enforced"] == [
        "processes",
        "files",
        "network",
        "signals",
    ]


def test_the_examples(cli):
    examples = Path(__file__).parent.parent / "examples"
    assert json.loads(cli("evaluate", examples / "balance", "CartPole-v1", "--json").stdout)["score"] == 500
    agent = shlex.join(["python", str(examples / "script_agent.py")])
    summary = json.loads(
        cli("run", "CartPole-v1", "--budget=16", "--seed=1", "--command", agent, "--json").stdout
    )
    assert summary["terminal_reason"] == "finished" and summary["assessment"]["score"] > 300
