"""The rules that choose among Submissions."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from .events import SubmissionPublished
from .state import RunState


class Ranked(NamedTuple):
    submission_id: str
    """The latest Submission of a Program."""
    score: float
    """Over the Episodes of all its Submissions."""


def ranked_programs(submissions: Iterable[SubmissionPublished], sign: int) -> list[Ranked]:
    """The best training score first. Of two that are equal, the later wins."""
    programs: dict[str, list[SubmissionPublished]] = {}
    for submission in submissions:
        programs.setdefault(submission.program.digest, []).append(submission)
    pooled = [Ranked(own[-1].submission_id, _mean_score(own)) for own in programs.values()]
    return sorted(pooled, key=lambda program: (sign * program.score, program.submission_id), reverse=True)


def _mean_score(submissions: list[SubmissionPublished]) -> float:
    total, episodes = 0.0, 0
    for submission in submissions:
        total += len(submission.episode_indices) * submission.evaluation.score
        episodes += len(submission.episode_indices)
    return total / episodes


def host_candidates(state: RunState) -> tuple[str, ...]:
    """For an Agent that named none."""
    ranked = ranked_programs(state.submissions.values(), state.sign)
    return tuple(program.submission_id for program in ranked[: state.config.candidate_limit])


class Scored(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def policy_failures(self) -> int: ...


def best_validated(results: Mapping[str, Scored], sign: int) -> str:
    """The best score, then the fewest failures, then the order of `results`."""
    return min(results, key=lambda name: (-sign * results[name].score, results[name].policy_failures))


def selected(state: RunState) -> str:
    assert state.candidates
    names = state.candidates.submission_ids
    if not state.config.validation:
        return names[0]
    return best_validated(
        {name: state.validated[name] for name in names if name not in state.dropped}, state.sign
    )
