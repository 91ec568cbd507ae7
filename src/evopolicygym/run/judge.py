"""A Run's three kinds of Evaluation, and the rules that choose among Submissions."""

from collections.abc import Sequence
from functools import cached_property

from .._identity import canonical, derive_seed, digest
from ..authoring.contract import Benchmark
from ..errors import EvaluationError
from ..evaluation.episode import Limits, Planned
from ..evaluation.evaluator import Evaluator, Outcome, Progress, unheard
from ..evaluation.local import Job
from ..evaluation.plans import evaluation_plan, training_pool
from ..execution.modes import Execution
from ..program import Program
from .config import RunConfig
from .state import RunState


class Judge:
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

    def train(self, program: Program, indices: Sequence[int], progress: Progress = unheard) -> Outcome:
        return self._evaluate(program, [self.pool[index] for index in indices], progress)

    def validate(self, program: Program, progress: Progress = unheard) -> Outcome:
        return self._evaluate(program, self._validation_plan, progress)

    def assess(self, program: Program, progress: Progress = unheard) -> Outcome:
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

    def _evaluate(self, program: Program, plan: list[Planned], progress: Progress) -> Outcome:
        job = Job(program, self.benchmark, Limits.of(self._config))
        return self.evaluator.evaluate(job, plan, self._config.workers, progress)


def host_candidates(state: RunState) -> tuple[str, ...]:
    """For an Agent that named none: the Programs with the best training score over all their Episodes.

    Each is named by its latest Submission, and of two that are equal the later wins.
    """
    programs: dict[str, tuple[float, int, int, str]] = {}
    for order, (name, submission) in enumerate(state.submissions.items()):
        total, episodes, _, _ = programs.get(submission.program.digest, (0.0, 0, 0, ""))
        count = len(submission.episode_indices)
        programs[submission.program.digest] = (
            total + count * submission.evaluation.score,
            episodes + count,
            order,
            name,
        )
    ranked = sorted(
        ((state.sign * total / episodes, order, name) for total, episodes, order, name in programs.values()),
        reverse=True,
    )
    return tuple(name for _, _, name in ranked[: state.config.candidate_limit])


def selected(state: RunState) -> str:
    """The best Validation score, then the fewest failures, then the order in which they were named."""
    assert state.candidates
    if not state.config.validation:
        return state.candidates.submission_ids[0]
    results = state.validated
    return min(
        state.candidates.submission_ids,
        key=lambda name: (-state.sign * results[name].score, results[name].policy_failures),
    )
