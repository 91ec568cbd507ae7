"""What is left to do in an Experiment's folder. Making a plan spends and writes nothing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from .._base.files import StrPath
from ..analysis.rows import has_begun
from ..errors import ConfigError, RecordError
from ..execution.backend import Execution
from ..execution.choice import or_default
from ..record import Record
from ..record.experiment import Folder, Manifest, Slot, read
from .definition import Experiment, located
from .jobs import Job, has_results
from .matrix import Matrix
from .seeds import run_seed, stored_secret
from .survey import call_in, check_rewards


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    folder: Folder
    manifest: Manifest
    steps: dict[Slot, str]
    """For each Run: `done`, `resume` or `start`."""
    runs: tuple[Job, ...]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        manifest, config = self.manifest, self.experiment.run
        assert config.assessment
        validation = config.validation.episodes_per_candidate if config.validation else 0
        lines = [
            f"{len(manifest.agents)} x {len(manifest.benchmarks)} x {manifest.repeats} Runs "
            f"(Agents x Benchmarks x repeats) in {self.folder.path}",
            f"Benchmarks: {', '.join(manifest.benchmarks)}",
            f"Each Run: a budget of {config.episode_budget} Episodes, {validation} for each candidate's "
            f"Validation, {config.assessment.episodes} held out, "
            f"and {config.agent_timeout_seconds:g} s for the Agent",
        ]
        for label in manifest.agents:
            counts = Counter(step for slot, step in self.steps.items() if slot.agent == label)
            entry = self.experiment.agents.get(label)  # a blind twin has none
            limit = entry and entry.max_concurrent
            lines.append(
                f"  {label}: {counts['start']} to start, {counts['resume']} to resume, {counts['done']} done"
                + (f"; {limit} at a time" if limit else "")
            )
        return "\n".join([*lines, *self.notes])


def plan_experiment(
    experiment: Experiment | StrPath, out: StrPath, *, execution: Execution | None = None, here: bool = True
) -> Plan:
    """Check an Experiment, or its file, against what is installed and against the Runs that `out` holds.

    With `here`, the Runs are to go on this machine, so its sandbox and the Agents' tools are checked too.
    """
    if not isinstance(experiment, Experiment):
        experiment = Experiment.from_file(experiment)
    folder = Folder(Path(out).resolve())
    _require_ours(folder)
    secret = stored_secret(folder, experiment.seed)
    with chdir(experiment.directory):
        matrix = Matrix(experiment, folder, execution and or_default(execution))
        jobs = list(matrix.jobs())
        steps, notes = _steps(jobs, secret)
        _require_same_rewards(matrix, [job for job in jobs if steps[job.slot] != "start"])
        runs = tuple(job for job in jobs if steps[job.slot] != "done")
        if here:
            _check_machine(matrix, runs)
    ours = {job.record for job in jobs}
    if others := [path for path in folder.runs.glob("*/*/*") if path.is_dir() and path not in ours]:
        notes.append(f"The folder has {len(others)} Runs that the file no longer names; they are only kept.")
    return Plan(experiment, folder, matrix.manifest, steps, runs, tuple(notes))


def _require_ours(folder: Folder) -> None:
    if read(folder.manifest, Manifest) or not folder.path.exists():
        return
    if any(path not in (folder.seed, folder.lock) and path.name[0] != "." for path in folder.path.iterdir()):
        raise RecordError(f"{folder.path} is not empty and holds no Experiment; choose a new folder")


def _steps(jobs: Sequence[Job], secret: int | None) -> tuple[dict[Slot, str], list[str]]:
    steps, notes, conflicts = dict.fromkeys((job.slot for job in jobs), "start"), [], {}
    for job in jobs:
        if not has_begun(job.record):
            continue
        record = Record(job.record)
        changes = job.changes(record)
        if secret is None or record.state.seed != run_seed(secret, job.slot.benchmark, job.slot.repeat):
            conflicts[job] = [*changes, "it has another seed"]
        elif changes and has_results(record):
            conflicts[job] = changes
        elif changes:
            notes.append(
                f"{job} has no Submission yet, so it is set aside and starts anew: {'; '.join(changes)}."
            )
        else:
            steps[job.slot] = "done" if record.state.complete else "resume"
    if conflicts:
        raise _mismatch(conflicts)
    return steps, notes


def _require_same_rewards(matrix: Matrix, begun: Sequence[Job]) -> None:
    """An edit to a simulator can leave its spec as it was."""
    for label, column in matrix.columns.items():
        records = (Record(job.record) for job in begun if job.slot.benchmark == label)
        if record := next((record for record in records if record.state.submissions), None):
            with located(f"benchmarks: {label} (undo the change, or give it a new label)"):
                call_in(column.python, check_rewards, column.entry.name, column.entry.options, record.path)


def _mismatch(conflicts: dict[Job, list[str]]) -> ConfigError:
    first = next(iter(conflicts))
    changes = list(dict.fromkeys(change for found in conflicts.values() for change in found))
    return ConfigError(
        f"{len(conflicts)} of the Runs in {first.folder.path} no longer match the Experiment, "
        f"such as {first}: {'; '.join(changes[:6])}. Undo the change, give a changed Agent or "
        "Benchmark a new label, or choose a new folder."
    )


def _check_machine(matrix: Matrix, runs: Sequence[Job]) -> None:
    for label, job in {job.entry: job for job in runs}.items():
        job.execution.require(job.record)
        with located(f"[agents.{label}]"):
            job.checked_agent(matrix.columns[job.slot.benchmark].survey.spec)
