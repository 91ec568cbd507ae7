"""The limits of a Run, fixed before its Agent starts."""

from dataclasses import dataclass
from typing import Any, Literal

from .._base.fields import (
    Checked,
    Count,
    EpisodeCount,
    Positive,
    Seconds,
    Seed,
    Text,
)
from ..errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class ValidationConfig(Checked):
    episodes_per_candidate: EpisodeCount
    split: Text = "validation"
    max_candidates: Positive = 3


@dataclass(frozen=True, kw_only=True)
class AssessmentConfig(Checked):
    episodes: EpisodeCount
    split: Text = "test"


@dataclass(frozen=True, kw_only=True)
class RunConfig(Checked):
    split: Text = "train"
    episode_budget: EpisodeCount = 1000
    """How many uses of training Episodes may be spent."""
    episode_pool_size: EpisodeCount | None = None
    """How many training Episodes exist. None: as many as the budget."""
    max_submissions: Positive | None = None
    """None: as many as the budget."""
    max_episodes_per_submission: Positive | None = None
    finish_budget_policy: Literal["allow_early", "require_budget_exhaustion"] = "allow_early"
    bulk_feedback_retention_bytes: Count = 2**30
    validation: ValidationConfig | None = None
    assessment: AssessmentConfig | None = None
    seed: Seed | None = None
    """None: the Host draws a secret one. From a guessable seed anyone can compute the held-out Episodes."""
    episode_timeout_seconds: Seconds = 30.0
    """The Policy's own time in one Episode."""
    agent_timeout_seconds: Seconds = 3600.0
    """Wall-clock time, Evaluations included, over all of the Agent's starts."""
    environment_timeout_seconds: Seconds = 60.0
    """One call of the Environment. Past this it counts as hung, which stops the Run."""
    workers: Positive | None = None
    """As in `EvaluationConfig`. It never changes a result."""
    policy_details: bool = True
    """Whether the Agent sees failure details and the Policy's output for training Episodes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "episode_pool_size", self.pool_size)
        object.__setattr__(self, "max_submissions", self.submission_limit)
        if self.must_spend_budget and self.submission_limit * self.episode_limit < self.episode_budget:
            raise ConfigError(
                f"{self.submission_limit} Submissions of {self.episode_limit} Episodes cannot spend "
                f"a budget of {self.episode_budget}, as require_budget_exhaustion demands"
            )

    @property
    def pool_size(self) -> int:
        return self.episode_pool_size or self.episode_budget

    @property
    def submission_limit(self) -> int:
        return self.max_submissions or self.episode_budget

    @property
    def episode_limit(self) -> int:
        """The most Episodes that one Submission can have."""
        return min(self.max_episodes_per_submission or self.pool_size, self.pool_size)

    @property
    def candidate_limit(self) -> int:
        return self.validation.max_candidates if self.validation else 1

    @property
    def must_spend_budget(self) -> bool:
        return self.finish_budget_policy == "require_budget_exhaustion"


def simple_config(
    budget: int = 128, validation: int = 16, assessment: int = 32, **settings: Any
) -> RunConfig:
    """A RunConfig from three counts of Episodes, by default the paper's. Zero leaves a stage out."""
    return RunConfig(
        episode_budget=budget,
        validation=ValidationConfig(episodes_per_candidate=validation) if validation else None,
        assessment=AssessmentConfig(episodes=assessment) if assessment else None,
        **settings,
    )
