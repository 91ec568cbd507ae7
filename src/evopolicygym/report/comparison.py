"""Films of a Run's first and final Program on the Episode that changed most. No Policy is run."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..analysis.scores import evaluations_of, held_out
from ..authoring.contract import Benchmark
from ..record import Record
from ..record.episodes import RecordedEpisode, RecordedEvaluation
from ..record.events import Stage
from ..run.identity import require_same_spec
from .choice import find_episode, submission_number
from .video import film, fitting_speed

_LARGEST_SIDE = 480
_BEST_EVIDENCE_FIRST: tuple[Stage, ...] = ("assessment", "validation", "submission")

type _Played = dict[int, tuple[float, RecordedEvaluation]]  # by Episode: its score, and where it is stored


@dataclass(frozen=True)
class Side:
    title: str
    episode: RecordedEpisode
    video: bytes
    poster: bytes


@dataclass(frozen=True)
class Comparison:
    sides: list[Side]
    """The final Program alone, if it is also the first or the record has no Episode of both."""
    speed: int
    shared_episodes: int


def compare(record: Record, benchmark: Benchmark) -> Comparison:
    require_same_spec(record, benchmark)
    state = record.state
    first, final = next(iter(state.submissions)), state.final_submission_id or list(state.submissions)[-1]
    titles = [
        f"First: Submission {submission_number(first)}",
        f"{'Final' if state.final_submission_id else 'Latest'}: Submission {submission_number(final)}",
    ]
    episodes, shared = _changed_most(record, first, final)
    if not episodes:
        episodes, titles = [find_episode(record)], titles[1:]
    speed = fitting_speed(benchmark, max(episode.summary.steps for episode in episodes))
    sides = [_side(title, episode, benchmark, speed) for title, episode in zip(titles, episodes, strict=True)]
    return Comparison(sides, speed, shared)


def _changed_most(record: Record, first: str, final: str) -> tuple[list[RecordedEpisode], int]:
    """As each of the two played it, and out of how many shared Episodes."""
    if record.state.submissions[first].program.digest == record.state.submissions[final].program.digest:
        return [], 0
    for stage in _BEST_EVIDENCE_FIRST:
        before, after = _played(record, first, stage), _played(record, final, stage)
        if changes := {n: abs(after[n][0] - before[n][0]) for n in sorted(before.keys() & after.keys())}:
            number = max(changes, key=changes.__getitem__)
            return [played[number][1].episode(record, number) for played in (before, after)], len(changes)
    return [], 0


def _played(record: Record, submission_id: str, stage: Stage) -> _Played:
    found = [
        e for e in (*evaluations_of(record.state, submission_id), held_out(record.state, submission_id)) if e
    ]
    played: _Played = {}
    for evaluation in found:
        if evaluation.stage == stage:
            scores = evaluation.scores(record) or [e.reward or 0.0 for e in evaluation.stored.episodes]
            played |= {n: (score, evaluation) for n, score in zip(evaluation.numbers, scores, strict=True)}
    return played


def _side(title: str, episode: RecordedEpisode, benchmark: Benchmark, speed: int) -> Side:
    with tempfile.TemporaryDirectory() as folder:
        path, poster = Path(folder, "film.mp4"), io.BytesIO()
        made = film(benchmark, episode.trajectory, path, speed, _LARGEST_SIDE)
        made.last_frame.save(poster, "JPEG", quality=85)
        return Side(title, episode, path.read_bytes(), poster.getvalue())
