"""What a Session tells of its Submissions. All of it is the Agent's to know."""

import dataclasses
import math
import statistics
from dataclasses import dataclass

from ..errors import SessionError
from ..evaluation.playing import PlayedEvaluation
from ..record.episodes import mean_parts
from ..record.events import SubmissionPublished
from ..record.selection import ranked_programs
from ..record.state import RunState
from .workspace import feedback_path

_MOST_SCORES, _LONGEST_DETAIL, _LATEST = 16, 600, 10


@dataclass(frozen=True, kw_only=True)
class Receipt:
    submission_id: str
    program_digest: str
    score: float | None
    episode_indices: tuple[int, ...]
    episodes_used: int
    episodes_remaining: int
    feedback: str | None


def receipt(state: RunState, submission: SubmissionPublished) -> Receipt:
    told = not state.config.blind
    return Receipt(
        submission_id=submission.submission_id,
        program_digest=submission.program.digest,
        score=submission.evaluation.score if told else None,
        episode_indices=submission.episode_indices,
        episodes_used=len(submission.episode_indices),
        episodes_remaining=submission.episodes_remaining,
        feedback=feedback_path(submission.submission_id) if told else None,
    )


@dataclass(frozen=True)
class Failure:
    episode_index: int
    code: str
    detail: str | None


@dataclass(frozen=True, kw_only=True)
class Result(Receipt):
    """What `submit` says. The fields after `seconds_remaining` are None in a blind Run."""

    seconds_remaining: float | None
    policy_failures: int | None = None
    first_failure: Failure | None = None
    scores: list[float | None] | None = None
    """Of each Episode, where there are few."""
    score_quartiles: list[float] | None = None
    """The lowest, the three quartiles and the highest, where there are many."""
    standard_error: float | None = None
    policy_seconds: dict[str, float] | None = None
    """The Policy's `longest` time in an Episode, and its `limit`."""


def result(state: RunState, submission: SubmissionPublished, played: PlayedEvaluation) -> Result:
    told = Result(**vars(receipt(state, submission)), seconds_remaining=seconds_remaining(state))
    if state.config.blind:
        return told
    evaluation = submission.evaluation
    scores = mean_parts(played.result.feedback.content, evaluation)
    shown = scores or [episode.reward for episode in evaluation.episodes]
    known = sorted(score for score in shown if score is not None)
    few = len(shown) <= _MOST_SCORES or len(known) < 2
    return dataclasses.replace(
        told,
        policy_failures=evaluation.policy_failures,
        first_failure=_first_failure(state, submission),
        scores=[score and _short(score) for score in shown[:_MOST_SCORES]] if few else None,
        score_quartiles=None if few else _quartiles(known),
        standard_error=_short(statistics.stdev(scores) / len(scores) ** 0.5) if len(scores) > 1 else None,
        policy_seconds={
            "longest": round(max(played.policy_seconds), 3),
            "limit": state.config.episode_timeout_seconds,
        },
    )


def _first_failure(state: RunState, submission: SubmissionPublished) -> Failure | None:
    for index, episode in zip(submission.episode_indices, submission.evaluation.episodes, strict=True):
        if episode.failure:
            detail = episode.detail if state.config.policy_details else None
            return Failure(index, episode.failure, detail and detail[-_LONGEST_DETAIL:])
    return None


def _quartiles(ordered: list[float]) -> list[float]:
    return [_short(ordered[round(part * (len(ordered) - 1) / 4)]) for part in range(5)]


def _short(number: float) -> float:
    return float(f"{number:.5g}")


@dataclass(frozen=True)
class Playing:
    submission_id: str
    episodes_done: int
    episodes: int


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
    playing: Playing | None
    submission_count: int
    best_submission_ids: list[str]
    """By training score, over all Episodes of the same Program."""
    submissions: list[Receipt]
    """The latest, unless all were asked for."""


def status(state: RunState, playing: Playing | None, everything: bool) -> Status:
    config = state.config
    # The journal has a Submission a moment before the workspace has its Feedback.
    unpublished = playing.submission_id if playing else None
    published = [s for s in state.submissions.copy().values() if s.submission_id != unpublished]
    best = [] if config.blind else ranked_programs(published, state.sign)[: config.candidate_limit]
    return Status(
        episode_budget=config.episode_budget,
        episodes_remaining=state.episodes_remaining,
        episode_pool_size=config.pool_size,
        max_episodes_per_submission=config.episode_limit,
        submissions_remaining=config.submission_limit - len(state.submissions),
        max_candidates=config.candidate_limit,
        finish_budget_policy=config.finish_budget_policy,
        seconds_remaining=seconds_remaining(state),
        playing=playing,
        submission_count=len(published),
        best_submission_ids=[program.submission_id for program in best],
        submissions=[receipt(state, s) for s in (published if everything else published[-_LATEST:])],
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
