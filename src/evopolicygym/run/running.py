"""`run` and `resume`: a Run whose Agent is a command."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .._base.fields import instance_of
from .._base.files import StrPath
from ..agents.invocation import AgentInvocation, AgentTask, CodingAgent
from ..agents.supervisor.supervised import read_report
from ..authoring.contract import Benchmark
from ..errors import AgentRunError, ConfigError, EvoPolicyGymError
from ..execution.backend import Execution
from ..program import Program
from ..record import Record, RunConfig, events
from ..record.redaction import redact_text
from ..record.usage import AgentReport, Usage
from ..results import RunResult
from ..skills import AgentSkill
from .agent_driver import AgentDriver
from .host import Host
from .hosting import NewRun, ResumedRun, reopened, require_storable
from .observer import RunObserver
from .references import SharedReferences

_MAY_CHANGE = {"version", "max_cost_usd"}  # of an Agent's identity, from one start to the next


def run(
    initial_program: Program,
    benchmark: Benchmark,
    *,
    agent: CodingAgent,
    record_to: StrPath,
    execution: Execution | None = None,
    config: RunConfig | None = None,
    skills: Sequence[AgentSkill] = (),
    observer: RunObserver | None = None,
    origin: events.Origin | None = None,
    references: SharedReferences | None = None,
) -> RunResult:
    """Let `agent` evolve `initial_program`, then validate and assess. `record_to` must be new or empty.

    `origin` names the Benchmark and the Agent, so that the command line can resume and verify the Run.
    `references` lets Runs in other processes share random play and the expert's.
    """
    new = NewRun(initial_program, benchmark, record_to, execution, config, skills)
    invocation = _invocation(agent, new.task)
    _require_startable(invocation, new.execution, new.path)
    with new.hosted(origin, observer, references) as host:
        _drive(host, invocation)
    return host.record.result()


def resume(
    record: StrPath,
    benchmark: Benchmark,
    *,
    agent: CodingAgent | None = None,
    execution: Execution | None = None,
    observer: RunObserver | None = None,
    close: bool = False,
    references: SharedReferences | None = None,
) -> RunResult:
    """Carry on a Run from its last committed event. For a complete Run, return its result.

    `execution` defaults to the recorded one. With `close`, the Agent is not started again: the
    Host validates and assesses what there is.
    """
    with reopened(record, benchmark, observer) as recorder:
        state = recorder.state
        if state.complete:
            recorder.write_summary()
            return recorder.record.result()
        resumed = ResumedRun(recorder, benchmark, execution)
        invocation = None
        if state.needs_agent and not close and not state.driven:
            invocation = _invocation(agent, resumed.task)
            _require_same_agent(recorder.record, invocation)
            _require_startable(invocation, resumed.execution, recorder.record.path)
        with resumed.hosted(references) as host:
            if state.attempts and not state.last_exit:
                _end_interrupted_start(host, agent)
            if invocation:
                _drive(host, invocation)
            else:
                host.conclude(closing=close)
    return host.record.result()


def _drive(host: Host, invocation: AgentInvocation) -> None:
    AgentDriver(host, invocation).drive()
    host.end()


def _end_interrupted_start(host: Host, agent: CodingAgent | None) -> None:
    attempts, usage = host.state.attempts, Usage()
    with suppress(EvoPolicyGymError):  # only the usage is lost if the tool is gone
        logs = host.record.agent_folder(len(attempts))
        usage = read_report(_invocation(agent, host.task), logs, None, None).usage
    host.recorder.append(events.AgentEnded(None, None, None, attempts[-1].seconds, AgentReport(usage=usage)))


def _invocation(agent: CodingAgent | None, task: str) -> AgentInvocation:
    if agent is None or not hasattr(agent, "build_invocation"):
        raise ConfigError(f"agent takes an object with build_invocation(task), not {agent!r:.60}")
    invocation: AgentInvocation = instance_of(AgentInvocation)(
        agent.build_invocation(AgentTask(task)), "build_invocation"
    )
    return invocation


def _require_startable(invocation: AgentInvocation, execution: Execution, record: Path) -> None:
    execution.require(record, invocation.paths)
    require_storable([invocation.paths, invocation.identity])


def _require_same_agent(record: Record, invocation: AgentInvocation) -> None:
    """Submissions are credited to one Agent. Before the first, a mistake can still be mended."""
    state = record.state
    if not state.submissions:
        return
    started, secrets = state.attempts[-1].started, invocation.all_secrets()
    before, now = dict(started.identity), {k: redact_text(v, secrets) for k, v in invocation.identity.items()}
    if before.get("name") == "command":  # nothing else says what it is
        before["command"] = started.command[-1]
        now["command"] = redact_text((invocation.recorded_command or invocation.command)[-1], secrets)
    for key in sorted({*before, *now} - _MAY_CHANGE, key=lambda key: key != "name"):
        if before.get(key) != now.get(key):
            raise AgentRunError(
                f"the Run began with the Agent's {key} {before.get(key)!r}, not {now.get(key)!r}"
            )
