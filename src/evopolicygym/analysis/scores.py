"""The scores along a Run's path, and of its final Program at each stage."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from .._base.intervals import Estimate, mean
from ..record import Record
from ..record.episodes import RecordedEvaluation, evaluations
from ..record.events import Stage
from ..record.selection import ranked_programs
from ..record.state import RunState
from ..results import EpisodeSummary

_MOST_PICKS = 64  # each one ranks all Submissions before it


class Pick(NamedTuple):
    """The Program that the Host would have picked after `spent` Episodes."""

    spent: int
    score: float
    submission_id: str


@dataclass(frozen=True)
class StageScore:
    score: Estimate
    episodes: int
    failures: int
    values: tuple[float, ...] = ()
    """Of each Episode. Empty unless the score is their mean."""


def spent_by(state: RunState, submission_id: str) -> int:
    return state.config.episode_budget - state.submissions[submission_id].episodes_remaining


def held_out_curve(state: RunState) -> list[Pick]:
    """Empty unless the Run measured it."""
    points = state.figures.curve if state.figures else None
    return [Pick(point.episodes_spent, point.score, point.submission_id) for point in points or ()]


def training_curve(state: RunState) -> list[Pick]:
    """Each pick scores its mean over all its Episodes in the Run, so later ones correct a lucky start."""
    submissions = list(state.submissions.values())
    digests = {name: submission.program.digest for name, submission in state.submissions.items()}
    pooled = {digests[name]: score for name, score in ranked_programs(submissions, state.sign)}
    counts = {math.ceil(len(submissions) * part / _MOST_PICKS) for part in range(1, _MOST_PICKS + 1)}
    picks = []
    for count in sorted({1, *counts}) if submissions else ():
        name = ranked_programs(submissions[:count], state.sign)[0].submission_id
        picks.append(Pick(spent_by(state, submissions[count - 1].submission_id), pooled[digests[name]], name))
    return picks


def training_scores(record: Record) -> dict[str, dict[int, float]]:
    """By Program's digest and pool index. An Evaluation whose score is no mean of Episodes adds nothing."""
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for evaluation in evaluations(record.state):
        if evaluation.stage == "submission":
            digest = record.state.submissions[evaluation.submission_id].program.digest
            scores[digest].update(zip(evaluation.numbers, evaluation.scores(record), strict=False))
    return dict(scores)


def evaluations_of(state: RunState, submission_id: str) -> list[RecordedEvaluation]:
    """Of this Submission's Program, under whatever id it was played."""
    digest = state.submissions[submission_id].program.digest
    return [e for e in evaluations(state) if state.submissions[e.submission_id].program.digest == digest]


def stage_scores(record: Record) -> dict[Stage, StageScore]:
    """Training pools all Submissions of the final Program. An Episode that was played twice counts once."""
    if not (final := record.state.final_submission_id):
        return {}
    stages: dict[Stage, list[RecordedEvaluation]] = defaultdict(list)
    for evaluation in evaluations_of(record.state, final):
        stages[evaluation.stage].append(evaluation)
    return {stage: pooled_score(record, played) for stage, played in stages.items()}


def pooled_score(record: Record, played: list[RecordedEvaluation]) -> StageScore:
    scores: dict[int, float] = {}
    episodes: dict[int, EpisodeSummary] = {}
    for evaluation in played:
        scores.update(zip(evaluation.numbers, evaluation.scores(record), strict=False))
        episodes.update(zip(evaluation.numbers, evaluation.stored.episodes, strict=True))
    failures = sum(episode.failure is not None for episode in episodes.values())
    if len(scores) < len(episodes):  # the score is no mean of Episodes, so they give it no interval
        score = fmean([e.stored.score for e in played], [len(e.numbers) for e in played])
        return StageScore(Estimate(score), len(episodes), failures)
    values = tuple(scores.values())
    return StageScore(mean(values, record.state.started.score_range), len(episodes), failures, values)


def held_out(state: RunState, name: str) -> RecordedEvaluation | None:
    """A Submission's Program, "random" or "expert" on the held-out Episodes, if it played them."""
    played = dict(state.references)
    if state.final_submission_id and state.assessment:
        played[state.final_submission_id] = state.assessment
    for other, stored in played.items():
        if _player(state, other) == _player(state, name):
            return RecordedEvaluation("assessment", name, range(len(stored.episodes)), stored)
    return None


def _player(state: RunState, name: str) -> str:
    """Submissions of one Program play alike."""
    return state.submissions[name].program.digest if name in state.submissions else name


def setbacks(stages: Mapping[Stage, StageScore], sign: int) -> dict[Stage, list[float]]:
    """The final Program's other Episodes that the held-out ones give no hint of, the worst first.

    Such an Episode is worse than the worst held-out one by more than twice their whole spread, and by more
    than a tenth of their mean.
    """
    if "assessment" not in stages or len(stages["assessment"].values) < 2:
        return {}
    merits = [sign * x for x in stages["assessment"].values]
    limit = min(merits) - max(2 * (max(merits) - min(merits)), abs(fmean(merits)) / 10)
    found = {name: [x for x in stage.values if sign * x < limit] for name, stage in stages.items()}
    return {name: sorted(values, key=lambda x: sign * x) for name, values in found.items() if values}
