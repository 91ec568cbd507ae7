"""The work of an Experiment. A job holds no seed, and is safe to do again after a kill or its end."""

import dataclasses
import fcntl
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents import AgentTask, CodingAgent
from ..analysis.rows import has_begun
from ..analysis.terms import benchmark_terms, changes, current_terms
from ..authoring import Benchmark, BenchmarkSpec
from ..catalog import load_benchmark
from ..errors import BenchmarkError, ConfigError, RecordError
from ..execution.backend import Execution, policy_packages
from ..program import Program
from ..record import Origin, Record, RunConfig
from ..record.experiment import Folder, Slot, Terms, read, write
from ..run import resume, run
from ..run.identity import stored_benchmark
from ..run.references import InFolder
from ..run.reopen import named_agent
from ..run.task import task_text
from ..skills import AgentSkill
from .seeds import private_number, run_seed, stored_secret
from .status import StatusFile


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Job:
    """One Run."""

    folder: Folder
    slot: Slot
    entry: str
    """The Agent's label in the file, which its blind twin shares."""
    origin: Origin
    drawn: tuple[str, ...]
    """The Benchmark's private options that each repeat draws."""
    config: RunConfig
    execution: Execution
    terms: Terms
    program: Program
    skills: tuple[AgentSkill, ...]
    directory: Path
    """Where the process works."""
    python: str | None
    cores: int | None = None
    """Its share of the machine. None: all of it."""

    def __repr__(self) -> str:
        return str(self.slot)

    @property
    def record(self) -> Path:
        return self.folder.record(self.slot)

    @property
    def log(self) -> Path:
        return self.record.with_suffix(".log")

    @property
    def status(self) -> StatusFile:
        return StatusFile(self.record.with_suffix(".status"))

    def changes(self, record: Record) -> list[str]:
        """How the Run that lies in this job's place differs from the one that the job asks for."""
        if not (stored := read(self.folder.terms(self.slot), Terms)):
            return ["it was not made by this Experiment"]
        return changes(current_terms(stored, record.state), self.terms)

    def checked_agent(self, spec: BenchmarkSpec) -> CodingAgent:
        """Raises unless the Agent could start on this machine, with no way into the Experiment's folder."""
        agent, names = named_agent(self.origin), [skill.name for skill in self.skills]
        task = task_text(spec, self.config, names, policy_packages(self.execution))
        for path in agent.build_invocation(AgentTask(task)).paths:
            require_apart(Path(path), self.folder.path)
        return agent

    def perform(self) -> None:
        with self.log.open("ab") as lock:
            # A worker that was given up for lost may still be at it.
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.folder.crash(self.slot).unlink(missing_ok=True)
            secret = stored_secret(self.folder)
            assert secret is not None
            seed = run_seed(secret, self.slot.benchmark, self.slot.repeat)
            benchmark = self._benchmark(seed)
            if has_begun(self.record) and self.changes(Record(self.record)):
                self._set_aside()
            shared: dict[str, Any] = {
                "execution": self.execution,
                "observer": self.status,
                "references": InFolder(self.folder.references),
            }
            if has_begun(self.record):
                agent = self.checked_agent(benchmark.spec) if Record(self.record).state.needs_agent else None
                resume(self.record, benchmark, agent=agent, **shared)
                return
            write(self.folder.terms(self.slot), self.terms)
            workers = self.config.workers or (
                self.cores if getattr(benchmark, "parallel_safe", False) else None
            )
            run(
                self.program,
                benchmark,
                agent=self.checked_agent(benchmark.spec),
                record_to=self.record,
                config=dataclasses.replace(self.config, seed=seed, workers=workers),
                skills=self.skills,
                origin=self.origin,
                **shared,
            )

    def _benchmark(self, seed: int) -> Benchmark:
        assert self.origin.benchmark
        drawn = {name: private_number(seed, name) for name in self.drawn}
        benchmark = load_benchmark(self.origin.benchmark, self.origin.options | drawn)
        if not benchmark_terms(stored_benchmark(benchmark.spec)).items() <= self.terms.items():
            raise BenchmarkError(
                f"{self.slot.benchmark} is not what it was when the Experiment was checked; "
                "every machine needs the same packages and files"
            )
        return benchmark

    def _set_aside(self) -> None:
        if has_results(record := Record(self.record)):
            raise RecordError(f"{self.record} holds another Run: {'; '.join(self.changes(record))}")
        aside = self.folder.set_aside / self.record.relative_to(self.folder.runs)
        aside.parent.mkdir(parents=True, exist_ok=True)
        self.record.rename(f"{aside}-{time.time_ns()}")


def has_results(record: Record) -> bool:
    """A Run without any, as after a mistyped model's name, can give way to a corrected one."""
    return record.state.complete or bool(record.state.submissions)


def require_apart(seen: Path, secret: Path) -> None:
    seen, secret = seen.resolve(), secret.resolve()
    if secret.is_relative_to(seen) or seen.is_relative_to(secret):
        raise ConfigError(
            f"an Agent cannot be given {seen}: that opens {secret}, which holds the secret seed. "
            "Move one of them."
        )
