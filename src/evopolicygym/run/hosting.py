"""How a process becomes a Run's Host: by beginning a record, or by taking one up again."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from .._base.fields import instance_of, tuple_of
from .._base.files import StrPath
from .._base.snapshot import Snapshot
from .._base.version import __version__
from ..authoring.contract import Benchmark
from ..errors import AgentSkillError, ConfigError, RecordError
from ..evaluation.plans import require_benchmark
from ..execution.backend import Execution, policy_packages
from ..execution.choice import named_execution, or_default
from ..program import Program
from ..record import Record, RunConfig, events, journal
from ..record.state import RunState
from ..record.store import Store
from ..skills import AgentSkill
from . import identity
from .host import Host
from .observer import RunObserver
from .provenance import provenance
from .recorder import Recorder, store_snapshot
from .references import SharedReferences
from .sources import refuse_lent_sources, source_contents
from .stages import Stages
from .task import resumed_text, task_text


class NewRun:
    """A Run that has been checked and planned. Nothing is written until it is hosted."""

    def __init__(
        self,
        program: Program,
        benchmark: Benchmark,
        record_to: StrPath,
        execution: Execution | None = None,
        config: RunConfig | None = None,
        skills: Sequence[AgentSkill] = (),
    ) -> None:
        config = instance_of(RunConfig)(config or RunConfig(), "config")
        self._config = config.settled()
        instance_of(Program)(program, "initial_program")
        names = [skill.name for skill in tuple_of(AgentSkill)(skills, "skills")]
        if len(set(names)) < len(names):
            raise AgentSkillError(f"two skills have the same name: {', '.join(names)}")
        for snapshot in (program, *skills):
            _refuse_records(snapshot)
        self.path, self.execution = Path(record_to).resolve(), or_default(execution)
        self.execution.require(self.path)
        self.task = task_text(require_benchmark(benchmark), config, names, policy_packages(self.execution))
        refuse_lent_sources(benchmark, self.execution.packages)
        sources = source_contents(benchmark)
        self._program = Program(_without(sources, program))
        self._skills = [AgentSkill(skill.name, _without(sources, skill)) for skill in skills]
        self._stages = Stages(benchmark, self._config, self.execution, cancel=Event())
        self._stages.check_splits()

    @contextmanager
    def hosted(
        self,
        origin: events.Origin | None = None,
        observer: RunObserver | None = None,
        shared: SharedReferences | None = None,
        *,
        driven: bool = False,
        durable: bool = True,
    ) -> Iterator[Host]:
        benchmark, objects = self._stages.benchmark, Store(self.path / "objects")
        facts: dict[str, Any] = {
            "benchmark": identity.stored_benchmark(benchmark.spec),
            "execution": identity.stored_execution(self.execution),
            "origin": identity.stored_origin(origin or events.Origin(), benchmark),
            "provenance": provenance(benchmark),
            "label": getattr(benchmark, "label", None),
            "private_options": identity.private_options(benchmark),
            "target": identity.target(benchmark),
            "score_range": identity.score_range(benchmark),
        }
        require_storable(facts)
        with _holding(self.path, partial(_new_journal, durable=durable)) as lines:
            started = events.RunStarted(
                format=events.FORMAT,
                version=__version__,
                config=self._config,
                pool_digest=self._stages.pool_digest,
                initial_program=store_snapshot(objects, self._program),
                skills={skill.name: store_snapshot(objects, skill) for skill in self._skills},
                driven=driven,
                **facts,
            )
            objects.commit(durable=durable)
            recorder = Recorder(Record(self.path, RunState(started)), lines, observer)
            recorder.append(started)
            host = Host(recorder, self._stages, self.task, shared)
            with _summed_up(host) if durable else nullcontext():  # nobody reads a record that is not kept
                yield host


@contextmanager
def reopened(record: StrPath, benchmark: Benchmark, observer: RunObserver | None) -> Iterator[Recorder]:
    path = Path(record).resolve()
    next(journal.read_events(path), None)  # refuses what is no record, before a journal is created there
    require_benchmark(benchmark)
    with _holding(path, journal.Journal) as lines:
        recorder = Recorder(Record(path), lines, observer)
        with identity.naming_changes(recorder.record, benchmark):
            identity.require_same_spec(recorder.record, benchmark)
        yield recorder


class ResumedRun:
    """A Run that has been found to be the same as it was. Nothing is written until it is hosted."""

    def __init__(self, recorder: Recorder, benchmark: Benchmark, execution: Execution | None) -> None:
        self._recorder, record, state = recorder, recorder.record, recorder.state
        recorded = state.executions[-1]
        self.execution = execution = or_default(
            execution or named_execution(recorded.backend, recorded.sandbox)
        )
        execution.require(record.path)
        refuse_lent_sources(benchmark, execution.packages)
        self._stages = Stages(identity.as_recorded(record, benchmark), state.config, execution)
        with identity.naming_changes(record, benchmark):
            identity.require_same_episodes(record, self._stages)
            identity.require_same_rewards(record, benchmark)
        self.task = task_text(
            benchmark.spec, state.config, list(state.started.skills), policy_packages(execution)
        )
        if state.attempts:
            self.task += resumed_text(
                len(state.submissions), state.episodes_remaining, state.agent_seconds_left()
            )

    @contextmanager
    def hosted(self, shared: SharedReferences | None = None) -> Iterator[Host]:
        host = Host(self._recorder, self._stages, self.task, shared)
        self._recorder.discard_uncommitted()
        execution = identity.stored_execution(host.execution)
        self._recorder.append(events.RunResumed(__version__, execution, provenance(self._stages.benchmark)))
        with _summed_up(host):
            yield host


@contextmanager
def _summed_up(host: Host) -> Iterator[Host]:
    try:
        host.recorder.write_summary()
        yield host
    except BaseException:
        with suppress(OSError):
            host.recorder.write_summary()
        raise
    host.recorder.write_summary()


@contextmanager
def _holding(path: Path, open_journal: Callable[[Path], journal.Journal]) -> Iterator[journal.Journal]:
    try:
        with closing(open_journal(path)) as lines:
            yield lines
    except OSError as error:
        advice = (
            " What was committed is safe: mend this, then resume." if (path / "run.json").exists() else ""
        )
        raise RecordError(f"cannot write the record {path}: {error}.{advice}") from error


def _new_journal(path: Path, durable: bool) -> journal.Journal:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = path / journal.NAME
    if not file.exists() and any(path.iterdir()):
        raise RecordError(f"{path} is not empty; choose a new folder for the record")
    if (lines := journal.Journal(path, durable=durable)).size:
        lines.close()
        raise RecordError(f"{path} already holds a Run; resume it, or choose a new folder")
    return lines


def _refuse_records(snapshot: Snapshot) -> None:
    for file in snapshot.files:
        if Path(file).name == journal.NAME and events.FORMAT.encode() in snapshot.read_bytes(file):
            raise ConfigError(
                f"the Agent would be given {file}, which holds a Run's seed; move that record out"
            )


def _without(sources: set[bytes], snapshot: Snapshot) -> dict[str, bytes]:
    """A folder that the Agent starts from may hold the simulator too."""
    contents = {path: snapshot.read_bytes(path) for path in snapshot.files}
    for path in [path for path, content in contents.items() if content in sources]:
        if path == "policy.py":
            raise ConfigError("the Benchmark uses policy.py, which the Agent would read; keep the two apart")
        logging.getLogger("evopolicygym").warning(
            "The Agent does not get %s, which the Benchmark uses.", path
        )
        del contents[path]
    return contents


def require_storable(facts: object) -> None:
    """Before anything is written."""
    try:
        msgspec.json.encode(facts)
    except UnicodeError as error:
        name = getattr(error, "object", "")
        raise ConfigError(f"a record holds only UTF-8 text, unlike {name!a:.300}; rename that") from error
    except TypeError as error:
        raise ConfigError(f"a record holds only plain values as options: {error}") from error
