"""Load all that an Experiment names, and make a job for each Run. This finds what is wrong with the file."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.loading import absolute
from ..agents.shell import anchor, require_startable
from ..analysis.terms import (
    GRANTS,
    as_terms,
    benchmark_terms,
    fingerprint,
    limit_terms,
    option_terms,
    sandbox_terms,
    short,
)
from ..authoring import Benchmark
from ..catalog import expand_suites, load_benchmark
from ..errors import ConfigError, suggestion
from ..evaluation.plans import evaluation_plan
from ..execution.backend import Execution
from ..program import Program
from ..record import Origin
from ..record.experiment import RANDOM, Folder, Manifest, Slot, Terms
from ..run.identity import stored_benchmark, stored_execution
from ..run.reopen import named_agent
from ..skills import AgentSkill
from ..spaces import sample_source
from ..starter import starter_program
from .definition import AGENT_KEYS, AgentEntry, BenchmarkEntry, Experiment, located
from .jobs import RandomJob, RunJob, require_apart


@dataclass(frozen=True)
class _Column:
    entry: BenchmarkEntry
    benchmark: Benchmark
    program: Program
    terms: Terms


@dataclass(frozen=True)
class _Entrant:
    origin: dict[str, Any]
    execution: Execution
    skills: tuple[AgentSkill, ...]
    terms: Terms


class Matrix:
    """Build it in the Experiment's directory. `execution` is the unsafe mode, or adds to its sandbox."""

    def __init__(self, experiment: Experiment, folder: Folder, execution: Execution | None) -> None:
        self.experiment, self.folder = experiment, folder
        self.execution = execution or experiment.sandbox
        if self.execution.name == experiment.sandbox.name:
            self.execution = experiment.sandbox.widened(self.execution.settings() or {})
        self.columns: dict[str, _Column] = {}
        for entry in _expanded(experiment.benchmarks):
            with located(f"benchmarks: {(label := entry.label or entry.name)}"):
                if label in self.columns:
                    raise ConfigError("it is named twice with different settings; give each a label")
                self.columns[label] = self._column(entry)
        self.entrants: dict[str, _Entrant] = {}
        for label, agent in experiment.agents.items():
            with located(f"[agents.{label}]"):
                self.entrants[label] = self._entrant(agent)

    @property
    def manifest(self) -> Manifest:
        targets = {name: c.entry.target for name, c in self.columns.items() if c.entry.target is not None}
        return Manifest(
            "evopolicygym/experiment/v1", [*self.entrants], [*self.columns], self.experiment.repeats, targets
        )

    def run_jobs(self) -> Iterator[RunJob]:
        """Repeat by repeat, so that an Experiment that stops early has compared like with like."""
        limits = limit_terms(self.experiment.run)
        for slot in sorted(self.manifest.slots(), key=lambda slot: (slot.repeat, slot.benchmark)):
            column, entrant = self.columns[slot.benchmark], self.entrants[slot.agent]
            yield RunJob(
                **self._common(slot, **entrant.origin),
                execution=entrant.execution,
                terms=limits | entrant.terms | column.terms | {"program": short(column.program.digest)},
                program=column.program,
                skills=entrant.skills,
            )

    def random_jobs(self) -> Iterator[RandomJob]:
        held_out = {k: v for k, v in limit_terms(self.experiment.run).items() if k.startswith("assessment")}
        for label, column in self.columns.items():
            if sample_source(column.benchmark.spec.action_space) is not None:
                yield RandomJob(
                    **self._common(Slot(RANDOM, label, 0)),
                    execution=self.execution,
                    terms=column.terms | held_out,
                    repeats=tuple(range(1, self.experiment.repeats + 1)),
                )

    def _common(self, slot: Slot, **agent: Any) -> dict[str, Any]:
        entry = self.columns[slot.benchmark].entry
        return {
            "folder": self.folder,
            "slot": slot,
            "origin": Origin(benchmark=absolute(entry.name), options=entry.options, **agent),
            "config": self.experiment.run,
            "directory": self.experiment.directory,
        }

    def _column(self, entry: BenchmarkEntry) -> _Column:
        benchmark, config = load_benchmark(entry.name, entry.options), self.experiment.run
        for stage in filter(None, (config, config.validation, config.assessment)):
            evaluation_plan(benchmark, stage.split, 0, 1)  # type: ignore[attr-defined]
        if entry.program:
            program = Program.from_directory(self._shown(entry.program))
        else:
            program = starter_program(benchmark.spec)
        terms = as_terms(entry.options, "given option ") | benchmark_terms(stored_benchmark(benchmark.spec))
        return _Column(entry, benchmark, program, terms)

    def _entrant(self, entry: AgentEntry) -> _Entrant:
        origin: dict[str, Any] = {"agent": entry.agent, "agent_options": entry.options}
        named: dict[str, Any] = {"agent": entry.agent}
        files: tuple[str, ...] = ()
        if entry.command:
            require_startable(entry.command)
            line, files = anchor(entry.command)
            origin = {"command": line, "agent_options": {"inherited_environment": entry.env}}
            named = {"command": entry.command, "env": sorted(entry.env)}
            named |= {f"file {Path(file).name}": fingerprint(Path(file).read_bytes()) for file in files}
        try:
            named_agent(Origin(**origin))
        except ConfigError as error:
            hints = [suggestion(key, AGENT_KEYS) for key in entry.options if repr(key) in str(error)]
            raise ConfigError(f"{error}{''.join(hints)}") from error
        skills = tuple(AgentSkill.from_directory(self._shown(folder)) for folder in entry.skills)
        if len({skill.name for skill in skills}) < len(skills):
            raise ConfigError("two skills have the same name")
        named |= {f"skill {skill.name}": short(skill.digest) for skill in skills}
        execution = self.execution.widened(entry.sandbox)
        for path in execution.granted_paths:
            self._shown(path)
        settings = execution.settings() or {}
        named |= _helpers(files, settings.get("paths", ()))
        named |= {name: sorted(settings[name]) for name in GRANTS if settings.get(name)}
        terms = option_terms(entry.options) | as_terms(named) | sandbox_terms(stored_execution(execution))
        return _Entrant(origin, execution, skills, terms)

    def _shown(self, path: str) -> Path:
        """A path whose content Agents get to see."""
        require_apart(found := Path(path).expanduser(), self.folder.path)
        if self.experiment.file and self.experiment.seed is not None:
            require_apart(found, self.experiment.file)
        return found


def _helpers(scripts: tuple[str, ...], granted: tuple[str, ...]) -> dict[str, str]:
    """The code in a granted folder that holds the Agent's script is part of the Agent too."""
    return {
        f"file {file.relative_to(folder.parent)}": fingerprint(file.read_bytes())
        for folder in map(Path, granted)
        if any(Path(script).resolve().is_relative_to(folder) for script in scripts)
        for pattern in ("*.py", "*/*.py", "*.sh")
        for file in sorted(folder.glob(pattern))
    }


def _expanded(entries: tuple[BenchmarkEntry, ...]) -> list[BenchmarkEntry]:
    found: list[BenchmarkEntry] = []
    for entry in entries:
        members = expand_suites([entry.name.strip()])
        if len(members) > 1 and entry != BenchmarkEntry(entry.name):
            raise ConfigError(
                f"benchmarks: the suite {entry.name} takes no settings; name its members instead"
            )
        found += [new for name in members if (new := dataclasses.replace(entry, name=name)) not in found]
    return found
