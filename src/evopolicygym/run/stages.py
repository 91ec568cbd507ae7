"""The Evaluations of a Run's three stages: training, Validation and Assessment."""

from collections.abc import Sequence
from functools import cached_property
from threading import Event

from .._base.digests import canonical, derive_seed, digest
from .._base.lifeline import LIFELINE
from ..authoring.contract import Benchmark
from ..errors import EvaluationError
from ..evaluation.cancelling import NEVER
from ..evaluation.episode import Limits, Planned
from ..evaluation.local import EvaluationSetup
from ..evaluation.plans import evaluation_plan, training_pool
from ..evaluation.playing import PlayedEvaluation, loaded, play_plan
from ..evaluation.tally import OnEpisode, ignore_episodes
from ..execution.backend import Execution
from ..program import Program
from ..record.config import RunConfig


class Stages:
    """Each call borrows its processes. Once `cancel` is set, calls raise `EvaluationCancelled`."""

    def __init__(
        self, benchmark: Benchmark, config: RunConfig, execution: Execution, cancel: Event = NEVER
    ) -> None:
        assert config.seed is not None
        self.benchmark, self._config, self._seed = benchmark, config, config.seed
        self.pool = training_pool(benchmark, config.split, config.seed, config.pool_size)
        self.execution, self.cancel = execution, cancel
        LIFELINE.allow(config.environment_timeout_seconds)  # for the replays of `resume` and `verify` too

    @property
    def pool_digest(self) -> str:
        return digest(
            "training-pool/v1",
            canonical([(p.episode.environment_seed, p.episode.scenario) for p in self.pool]),
        )

    def compile(self, program: Program) -> str | None:
        """Why policy.py does not compile, if it does not."""
        with loaded(program, self.execution, self.cancel) as compiled:
            return compiled.problem

    def try_loading(self, program: Program) -> tuple[str | None, str]:
        """Call `make_policy`, with no Environment. Returns what went wrong, if anything, and the output."""
        with loaded(program, self.execution, self.cancel) as compiled:
            return compiled.try_loading(
                self.benchmark.spec, self._config.episode_timeout_seconds, self.cancel
            )

    def train(
        self, program: Program, indices: Sequence[int], progress: OnEpisode = ignore_episodes
    ) -> PlayedEvaluation:
        return self._evaluate(program, [self.pool[index] for index in indices], progress)

    def validate(self, program: Program, progress: OnEpisode = ignore_episodes) -> PlayedEvaluation:
        return self._evaluate(program, self._validation_plan, progress)

    def assess(self, program: Program, progress: OnEpisode = ignore_episodes) -> PlayedEvaluation:
        return self._evaluate(program, self._assessment_plan, progress)

    def check_splits(self) -> None:
        """A split that the Benchmark refuses could not be mended later, so it stops the Run at once."""
        for plan in ("_validation_plan", "_assessment_plan"):
            try:
                getattr(self, plan)
            except EvaluationError as error:
                if isinstance(error.__cause__, ValueError | KeyError):
                    raise

    @cached_property
    def _assessment_plan(self) -> list[Planned]:
        if not (config := self._config.assessment):
            return []
        seed = derive_seed("assessment-seed/v1", self._seed)
        return evaluation_plan(self.benchmark, config.split, seed, config.episodes)

    @cached_property
    def _validation_plan(self) -> list[Planned]:
        if not (config := self._config.validation):
            return []
        seed = derive_seed("validation-seed/v1", self._seed)
        return evaluation_plan(self.benchmark, config.split, seed, config.episodes_per_candidate)

    def _evaluate(self, program: Program, plan: list[Planned], progress: OnEpisode) -> PlayedEvaluation:
        setup = EvaluationSetup(program, self.benchmark, Limits.of(self._config))
        return play_plan(setup, plan, self.execution, self._config.workers, progress, self.cancel)
