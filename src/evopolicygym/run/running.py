"""`run` and `resume`: a Run whose Agent is a command."""

from collections.abc import Sequence
from contextlib import suppress

from .._base.fields import instance_of
from .._base.files import StrPath
from ..agents.invocation import AgentInvocation, AgentTask, CodingAgent
from ..agents.supervisor.supervised import read_report
from ..authoring.contract import Benchmark
from ..errors import AgentRunError, ConfigError, EvoPolicyGymError
from ..execution.backend import Execution
from ..program import Program
from ..record import RunConfig, events
from ..record.state import RunState
from ..record.usage import AgentReport, Usage
from ..results import RunResult
from ..skills import AgentSkill
from .agent_driver import AgentDriver
from .host import Host
from .hosting import NewRun, ResumedRun, reopened
from .observer import RunObserver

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
) -> RunResult:
    """Let `agent` evolve `initial_program`, then validate and assess. `record_to` must be new or empty.

    `origin` names the Benchmark and the Agent, so that the command line can resume and verify the Run.
    """
    new = NewRun(initial_program, benchmark, record_to, execution, config, skills)
    invocation = _invocation(agent, new.task)
    with new.hosted(origin, observer) as host:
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
        invocation = _same_agent(state, agent, resumed.task) if state.needs_agent and not close else None
        with resumed.hosted() as host:
            if state.attempts and not state.last_exit:
                _end_interrupted_start(host, agent)
            if invocation:
                _drive(host, invocation)
            else:
                host.conclude()
    return host.record.result()


def _drive(host: Host, invocation: AgentInvocation) -> None:
    AgentDriver(host, invocation).drive()
    if host.state.needs_agent:
        host.suspend()
    else:
        host.conclude()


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


def _same_agent(state: RunState, agent: CodingAgent | None, task: str) -> AgentInvocation:
    invocation = _invocation(agent, task)
    before = state.attempts[-1].started.identity if state.submissions else invocation.identity
    for key in {*before, *invocation.identity} - _MAY_CHANGE:
        if (was := before.get(key)) != (now := invocation.identity.get(key)):
            raise AgentRunError(f"the Run began with the Agent's {key} {was!r}, not {now!r}")
    return invocation
