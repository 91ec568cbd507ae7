"""The Evaluations and Episodes that a record holds."""

import math
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import msgspec

from ..results import EpisodeSummary
from .events import Stage, StoredEvaluation
from .reader import Record, Trajectory
from .state import RunState


@dataclass(frozen=True)
class RecordedEpisode:
    """`number` is the pool index of a training Episode, and the position of any other."""

    stage: Stage
    submission_id: str
    number: int
    summary: EpisodeSummary
    trajectory: Trajectory


@dataclass(frozen=True)
class RecordedEvaluation:
    stage: Stage
    submission_id: str
    numbers: Sequence[int]
    stored: StoredEvaluation

    def episodes(self, record: Record) -> Iterator[RecordedEpisode]:
        for parts in zip(self.numbers, self.stored.episodes, record.trajectories(self.stored), strict=True):
            yield RecordedEpisode(self.stage, self.submission_id, *parts)

    def episode(self, record: Record, number: int) -> RecordedEpisode:
        return next(islice(self.episodes(record), self.numbers.index(number), None))

    def scores(self, record: Record) -> tuple[float, ...]:
        return episode_scores(record, self.stored)


def episode_scores(record: Record, stored: StoredEvaluation) -> tuple[float, ...]:
    return mean_parts(record.content(stored), stored)


def mean_parts(content: object, stored: StoredEvaluation) -> tuple[float, ...]:
    """The Feedback's `scores` or else the returns, whichever has the score as its mean. Neither need."""
    published = content.get("scores") if isinstance(content, dict) else None
    for values in (published, [episode.reward for episode in stored.episodes]):
        with suppress(msgspec.ValidationError):
            scores = msgspec.convert(values, tuple[float, ...])
            if len(scores) == len(stored.episodes) and math.isclose(statistics.fmean(scores), stored.score):
                return scores
    return ()


def evaluations(state: RunState) -> Iterator[RecordedEvaluation]:
    """All of a Run's Evaluations, in the order in which they were played."""
    for name, submission in state.submissions.items():
        yield RecordedEvaluation("submission", name, submission.episode_indices, submission.evaluation)
    for name, stored in state.validated.items():
        yield RecordedEvaluation("validation", name, range(len(stored.episodes)), stored)
    if (final := state.final_submission_id) and (held_out := state.assessment):
        yield RecordedEvaluation("assessment", final, range(len(held_out.episodes)), held_out)
