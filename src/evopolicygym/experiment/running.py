"""Carry out a plan, then write the leaderboard."""

import dataclasses
import fcntl
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._base.files import StrPath
from ..analysis.rows import load_runs, slot_row
from ..analysis.standings import Leaderboard, leaderboard
from ..analysis.tables import write_tables
from ..errors import ConfigError, RecordError
from ..evaluation.cores import usable_cores
from ..execution.backend import Execution
from ..record.experiment import Folder, write
from .definition import Experiment
from .dispatch import Scheduler, Watch, cluster, side_by_side, this_machine
from .jobs import Job
from .plan import Plan, plan_experiment
from .seeds import keep_secret


def run_experiment(
    experiment: Experiment | StrPath,
    out: StrPath,
    *,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    execution: Execution | None = None,
    progress: Callable[[str], None] = lambda line: None,
    watch: Watch = lambda runs: None,
) -> Leaderboard:
    """Do every Run of an Experiment, or of its file, that `out` lacks, and write the leaderboard there.

    A Run that fails stops no other, and the next call resumes it. `jobs` is how many Runs go at once: by
    default one for each core, or all that the workers of the Dask `scheduler` take. That is an address, or a
    cluster object, whose TLS is then used. `execution` is the unsafe mode, or adds to the Experiment's
    sandbox. `progress` is told the plan, then how each Run ends. `watch` is told twice a second how the Runs
    under way stand.
    """
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise ConfigError(f"jobs must be a whole number from 1, not {jobs!r}")
    plan = plan_experiment(experiment, out, execution=execution, here=not scheduler)
    progress(str(plan))
    with _holding(plan.folder):
        keep_secret(plan.folder, plan.experiment.seed)
        write(plan.folder.manifest, plan.manifest)
        if plan.runs:
            _carry_out(plan, jobs, scheduler, progress, watch)
        board = leaderboard(load_runs(plan.folder.path))
        write_tables(board, plan.folder.path)
    return board


@contextmanager
def _holding(folder: Folder) -> Iterator[None]:
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with folder.lock.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RecordError(f"another process is running the Experiment in {folder.path}") from error
        yield


def _carry_out(
    plan: Plan, most: int | None, scheduler: Scheduler | None, say: Callable[[str], None], watch: Watch
) -> None:
    jobs = list(plan.runs)
    limits = {label: a.max_concurrent for label, a in plan.experiment.agents.items() if a.max_concurrent}
    counts = Counter(job.entry for job in jobs)
    possible = sum(min(count, limits.get(label, count)) for label, count in counts.items())
    most = min(most or (possible if scheduler else len(usable_cores())), possible)
    # A Dask worker's thread stands for one core.
    cores = 1 if scheduler else max(len(usable_cores()) // most, 1) if most > 1 else None
    jobs = [dataclasses.replace(job, cores=cores) for job in jobs]
    with cluster(scheduler, say) if scheduler else this_machine(most) as submit:
        for done, (job, failure) in enumerate(side_by_side(jobs, submit, most, limits, watch), 1):
            job.status.remove()
            say(f"[{done}/{len(jobs)}] {job}: {_outcome(job, failure)}")


def _outcome(job: Job, failure: str | None) -> str:
    if failure:
        write(job.folder.crash(job.slot), failure)
    row = slot_row(job.folder, job.slot, {})
    score = "" if row.score is None else f", score {row.score:.6g}"
    cause = f": {row.cause.splitlines()[0]}" if row.cause else ""
    return f"{row.status.replace('_', ' ')}{score}{cause}"
