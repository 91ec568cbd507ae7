"""What this machine can enforce, found by a small Run that tries each promise on canaries of its own."""

import json
import os
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._base.text import last_lines
from ..agents import AgentInvocation, AgentTask
from ..authoring import BenchmarkSpec, EpisodeRecord, EpisodeSpec, Feedback, Step
from ..errors import ConfigError, SandboxError
from ..execution import SandboxExecution
from ..execution.linux.promises import Promise, promises
from ..policy import PolicyValue
from ..program import Program
from ..run import RunConfig, run

# Both the Policy and the Agent run this. It returns the promises that did not hold.
_PROBE = """
import os, socket
import numpy

numpy.linalg.inv(numpy.eye(2) @ numpy.eye(2))  # BLAS and LAPACK may lie anywhere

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
import json, subprocess, sys
print(json.dumps([name for name in broken(*json.loads(sys.argv[1])) if name != "processes"]), flush=True)
for words in (["submit", "--episodes", "0"], ["finish", "submission-000001"]):
    subprocess.run(["evopolicygym-session", *words], stdout=sys.stderr, check=True)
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


def diagnose(folder: Path) -> list[Promise]:
    """Each promise, with its obstacle if the kernel lacks something or the trial showed a gap.

    The trial keeps its record in `folder`, and removes it.
    """
    missing = [promise.name for promise in promises() if promise.obstacle]
    broken = [] if "processes" in missing else _trial(missing, folder)
    found = dict.fromkeys(broken, "a trial Run got past it")
    return [Promise(p.name, p.meaning, p.obstacle or found.get(p.name)) for p in promises()]


def _trial(missing: list[str], parent: Path) -> list[str]:
    try:
        temporary = tempfile.TemporaryDirectory(prefix="doctor-", dir=parent.resolve())
    except OSError as error:
        raise ConfigError(
            f"no record can be kept in {parent}: {error.strerror}; name another folder"
        ) from error
    with temporary as folder, socket.create_server(("127.0.0.1", 0)) as server:
        (canary := Path(folder, "canary")).touch()
        probe, record = _Probe([str(canary), server.getsockname()[1], os.getpid()]), Path(folder, "run")
        result = run(
            Program({"policy.py": _POLICY.encode()}),
            probe,
            agent=probe,
            record_to=record,
            execution=SandboxExecution(waive=missing),  # type: ignore[arg-type]
            config=RunConfig(episode_budget=1, agent_timeout_seconds=300),
        )
        logs = record / "agent" / "1"
        if result.cause or probe.broken is None:
            details = [submission.episodes[0].detail for submission in result.submissions]
            errors = last_lines((logs / "stderr.log").read_text(errors="replace"), 1000)
            cause = "\n".join(filter(None, [result.cause, *details, errors]))
            raise SandboxError(f"a trial Run failed in the sandbox, which --unsafe does without: {cause}")
        return [*probe.broken, *json.loads((logs / "stdout.log").read_bytes())]
