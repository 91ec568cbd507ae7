"""What a Session tells of its Submissions. All of it is the Agent's to know."""

import math
import statistics
from dataclasses import dataclass

from ..errors import SessionError
from ..record.events import SubmissionPublished
from ..record.state import RunState
from .workspace import feedback_path


@dataclass(frozen=True, kw_only=True)
class Receipt:
    submission_id: str
    program_digest: str
    score: float
    episode_indices: tuple[int, ...]
    episodes_used: int
    episodes_remaining: int
    feedback: str


def receipt(submission: SubmissionPublished) -> Receipt:
    return Receipt(
        submission_id=submission.submission_id,
        program_digest=submission.program.digest,
        score=submission.evaluation.score,
        episode_indices=submission.episode_indices,
        episodes_used=len(submission.episode_indices),
        episodes_remaining=submission.episodes_remaining,
        feedback=feedback_path(submission.submission_id),
    )


@dataclass(frozen=True, kw_only=True)
class Status:
    episode_budget: int
    episodes_remaining: int
    episode_pool_size: int
    max_episodes_per_submission: int
    submissions_remaining: int
    max_candidates: int
    finish_budget_policy: str
    seconds_remaining: float | None
    submissions: list[Receipt]


def status(state: RunState) -> Status:
    config = state.config
    return Status(
        episode_budget=config.episode_budget,
        episodes_remaining=state.episodes_remaining,
        episode_pool_size=config.pool_size,
        max_episodes_per_submission=config.episode_limit,
        submissions_remaining=config.submission_limit - len(state.submissions),
        max_candidates=config.candidate_limit,
        finish_budget_policy=config.finish_budget_policy,
        seconds_remaining=seconds_remaining(state),
        submissions=list(map(receipt, state.submissions.values())),
    )


def seconds_remaining(state: RunState) -> float | None:
    return round(max(0, state.agent_seconds_left()), 1) if state.config.agent_timeout_seconds else None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The second's returns less the first's. A failed Episode has none, so failures are counted apart."""

    first: str
    second: str
    episode_indices: list[int]
    first_failures: int
    second_failures: int
    pairs: int
    mean_difference: float | None
    standard_error: float | None
    second_higher: int
    second_lower: int


def compare(first: SubmissionPublished, second: SubmissionPublished) -> Comparison:
    before, after = _returns(first), _returns(second)
    if not (shared := sorted(before.keys() & after.keys())):
        raise SessionError(
            "invalid_request", "These Submissions share no index. Submit both on the same Episodes."
        )
    pairs = [(before[index], after[index]) for index in shared]
    differences = [new - old for old, new in pairs if old is not None and new is not None]
    if not math.isfinite(sum(map(abs, differences))):
        raise SessionError("invalid_request", "These returns are too large to subtract.")
    count = len(differences)
    return Comparison(
        first=first.submission_id,
        second=second.submission_id,
        episode_indices=shared,
        first_failures=sum(old is None for old, _ in pairs),
        second_failures=sum(new is None for _, new in pairs),
        pairs=count,
        mean_difference=statistics.fmean(differences) if count else None,
        standard_error=statistics.stdev(differences) / count**0.5 if count > 1 else None,
        second_higher=sum(difference > 0 for difference in differences),
        second_lower=sum(difference < 0 for difference in differences),
    )


def _returns(submission: SubmissionPublished) -> dict[int, float | None]:
    rewards = [episode.reward for episode in submission.evaluation.episodes]
    return dict(zip(submission.episode_indices, rewards, strict=True))
