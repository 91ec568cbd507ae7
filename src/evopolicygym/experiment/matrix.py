"""Load all that an Experiment names, and make a job for each Run. This finds what is wrong with the file."""

import dataclasses
import os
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
    blind_terms,
    fingerprint,
    limit_terms,
    option_terms,
    sandbox_terms,
    short,
)
from ..catalog import expand_suites
from ..errors import ConfigError, suggestion
from ..execution.backend import Execution
from ..program import Program
from ..record import Origin
from ..record.experiment import Folder, Manifest, Terms
from ..record.redaction import conceal
from ..run.identity import stored_benchmark, stored_execution
from ..run.reopen import named_agent
from ..skills import AgentSkill
from ..starter import starter_program
from .definition import AGENT_KEYS, AgentEntry, BenchmarkEntry, Experiment, located
from .jobs import Job, require_apart
from .survey import Survey, call_in, require_interpreter, survey


@dataclass(frozen=True)
class _Column:
    entry: BenchmarkEntry
    python: str | None
    survey: Survey
    program: Program
    terms: Terms


@dataclass(frozen=True)
class _Entrant:
    label: str
    blind: bool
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
                self.entrants[label] = entrant = self._entrant(label, agent)
                if experiment.blind:
                    if (twin := f"{label} (blind)") in experiment.agents:
                        raise ConfigError(f"its blind twin would be called {twin!r}, as another Agent is")
                    self.entrants[twin] = dataclasses.replace(entrant, blind=True)

    @property
    def manifest(self) -> Manifest:
        targets = {name: c.entry.target for name, c in self.columns.items() if c.entry.target is not None}
        return Manifest(
            "evopolicygym/experiment/v1", [*self.entrants], [*self.columns], self.experiment.repeats, targets
        )

    def jobs(self) -> Iterator[Job]:
        """Repeat by repeat, so that an Experiment that stops early has compared like with like."""
        for slot in sorted(self.manifest.slots(), key=lambda slot: (slot.repeat, slot.benchmark)):
            column, entrant = self.columns[slot.benchmark], self.entrants[slot.agent]
            config = dataclasses.replace(self.experiment.run, blind=entrant.blind)
            yield Job(
                folder=self.folder,
                slot=slot,
                entry=entrant.label,
                origin=Origin(
                    benchmark=absolute(column.entry.name), options=column.entry.options, **entrant.origin
                ),
                drawn=column.survey.drawn,
                config=config,
                execution=entrant.execution,
                terms=limit_terms(config) | blind_terms(config) | entrant.terms | column.terms,
                program=column.program,
                skills=entrant.skills,
                directory=self.experiment.directory,
                python=column.python,
            )

    def _column(self, entry: BenchmarkEntry) -> _Column:
        # Not resolved: a virtual environment's interpreter is a link.
        if python := entry.python and os.path.abspath(os.path.expanduser(entry.python)):
            require_interpreter(python)
        found = call_in(python, survey, entry.name, entry.options, self.experiment.run)
        program = (
            Program.from_directory(self._shown(entry.program))
            if entry.program
            else starter_program(found.spec)
        )
        terms = as_terms(conceal(entry.options), "given option ") | benchmark_terms(
            stored_benchmark(found.spec)
        )
        return _Column(entry, python, found, program, terms | {"program": short(program.digest)})

    def _entrant(self, label: str, entry: AgentEntry) -> _Entrant:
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
        terms = (
            option_terms(conceal(entry.options))
            | as_terms(conceal(named))
            | sandbox_terms(stored_execution(execution))
        )
        return _Entrant(label, self.experiment.run.blind, conceal(origin), execution, skills, terms)

    def _shown(self, path: str) -> Path:
        """A path whose content Agents get to see."""
        require_apart(found := Path(path).expanduser(), self.folder.path)
        numbered = any(column.survey.numbered for column in self.columns.values())
        if self.experiment.file and (self.experiment.seed is not None or numbered):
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
