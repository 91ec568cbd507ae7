"""A toy Benchmark, and short ways to write Programs and Agents. Workers import this too."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent, indent

import psutil

from evopolicygym import EvaluationConfig, Program, evaluate
from evopolicygym.agents import AgentInvocation
from evopolicygym.authoring import BenchmarkSpec, EpisodeSpec, Feedback, InvalidAction, Step
from evopolicygym.run import run, simple_config

FIRST, SECOND, THIRD = (f"submission-00000{number}" for number in (1, 2, 3))
FAILURE_SCORE = -100


def policy_source(body):
    """`body` is the inside of act(self, observation), and sees `context`."""
    head = "def make_policy(context):\n  class Policy:\n    def act(self, observation):\n"
    return f"{head}{indent(dedent(body).strip(), ' ' * 6)}\n  return Policy()\n"


def program(body="return 1", **files):
    """Other files go by keyword, with _ for the dot."""
    texts = {"policy.py": policy_source(body)} | {
        name.replace("_", "."): text for name, text in files.items()
    }
    return Program({name: text if isinstance(text, bytes) else text.encode() for name, text in texts.items()})


@dataclass
class Till:
    """Each step pays the Action if it is a number, plus a tip that depends on the Episode."""

    observation: object = None
    steps: int = 2
    tips: bool = False
    direction: str = "maximize"
    on_step: object = None
    artifacts: tuple = ()
    seen: list = field(default_factory=list)
    records: list = field(default_factory=list)
    closed: int = 0

    @property
    def spec(self):
        return BenchmarkSpec(
            "till", "Pays what is asked.", "in", "out", {"k": 1}, self.steps, "pay", self.direction
        )

    def episodes(self, split, *, seed, count):
        return [EpisodeSpec(seed ^ number, split) for number in range(count)]

    def make_environment(self, episode):
        return _Shift(self, episode)

    def feedback(self, episodes):
        self.records = episodes
        scores = [FAILURE_SCORE if e.policy_failure else e.total_reward for e in episodes]
        return Feedback(sum(scores) / len(scores), {"scores": tuple(scores)}, self.artifacts)


class _Shift:
    def __init__(self, till, episode):
        self.till, self.episode, self.count = till, episode, 0

    def reset(self):
        return self.till.observation

    def step(self, action):
        till = self.till
        till.seen.append(action)
        if till.on_step:
            till.on_step(self.episode)
        if action == "refund":
            raise InvalidAction("no refunds")
        self.count += 1
        pay = (action if type(action) in (int, float) else 0) + till.tips * (
            self.episode.environment_seed % 7
        )
        return Step(till.observation, pay, self.count == till.steps, metrics={"count": self.count})

    def close(self):
        self.till.closed += 1


def play(policy, benchmark=None, execution=None, **config):
    policy = program(policy) if isinstance(policy, str) else policy
    return evaluate(policy, benchmark or Till(), execution=execution, config=EvaluationConfig(**config))


_AGENT_HELPERS = f"""
import json, os, subprocess, sys, time
from pathlib import Path
from evopolicygym.session import request
FIRST, SECOND, THIRD = {FIRST!r}, {SECOND!r}, {THIRD!r}

def say(value):
    print(json.dumps(value), flush=True)

def write(body):
    Path("program/policy.py").write_text({policy_source("BODY")!r}.replace("BODY", body))

def submit(pay, episodes="0"):
    write(f"return {{pay}}")
    return request("submit", episodes=episodes)

def finish(*ids):
    return request("finish", ids=ids)

def shell(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    return [done.returncode, done.stdout, done.stderr]
"""


class Script:
    """An Agent that runs Python code, with the helpers above. `said` reads what it gave to `say`."""

    def __init__(self, code, **needs):
        self.code, self.needs, self.tasks = code, {"grace_seconds": 1, **needs}, []

    def build_invocation(self, task):
        self.tasks.append(task.instructions)
        return AgentInvocation(("python", "-c", _AGENT_HELPERS + dedent(self.code)), **self.needs)


def said(record, attempt=1):
    folder = Path(record, "agent", str(attempt))
    assert not (errors := (folder / "stderr.log").read_text()), errors
    return [json.loads(line) for line in (folder / "stdout.log").read_text().splitlines()]


def small_run(record, agent, benchmark=None, *, execution=None, observer=None, skills=(), **settings):
    config = simple_config(
        **{"budget": 6, "validation": 2, "assessment": 3, "agent_timeout_seconds": 60, **settings}
    )
    agent = Script(agent) if isinstance(agent, str) else agent
    options = {"execution": execution, "config": config, "observer": observer, "skills": skills}
    return run(program(), benchmark or Till(), agent=agent, record_to=record, **options)


def start_python(code, **options):
    """Another Host, which can import this module."""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), **options.pop("env", {})}
    return subprocess.Popen(
        [sys.executable, "-c", f"from toys import *\n{dedent(code)}"], env=environment, **options
    )


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]
