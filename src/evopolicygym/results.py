"""What Evaluations and Runs return."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from ._base.fields import (
    Checked,
    Count,
    Finite,
    Positive,
    Text,
    Value,
)
from .artifacts import FEEDBACK_MAX_ARTIFACT_BYTES, FEEDBACK_MAX_ARTIFACTS, Artifact
from .errors import ConfigError
from .policy import detaching
from .program import Program

__all__ = [
    "AssessmentResult",
    "EpisodeSummary",
    "EvaluationResult",
    "Feedback",
    "PolicyFailureCode",
    "RunResult",
    "RunTerminalReason",
    "ScoreDirection",
    "SubmissionResult",
    "ValidationCandidateResult",
    "ValidationResult",
]

type PolicyFailureCode = Literal["exception", "timeout", "invalid_action", "protocol_error"]
type ScoreDirection = Literal["maximize", "minimize"]
type RunTerminalReason = Literal[
    "finished",
    "agent_exited",
    "budget_exhausted",
    "agent_failed",
    "evaluation_failed",
    "validation_failed",
    "assessment_failed",
]


@detaching("content")
@dataclass(frozen=True)
class Feedback(Checked):
    """A Benchmark's public view of an Evaluation. The Agent reads all of it, so it holds no seed."""

    score: Finite
    content: Value = None
    artifacts: tuple[Artifact, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.artifacts) > FEEDBACK_MAX_ARTIFACTS:
            raise ConfigError(f"Feedback holds at most {FEEDBACK_MAX_ARTIFACTS} artifacts")
        if sum(artifact.size for artifact in self.artifacts) > FEEDBACK_MAX_ARTIFACT_BYTES:
            raise ConfigError(f"Feedback holds at most {FEEDBACK_MAX_ARTIFACT_BYTES:,} bytes of artifacts")
        taken = {
            str(folder) for artifact in self.artifacts for folder in PurePosixPath(artifact.name).parents
        }
        for artifact in self.artifacts:
            if artifact.name in taken:
                raise ConfigError(f"the artifact name {artifact.name!r} is used twice, or as a folder too")
            taken.add(artifact.name)


@dataclass(frozen=True)
class EpisodeSummary(Checked):
    """How an Episode ended. `detail` explains a failure; `output` is the tail of what the Policy printed."""

    status: Literal["completed", "policy_failed"]
    reward: Finite | None
    steps: Count
    failure: PolicyFailureCode | None = None
    detail: str | None = None
    output: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.status == "completed") == (self.failure is None) == (self.reward is not None):
            raise ConfigError("a completed Episode has a reward and no failure; a failed one, the reverse")


@dataclass(frozen=True)
class EvaluationResult(Checked):
    benchmark_id: Text
    environment_digest: Text
    program_digest: Text
    feedback: Feedback
    episodes: tuple[EpisodeSummary, ...]

    @property
    def score(self) -> float:
        return self.feedback.score

    @property
    def policy_failures(self) -> int:
        return sum(episode.failure is not None for episode in self.episodes)


@dataclass(frozen=True)
class SubmissionResult(Checked):
    submission_id: Text
    program: Program
    episode_indices: tuple[Count, ...]
    episodes_used: Positive
    episodes_remaining: Count
    feedback: Feedback
    episodes: tuple[EpisodeSummary, ...]

    @property
    def program_digest(self) -> str:
        return self.program.digest


@detaching("feedback_content")
@dataclass(frozen=True)
class ValidationCandidateResult(Checked):
    submission_id: Text
    program_digest: Text
    score: Finite
    episodes: Positive
    policy_failures: Count
    feedback_content: Value = None


@dataclass(frozen=True)
class ValidationResult(Checked):
    split: Text
    episodes_per_candidate: Positive
    primary_metric: Text
    score_direction: ScoreDirection
    candidates: tuple[ValidationCandidateResult, ...]
    selected_submission_id: Text


@detaching("feedback_content")
@dataclass(frozen=True)
class AssessmentResult(Checked):
    submission_id: Text
    program_digest: Text
    split: Text
    episodes: Positive
    primary_metric: Text
    score_direction: ScoreDirection
    score: Finite
    policy_failures: Count
    feedback_content: Value = None


@dataclass(frozen=True)
class RunResult(Checked):
    """`host_picked`: the Agent named no candidates. `cause`: why the Run did not finish, for the operator.

    `reward` places the held-out score between random play (0) and the top of the scale (1).
    """

    final_program: Program | None
    final_submission_id: Text | None
    submissions: tuple[SubmissionResult, ...]
    terminal_reason: RunTerminalReason
    candidate_submission_ids: tuple[Text, ...] = ()
    validation: ValidationResult | None = None
    assessment: AssessmentResult | None = None
    host_picked: bool = False
    cause: str | None = None
    reward: Finite | None = None


def sign(direction: ScoreDirection) -> int:
    """The factor that makes a higher score the better one."""
    return 1 if direction == "maximize" else -1
