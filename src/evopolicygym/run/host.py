"""The course of a Run. `run` and `resume` differ only in how they come by a record."""

import dataclasses
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from .._base.fields import instance_of, tuple_of
from .._base.files import StrPath
from .._base.snapshot import Snapshot
from .._base.version import __version__
from ..agents.invocation import AgentInvocation, AgentTask, CodingAgent
from ..authoring.contract import Benchmark
from ..errors import (
    AgentRunError,
    AgentSkillError,
    ConfigError,
    EvaluationError,
    EvoPolicyGymError,
    RecordError,
)
from ..evaluation.plans import require_benchmark
from ..execution.linux import promises
from ..execution.modes import Execution, SandboxExecution, or_default, policy_packages
from ..program import Program
from ..record import events, journal
from ..record.config import RunConfig
from ..record.reader import Record
from ..record.state import RunState
from ..record.store import Store
from ..record.usage import AgentReport, Usage
from ..results import RunResult, RunTerminalReason
from ..skills import AgentSkill
from . import identity
from .agent_driver import AgentDriver, describe, read_report
from .observer import RunObserver
from .recorder import Recorder, store_snapshot
from .selection import host_candidates, selected
from .stages import Stages
from .task import resumed_text, task_text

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
    config = instance_of(RunConfig)(config or RunConfig(), "config")
    config = dataclasses.replace(config, seed=secrets.randbits(64)) if config.seed is None else config
    instance_of(Program)(initial_program, "initial_program")
    names = [skill.name for skill in tuple_of(AgentSkill)(skills, "skills")]
    if len(set(names)) < len(names):
        raise AgentSkillError(f"two skills have the same name: {', '.join(names)}")
    for snapshot in (initial_program, *skills):
        _refuse_records(snapshot)
    path, execution = Path(record_to).resolve(), or_default(execution)
    _require_sandbox(execution, path)
    task = task_text(require_benchmark(benchmark), config, names, policy_packages(execution))
    invocation, stages = _invocation(agent, task), Stages(benchmark, config, execution)
    stages.check_splits()
    with _hosting(path, _new_journal) as lines:
        objects = Store(path / "objects")
        started = events.RunStarted(
            events.FORMAT,
            __version__,
            config,
            identity.stored_benchmark(benchmark),
            stages.pool_digest,
            store_snapshot(objects, initial_program),
            {skill.name: store_snapshot(objects, skill) for skill in skills},
            identity.stored_execution(execution),
            origin or events.Origin(),
        )
        objects.commit()
        recorder = Recorder(Record(path, RunState(started)), lines, observer)
        recorder.append(started)
        return _carry_on(recorder, stages, AgentDriver(recorder, stages, invocation, task))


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
    path = Path(record).resolve()
    next(journal.read_events(path), None)  # refuses what is no record, before a journal is created there
    require_benchmark(benchmark)
    with _hosting(path, journal.Journal) as lines:
        recorder = Recorder(Record(path), lines, observer)
        state = recorder.state
        identity.require_same_spec(recorder.record, benchmark)
        if state.complete:
            recorder.write_summary()
            return recorder.record.result()
        execution = or_default(execution or identity.recorded_execution(state.executions[-1]))
        _require_sandbox(execution, path)
        stages = Stages(benchmark, state.config, execution)
        identity.require_same_episodes(recorder.record, stages)
        identity.require_same_rewards(recorder.record, benchmark)
        task = task_text(benchmark.spec, state.config, list(state.started.skills), policy_packages(execution))
        seconds = state.config.agent_timeout_seconds - state.agent_seconds
        task += (
            resumed_text(len(state.submissions), state.episodes_remaining, seconds) if state.attempts else ""
        )
        restart = state.needs_agent and not close
        invocation = _same_agent(state, agent, task, required=restart)
        recorder.discard_uncommitted()
        recorder.append(events.RunResumed(__version__, identity.stored_execution(execution)))
        if state.attempts and not state.last_exit:
            folder = recorder.record.agent_folder(len(state.attempts))
            usage = read_report(invocation, folder, None, None).usage if invocation else Usage()
            recorder.append(
                events.AgentEnded(None, None, None, state.attempts[-1].seconds, AgentReport(usage=usage))
            )
        attempt = AgentDriver(recorder, stages, invocation, task) if invocation and restart else None
        return _carry_on(recorder, stages, attempt)


