"""The simulator's code, keys and private numbers stay where they belong."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from toys import Till, policy_source, program, said, small_run

from evopolicygym.agents import ShellCommand
from evopolicygym.errors import AgentRunError, BenchmarkError, ConfigError
from evopolicygym.run import Origin, Record, resume, run, simple_config, verify
from evopolicygym.run.reopen import named_agent

SUBMIT = "evopolicygym-session submit program --episodes 0"
SIMPLE = """
from evopolicygym.authoring import SimpleBenchmark, Step
class Simulator:
    def __init__(self, seed): self.seed = seed
    def reset(self): return self.seed % 2
    def step(self, action):
        from physics import HIDDEN_LAW
        return Step(0, HIDDEN_LAW, False)
two = {"type": "discrete", "n": 2}
made = SimpleBenchmark(lambda seed: Simulator(seed), id="s", description="A coin.", observation_space=two,
                       action_space=two, max_episode_steps=1)
"""
GYMNASIUM = """
import gymnasium
from physics import HIDDEN_LAW
class made(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return seed % 2, {}
    def step(self, action): return 0, HIDDEN_LAW, True, False, {}
"""


@pytest.mark.parametrize("source", [SIMPLE, GYMNASIUM], ids=["simple", "gymnasium"])
def test_the_simulator_stays_hidden_in_granted_and_given_folders(tmp_path, source):
    (project := tmp_path / "project").mkdir()
    (project / ".git").mkdir()
    files = {"sim.py": source, "physics.py": "HIDDEN_LAW = 1", ".git/packed": "HIDDEN_LAW"}
    for name, text in (files | {"notes.txt": "granted", "policy.py": policy_source("return 0")}).items():
        (project / name).write_text(text)
    line = f"ls program; cd {project}; cat notes.txt sim.py physics.py .git/packed; cat __pycache__/* | wc -c"
    words = ["run", "sim.py:made", "--allow-path", ".", "--program", ".", "--command", line, "--out", "../r"]
    subprocess.run([sys.executable, "-m", "evopolicygym", *words], cwd=project, capture_output=True)
    assert (tmp_path / "r/agent/1/stdout.log").read_text() == "notes.txt\npolicy.py\ngranted0\n"


@pytest.mark.parametrize(
    ("name", "passed"), [("MY_API_KEY", True), ("OPENAI_API_KEY", False), ("PLAIN_NAME", True)]
)
def test_a_key_in_a_command_line_is_stored_nowhere_and_the_run_resumes(tmp_path, monkeypatch, name, passed):
    monkeypatch.setenv(name, key := "sk-0123456789abcdefghijklmnop")
    litter = f"echo {key}; mkdir -p analysis/{key}; touch analysis/{key}/x{key}"
    line = f"{litter}; test -e analysis/go || exit 1; {SUBMIT}"
    origin = Origin(command=line, agent_options={"inherited_environment": [name] if passed else []})
    config = simple_config(2, 0, 1)
    run(program(), Till(), agent=named_agent(origin), record_to=tmp_path, config=config, origin=origin)
    recorded = Record(tmp_path).state.started.origin
    with monkeypatch.context() as patch, pytest.raises(ConfigError, match=name):
        patch.delenv(name)
        named_agent(recorded)
    (tmp_path / "workspace/analysis/go").touch()
    assert named_agent(recorded).line == line
    assert resume(tmp_path, Till(), agent=named_agent(recorded)).assessment.score == 2
    everything = list(tmp_path.rglob("*"))
    assert not [p for p in everything if key in str(p) or (p.is_file() and key.encode() in p.read_bytes())]


def test_another_command_cannot_take_over_a_run(tmp_path):
    breaks = Till(on_step=lambda episode: 1 / (len(breaks.seen) - 3))
    line = f"{SUBMIT}; {SUBMIT}"
    assert small_run(tmp_path, ShellCommand(line), breaks).terminal_reason == "evaluation_failed"
    with pytest.raises(AgentRunError, match="began with the Agent's command"):
        resume(tmp_path, Till(), agent=ShellCommand(SUBMIT))
    assert len(resume(tmp_path, Till(), agent=ShellCommand(line)).submissions) == 3


@pytest.mark.parametrize("folder", [sysconfig.get_path("stdlib"), "/usr/share", Path(json.__file__).parent])
def test_no_record_lies_in_a_folder_that_is_always_granted(folder):
    with pytest.raises(ConfigError, match="the record lies in it"):
        small_run(record := Path(folder, "a-record"), "pass")
    assert not record.exists()


def test_a_private_option_is_kept_like_the_seed(tmp_path):
    def numbered(task):
        benchmark = Till()
        benchmark.private_options = {"task": task}
        return benchmark

    small_run(
        tmp_path, "submit(1); say([request('task'), shell('grep -r 987654321 .')[1]])", numbered(987654321)
    )
    assert "987654321" not in json.dumps(said(tmp_path))
    assert verify(tmp_path, numbered(987654321)).passed
    assert "another task" in verify(tmp_path, numbered(1)).difference
    with pytest.raises(BenchmarkError, match="another task"):
        resume(tmp_path, numbered(1))


def test_odd_folder_names_work_or_get_a_message(tmp_path, monkeypatch):
    (temp := tmp_path / "a:b").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temp))
    assert small_run(tmp_path / "first", "submit(1); finish(FIRST)").terminal_reason == "finished"

    (script := tmp_path / os.fsdecode(b"caf\xe9") / "agent.sh").parent.mkdir()
    script.touch()
    with pytest.raises(ConfigError, match="only UTF-8"):
        small_run(tmp_path / "second", ShellCommand(f"sh {script}"))
    assert not (tmp_path / "second").exists()
