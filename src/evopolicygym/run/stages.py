"""The Evaluations of a Run's three stages: training, Validation and Assessment."""

from collections.abc import Sequence
from functools import cached_property

from .._base.digests import canonical, derive_seed, digest
from ..authoring.contract import Benchmark
from ..errors import EvaluationError
from ..evaluation.episode import Limits, Planned
from ..evaluation.evaluator import Evaluator, OnProgress, PlayedEvaluation, ignore_progress
from ..evaluation.local import EvaluationSetup
from ..evaluation.plans import evaluation_plan, training_pool
from ..execution.backend import Execution
from ..program import Program
from ..record.config import RunConfig


class Stages:
    def __init__(self, benchmark: Benchmark, config: RunConfig, execution: Execution) -> None:
        assert config.seed is not None
        self.benchmark, self._config, self._seed = benchmark, config, config.seed
        self.pool = training_pool(benchmark, config.split, config.seed, config.pool_size)
        self.evaluator = Evaluator(execution)

    @property
    def pool_digest(self) -> str:
        return digest(
            "training-pool/v1",
            canonical([(p.episode.environment_seed, p.episode.scenario) for p in self.pool]),
        )

    def train(
        self, program: Program, indices: Sequence[int], progress: OnProgress = ignore_progress
    ) -> PlayedEvaluation:
        return self._evaluate(program, [self.pool[index] for index in indices], progress)

    def validate(self, program: Program, progress: OnProgress = ignore_progress) -> PlayedEvaluation:
        return self._evaluate(program, self._validation_plan, progress)

    def assess(self, program: Program, progress: OnProgress = ignore_progress) -> PlayedEvaluation:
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

    def _evaluate(self, program: Program, plan: list[Planned], progress: OnProgress) -> PlayedEvaluation:
        setup = EvaluationSetup(program, self.benchmark, Limits.of(self._config))
        return self.evaluator.evaluate(setup, plan, self._config.workers, progress)
