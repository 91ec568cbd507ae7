"""The limits of a Run, fixed before its Agent starts."""

import secrets
from dataclasses import dataclass, replace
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
    references: bool = False
    """Whether the first Submission, random play and the expert meet the same Episodes too."""
    curve: bool = False
    """Whether the Programs that the Host would have picked along the way do."""


class _Budget(int):
    """A limit that was left at its default, and so follows the budget through `dataclasses.replace`."""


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
    agent_timeout_seconds: Seconds | None = 3600.0
    """Wall-clock time, Evaluations included, over all of the Agent's starts. None: no limit."""
    environment_timeout_seconds: Seconds = 60.0
    """One call of the Environment. Past this it counts as hung, which stops the Run."""
    workers: Positive | None = None
    """As in `EvaluationConfig`. It never changes a result."""
    policy_details: bool = True
    """Whether the Agent sees failure details and the Policy's output for training Episodes."""
    blind: bool = False
    """The control: one Submission, and no Feedback."""

    def __post_init__(self) -> None:
        limits = ("episode_pool_size", "max_submissions")
        defaults = [name for name in limits if isinstance(getattr(self, name), _Budget | None)]
        vars(self).update(dict.fromkeys(defaults))
        super().__post_init__()
        vars(self).update(dict.fromkeys(defaults, _Budget(self.episode_budget)))
        if self.must_spend_budget and self.submission_limit * self.episode_limit < self.episode_budget:
            raise ConfigError(
                f"{self.submission_limit} Submissions of {self.episode_limit} Episodes cannot spend "
                f"a budget of {self.episode_budget}, as require_budget_exhaustion demands"
            )

    def settled(self) -> RunConfig:
        """As a record keeps it: with a seed, and with every limit a plain number."""
        seed = secrets.randbits(64) if self.seed is None else self.seed
        submissions = int(self.max_submissions or self.episode_budget)
        return replace(self, seed=seed, episode_pool_size=self.pool_size, max_submissions=submissions)

    @property
    def pool_size(self) -> int:
        return int(self.episode_pool_size or self.episode_budget)

    @property
    def submission_limit(self) -> int:
        return 1 if self.blind else int(self.max_submissions or self.episode_budget)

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
    budget: int = 128, validation: int = 16, assessment: int = 32, *, curve: bool = False, **settings: Any
) -> RunConfig:
    """A RunConfig from three counts of Episodes, by default the paper's. Zero leaves a stage out."""
    return RunConfig(
        episode_budget=budget,
        validation=ValidationConfig(episodes_per_candidate=validation) if validation else None,
        assessment=AssessmentConfig(episodes=assessment, references=True, curve=curve)
        if assessment
        else None,
        **settings,
    )
