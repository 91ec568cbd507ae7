"""The scores along a Run's path, and of its final Program at each stage."""

from dataclasses import dataclass
from statistics import fmean

from .._base.intervals import Estimate, mean
from ..record import Record
from ..record.episodes import evaluations
from ..record.events import Stage
from ..record.state import RunState
from ..results import EpisodeSummary

type Point = tuple[float, float]


@dataclass(frozen=True)
class StageScore:
    score: Estimate
    episodes: int
    failures: int


def best_so_far(state: RunState) -> list[Point]:
    """Each new best training score, with the Episodes spent by then."""
    sign = state.sign
    points: list[Point] = []
    for submission in state.submissions.values():
        if not points or sign * submission.evaluation.score > sign * points[-1][1]:
            spent = state.config.episode_budget - submission.episodes_remaining
            points.append((spent, submission.evaluation.score))
    return points


def stage_scores(record: Record) -> dict[Stage, StageScore]:
    """Training pools all Submissions of the final Program. An Episode that was played twice counts once."""
    state = record.state
    if not (final := state.final_submission_id):
        return {}
    digest = state.submissions[final].program.digest
    own = [e for e in evaluations(state) if state.submissions[e.submission_id].program.digest == digest]
    found = {}
    for stage in dict.fromkeys(evaluation.stage for evaluation in own):
        played = [evaluation for evaluation in own if evaluation.stage == stage]
        scores: dict[int, float] = {}
        episodes: dict[int, EpisodeSummary] = {}
        for evaluation in played:
            scores.update(zip(evaluation.numbers, evaluation.scores(record), strict=False))
            episodes.update(zip(evaluation.numbers, evaluation.stored.episodes, strict=True))
        if len(scores) == len(episodes):
            score = mean(list(scores.values()))
        else:  # the score is no mean of Episodes, so they give it no interval
            score = Estimate(fmean([e.stored.score for e in played], [len(e.numbers) for e in played]))
        failures = sum(episode.failure is not None for episode in episodes.values())
        found[stage] = StageScore(score, len(episodes), failures)
    return found
