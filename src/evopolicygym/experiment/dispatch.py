"""Jobs side by side, on this machine or on the workers of a Dask scheduler."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, Protocol

from ..errors import AgentRunError, ConfigError
from .job_process import perform
from .jobs import Job

type Submit = Callable[[Job], Future[str | None]]
type Scheduler = str | Cluster
type Watch = Callable[[Mapping[str, str]], None]

_WATCH_SECONDS = 0.5


class Cluster(Protocol):
    @property
    def scheduler_address(self) -> str: ...


def side_by_side(
    jobs: Sequence[Job], submit: Submit, most: int, limits: Mapping[str, int], watch: Watch
) -> Iterator[tuple[Job, str | None]]:
    """Yield each job as it ends, with why it failed. At once go `most`, and `limits` of each Agent."""
    waiting, going = list(jobs), dict[Future[str | None], Job]()
    while waiting or going:
        busy = Counter(job.entry for job in going.values())
        held = []
        for job in waiting:
            if len(going) < most and busy[job.entry] < limits.get(job.entry, most):
                going[submit(job)] = job
                busy[job.entry] += 1
            else:
                held.append(job)
        waiting = held
        while not (done := wait(going, _WATCH_SECONDS, FIRST_COMPLETED).done):
            watch({str(job): job.status.read() for job in going.values()})
        for future in done:
            job = going.pop(future)
            if future.cancelled():
                raise _scheduler_lost()
            error = future.exception()
            yield job, f"{type(error).__name__}: {error}" if error else future.result()


@contextmanager
def this_machine(most: int) -> Iterator[Submit]:
    ending = threading.Event()
    with ThreadPoolExecutor(most) as threads:
        try:
            yield lambda job: threads.submit(perform, job, ending.is_set)
        finally:
            ending.set()


@contextmanager
def cluster(scheduler: Scheduler, say: Callable[[str], None]) -> Iterator[Submit]:
    """Dask gives the job of a lost worker to another, where it resumes from the record."""
    try:
        import distributed
    except ImportError as error:
        raise ConfigError(
            'this needs Dask. In a clone of evopolicygym, run: pip install ".[cluster]"'
        ) from error
    dask: Any = distributed
    address = scheduler if isinstance(scheduler, str) else scheduler.scheduler_address
    try:
        dask.comm.resolve_address(address)  # a Client is slow and loud about a mistyped one
        client = dask.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    executor = client.get_executor(pure=False)

    def submit(job: Job) -> Future[str | None]:
        if client.status != "running":
            raise _scheduler_lost()
        return executor.submit(_perform_on_worker, job)  # type: ignore[no-any-return]

    with client:
        threads = sum(client.nthreads().values())
        say(f"The scheduler's workers take {threads} Runs at once." if threads else "Waiting for workers.")
        yield submit


def _perform_on_worker(job: Job) -> str | None:
    """Dask cannot stop a task that has begun, so this one watches whether anyone still waits for it."""
    import distributed

    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def unwanted() -> bool:
        return task.state == "cancelled" or worker.status.name in ("closing", "closed", "failed")

    failure = perform(job, unwanted)
    if unwanted():
        raise distributed.Reschedule  # in case the scheduler wants it after all
    return failure


def _scheduler_lost() -> AgentRunError:
    return AgentRunError("the Dask scheduler is gone; the same command carries on once there is one again")
