"""Play an Evaluation's Episodes in this process: the Host's, or a worker's."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from .._base.forks import keep_from_forks
from .._base.lifeline import LIFELINE
from .._base.numerics import one_thread
from ..authoring.contract import Benchmark
from ..program import Program
from .cores import SharedCore
from .episode import Limits, Planned, Played, Player
from .policies.runtime import Runtime
from .watchdog import Watchdog

# Beside a step this slow, waking another core costs nothing, and the Environment may have threads.
_HEAVY_STEP_SECONDS = 0.002


@dataclass(frozen=True)
class EvaluationSetup:
    program: Program
    benchmark: Benchmark
    limits: Limits


@contextmanager
def playing(
    setup: EvaluationSetup,
    runtime: Runtime,
    spool: int,
    cancel: Event,
    on_progress: Callable[[], None] = LIFELINE.beat,
) -> Iterator[Callable[[Planned], Played]]:
    """Yields the function that plays one Episode. All are in the spool when the block ends."""
    LIFELINE.allow(setup.limits.environment_seconds)
    with (
        Watchdog(
            cancel, setup.limits.policy_seconds, setup.limits.environment_seconds, on_progress
        ) as watchdog,
        keep_from_forks(open(spool, "ab", buffering=2**18, closefd=False)) as file,
        one_thread(),  # once, rather than for each Episode
    ):
        program = runtime.load(setup.program, cancel)
        player = Player(program, setup.benchmark, setup.limits, watchdog, file)
        core, heavy = SharedCore(program.template.pid), False

        def play(planned: Planned) -> Played:
            nonlocal heavy
            (core.release if heavy else core.take)()
            start = time.monotonic()
            played = player.play(planned)
            heavy = time.monotonic() - start > (played.summary.steps + 100) * _HEAVY_STEP_SECONDS
            return played

        try:
            yield play
        finally:
            core.release()
