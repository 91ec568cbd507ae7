"""Choose one of a Run's recorded Episodes the way that people name them."""

import math
from collections.abc import Sequence
from itertools import groupby

from ..errors import ConfigError
from ..record import Record
from ..record.episodes import RecordedEpisode, RecordedEvaluation, evaluations
from ..record.events import Stage


def find_episode(
    record: Record,
    *,
    stage: Stage | None = None,
    submission: str | int | None = None,
    episode: str | int = "first",
) -> RecordedEpisode:
    """By default the first held-out Episode, or as near to that as the Run has come.

    `submission` is an id or its number; alone, it means that Submission's training Episodes.
    `episode` is "first", "best", "worst", a pool index in training, and elsewhere a position from 0.
    """
    evaluation = _evaluation(record, stage, submission)
    sign = record.state.sign
    merits = {
        number: -math.inf if summary.reward is None else sign * summary.reward
        for number, summary in zip(evaluation.numbers, evaluation.stored.episodes, strict=True)
    }
    choices = {str(number): number for number in merits} | {
        "first": evaluation.numbers[0],
        "best": max(merits, key=merits.__getitem__),
        "worst": min(merits, key=merits.__getitem__),
    }
    if (number := choices.get(str(episode).strip().lower())) is None:
        raise ConfigError(
            f"the {evaluation.stage} of {evaluation.submission_id} has no Episode {episode!r}; "
            f"choose first, best, worst or one of {ranges(evaluation.numbers):.200}"
        )
    return evaluation.episode(record, number)


def _evaluation(record: Record, stage: Stage | None, submission: str | int | None) -> RecordedEvaluation:
    if not (found := list(evaluations(record.state))):
        raise ConfigError("this Run has no Submission, so no Episode was recorded")
    if stage := stage or (None if submission is None else "submission"):
        found = [evaluation for evaluation in found if evaluation.stage == stage]
        if not found:
            raise ConfigError(f"this Run has no {stage}; leave out --stage to see its latest Episodes")
    if submission is None:
        final = [e for e in found if e.submission_id == record.state.final_submission_id]
        return (final or found)[-1]
    name = "submission-" + str(submission).strip().removeprefix("submission-").zfill(6)
    if named := next((evaluation for evaluation in found if evaluation.submission_id == name), None):
        return named
    known = ranges([submission_number(evaluation.submission_id) for evaluation in found])
    raise ConfigError(f"the stage {stage!r} has no Submission {submission!r}, only {known}")


def submission_number(submission_id: str) -> int:
    return int(submission_id.removeprefix("submission-"))


def ranges(numbers: Sequence[int]) -> str:
    """Such as "0 to 7, 12"."""
    rows = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in row] for _, row in rows)
    return ", ".join(f"{span[0]} to {span[-1]}" if span[1:] else str(span[0]) for span in spans)
