"""What this machine can enforce, found by a small Run that tries each promise on canaries of its own."""

import json
import os
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..agents import AgentInvocation, AgentTask
from ..authoring import BenchmarkSpec, EpisodeRecord, EpisodeSpec, Feedback, Step
from ..errors import SandboxError
from ..execution import SandboxExecution
from ..execution.linux.promises import Promise, promises
from ..policy import PolicyValue
from ..program import Program
from ..run import RunConfig, run

# Both the Policy and the Agent run this. It returns the promises that did not hold.
_PROBE = """
import os, socket

def broken(canary, port, host_pid):
    attempts = {
        "files": lambda: open(canary).read(),
        "network": lambda: socket.create_connection(("127.0.0.1", port), 1),
        "signals": lambda: os.kill(host_pid, 0),
        "processes": lambda: os.fork() or os._exit(0),
    }
    for name, attempt in attempts.items():
        try:
            attempt()
            yield name
        except OSError:
            pass
"""
_POLICY = f"""{_PROBE}
class Policy:
    def act(self, targets):
        return list(broken(*targets))

def make_policy(context):
    return Policy()
"""
_AGENT = f"""{_PROBE}
import json, sys
from evopolicygym.session import request
print(json.dumps([name for name in broken(*json.loads(sys.argv[1])) if name != "processes"]), flush=True)
request("finish", ids=[request("submit", episodes="0")["result"]["submission_id"]])
"""


@dataclass
class _Probe:
    """The Benchmark, its Environment and the Agent of that Run."""

    targets: list[PolicyValue]
    broken: Sequence[str] | None = None
    spec = BenchmarkSpec("doctor", "Tries the sandbox.", None, None, {}, 1, "score", "maximize")

    def episodes(self, split: str, *, seed: int, count: int) -> list[EpisodeSpec]:
        return [EpisodeSpec(0)] * count

    def make_environment(self, episode: EpisodeSpec) -> _Probe:
        return self

    def feedback(self, episodes: Sequence[EpisodeRecord]) -> Feedback:
        return Feedback(0)

    def reset(self) -> PolicyValue:
        return self.targets

    def step(self, action: PolicyValue) -> Step:
        self.broken = action  # type: ignore[assignment]
        return Step(None, 0, True)

    def close(self) -> None:
        pass

    def build_invocation(self, task: AgentTask) -> AgentInvocation:
        return AgentInvocation(("python", "-c", _AGENT, json.dumps(self.targets)))


def diagnose() -> list[Promise]:
    """Each promise, with its obstacle if the kernel lacks something or the trial showed a gap."""
    missing = [promise.name for promise in promises() if promise.obstacle]
    found = dict.fromkeys(_trial(missing) if "processes" not in missing else (), "a trial Run got past it")
    return [Promise(p.name, p.meaning, p.obstacle or found.get(p.name)) for p in promises()]


def _trial(missing: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        (canary := Path(folder, "canary")).touch()
        probe, record = _Probe([str(canary), server.getsockname()[1], os.getpid()]), Path(folder, "run")
        result = run(
            Program({"policy.py": _POLICY.encode()}),
            probe,
            agent=probe,
            record_to=record,
            execution=SandboxExecution(waive=missing),  # type: ignore[arg-type]
            config=RunConfig(episode_budget=1, agent_timeout_seconds=60),
        )
        if result.cause or probe.broken is None:
            cause = result.cause or result.submissions[0].episodes[0].detail
            raise SandboxError(f"a trial Run failed in the sandbox, which --unsafe does without: {cause}")
        return [*probe.broken, *json.loads((record / "agent" / "1" / "stdout.log").read_bytes())]
