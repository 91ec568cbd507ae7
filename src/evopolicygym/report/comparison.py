"""Films of a Run's first and final Program on one and the same Episode."""

import dataclasses
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..authoring.contract import Benchmark
from ..evaluation.episode import Limits, Planned
from ..evaluation.local import EvaluationSetup
from ..record import Record
from ..record.episodes import RecordedEpisode, evaluations
from ..run.identity import require_same_spec, sandbox_for
from .choice import find_episode, submission_number
from .video import film, fitting_speed, play_once

_LARGEST_SIDE = 480


@dataclass(frozen=True)
class Side:
    title: str
    episode: RecordedEpisode
    video: bytes
    poster: bytes


@dataclass(frozen=True)
class Comparison:
    sides: list[Side]
    speed: int
    played_afresh: bool


def compare(record: Record, benchmark: Benchmark) -> Comparison:
    """The first Submission's Program, or the initial one where that is also the final Program."""
    require_same_spec(record, benchmark)
    state = record.state
    digests = {name: submission.program.digest for name, submission in state.submissions.items()}
    final = state.final_submission_id or list(digests)[-1]
    first = next(iter(digests))
    first_id = None if digests[first] == digests[final] else first
    titles = [
        f"First: Submission {submission_number(first)}" if first_id else "The initial Program",
        f"{'Final' if state.final_submission_id else 'Latest'}: Submission {submission_number(final)}",
    ]
    shared = _shared_episode(record, digests[first_id] if first_id else None, digests[final])
    if not (pair := shared):
        episode = find_episode(record)
        pair = [_play(record, benchmark, first_id, episode), episode]
    speed = fitting_speed(benchmark, max(episode.summary.steps for episode in pair))
    sides = [_side(title, episode, benchmark, speed) for title, episode in zip(titles, pair, strict=True)]
    return Comparison(sides, speed, not shared)


def _shared_episode(record: Record, first: str | None, final: str) -> list[RecordedEpisode] | None:
    """An Episode that the record has of both Programs: of Validation if it can be, then the lowest number."""
    first = first or record.state.started.initial_program.digest
    before, after = (
        {
            (evaluation.stage != "validation", evaluation.stage, number): evaluation
            for evaluation in evaluations(record.state)
            if record.state.submissions[evaluation.submission_id].program.digest == digest
            for number in evaluation.numbers
        }
        for digest in (first, final)
    )
    key = min(before.keys() & after.keys(), default=None)
    return [played[key].episode(record, key[2]) for played in (before, after)] if key else None


def _play(
    record: Record, benchmark: Benchmark, submission_id: str | None, like: RecordedEpisode
) -> RecordedEpisode:
    """Always in the sandbox, whatever the record says of its own: it may come from anyone."""
    config, trajectory = record.state.config, like.trajectory
    setup = EvaluationSetup(record.program(submission_id), benchmark, Limits.of(config))
    planned = Planned(trajectory.episode, trajectory.policy_seed)
    summary, played = play_once(setup, planned, sandbox_for(record))
    return dataclasses.replace(like, summary=summary, trajectory=played)


def _side(title: str, episode: RecordedEpisode, benchmark: Benchmark, speed: int) -> Side:
    with tempfile.TemporaryDirectory() as folder:
        path, poster = Path(folder, "film.mp4"), io.BytesIO()
        made = film(benchmark, episode.trajectory, path, speed, _LARGEST_SIDE)
        made.last_frame.save(poster, "JPEG", quality=85)
        return Side(title, episode, path.read_bytes(), poster.getvalue())