def _carry_on(recorder: Recorder, stages: Stages, attempt: AgentDriver | None) -> RunResult:
    state = recorder.state
    with closing(stages.evaluator):
        try:
            recorder.write_summary()
            if attempt:
                attempt.run()
            if attempt and state.needs_agent:
                recorder.append(events.RunEnded(*_outcome(state), resumable=True))
            else:
                _conclude(recorder, stages)
        except BaseException:
            with suppress(OSError):
                recorder.write_summary()
            raise
    recorder.write_summary()
    return recorder.record.result()


def _conclude(recorder: Recorder, stages: Stages) -> None:
    """Validation, selection and Assessment. What the journal already holds is not done again."""
    state, record, config = recorder.state, recorder.record, recorder.state.config
    if not state.candidates and state.submissions:
        recorder.append(events.CandidatesNamed(host_candidates(state), host_picked=True))
    failure: RunTerminalReason = "validation_failed"
    try:
        for name in state.candidates.submission_ids if state.candidates else ():
            if config.validation and name not in state.validated:
                progress = recorder.progress("validation", name, config.validation.episodes_per_candidate)
                outcome = stages.validate(record.program(name), progress)
                recorder.append(events.CandidateValidated(name, recorder.store_evaluation(outcome)))
        if state.candidates and not state.final_submission_id:
            recorder.append(events.CandidateSelected(selected(state)))
        failure = "assessment_failed"
        if (final := state.final_submission_id) and config.assessment and not state.assessment:
            progress = recorder.progress("assessment", final, config.assessment.episodes)
            outcome = stages.assess(record.program(final), progress)
            recorder.append(events.ProgramAssessed(final, recorder.store_evaluation(outcome)))
    except EvaluationError as error:
        recorder.append(events.RunEnded(failure, describe(error), resumable=True))
    else:
        recorder.append(events.RunEnded(*_outcome(state), resumable=False))


def _outcome(state: RunState) -> tuple[RunTerminalReason, str | None]:
    if state.candidates and not state.candidates.host_picked:
        return "finished", None
    if state.last_exit and state.last_exit.reason:
        return state.last_exit.reason, state.last_exit.cause
    return "agent_exited", "the Run was interrupted, and closed with what it had"


@contextmanager
def _hosting(path: Path, open_journal: Callable[[Path], journal.Journal]) -> Iterator[journal.Journal]:
    try:
        with closing(open_journal(path)) as lines:
            yield lines
    except OSError as error:
        advice = (
            " What was committed is safe: mend this, then resume." if (path / "run.json").exists() else ""
        )
        raise RecordError(f"cannot write the record {path}: {error}.{advice}") from error


def _new_journal(path: Path) -> journal.Journal:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = path / journal.NAME
    if not file.exists() and any(path.iterdir()):
        raise RecordError(f"{path} is not empty; choose a new folder for the record")
    if (lines := journal.Journal(path)).size:
        lines.close()
        raise RecordError(f"{path} already holds a Run; resume it, or choose a new folder")
    return lines


def _refuse_records(snapshot: Snapshot) -> None:
    for file in snapshot.files:
        if Path(file).name == journal.NAME and events.FORMAT.encode() in snapshot.read_bytes(file):
            raise ConfigError(
                f"the Agent would be given {file}, which holds a Run's seed; move that record out"
            )


def _require_sandbox(execution: Execution, record: Path) -> None:
    promises.require(execution.enforced)
    if isinstance(execution, SandboxExecution):
        for granted in (*execution.paths, *execution.writable_paths):
            if record.is_relative_to(granted):
                raise ConfigError(
                    f"the Agent cannot be allowed {granted}: the record lies in it, as other Runs may"
                )


def _invocation(agent: CodingAgent | None, task: str) -> AgentInvocation:
    if agent is None or not hasattr(agent, "build_invocation"):
        raise ConfigError(f"agent takes an object with build_invocation(task), not {agent!r:.60}")
    invocation: AgentInvocation = instance_of(AgentInvocation)(
        agent.build_invocation(AgentTask(task)), "build_invocation"
    )
    return invocation


def _same_agent(
    state: RunState, agent: CodingAgent | None, task: str, required: bool
) -> AgentInvocation | None:
    if not required:  # it could only tell the usage of an interrupted start
        with suppress(EvoPolicyGymError):
            return _invocation(agent, task)
        return None
    invocation = _invocation(agent, task)
    before = state.attempts[-1].started.identity if state.submissions else invocation.identity
    for key in {*before, *invocation.identity} - _MAY_CHANGE:
        if (was := before.get(key)) != (now := invocation.identity.get(key)):
            raise AgentRunError(f"the Run began with the Agent's {key} {was!r}, not {now!r}")
    return invocation
