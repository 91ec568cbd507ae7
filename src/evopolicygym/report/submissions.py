"""A Run's Submissions and failures, as its page lists them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..analysis.edits import Verdict, edits
from ..analysis.kinds import Kind
from ..analysis.markup import Table
from ..analysis.wording import number, signed, words
from ..record import Record
from ..record.episodes import evaluations
from ..record.events import Stage, SubmissionPublished
from .choice import submission_number
from .excerpts import LONGEST_ENTRY, clipped, diff_parts

_MOST_FAILURES = 200
EDIT_NOTE = (
    "An edit helped or hurt by its mean difference from the Program that it came from, "
    "on the training Episodes that both played."
)


@dataclass
class Failure:
    """Failed Episodes of one stage that share a code and a detail."""

    id: str
    stage: Stage
    code: str
    detail: str
    counts: Counter[int] = field(default_factory=Counter)
    """By the Submission's number."""


@dataclass
class Submission:
    number: int
    event: SubmissionPublished
    role: str
    kind: Kind
    came_from: int | None
    verdict: Verdict
    effect: float | None
    shared_episodes: int
    failure_id: str
    """Of its first failure in training."""
    diff: list[tuple[str, str]] = field(default_factory=list)
    """Empty when out of room."""

    @property
    def origin(self) -> str:
        return f"Submission {self.came_from}" if self.came_from else "the initial Program"

    @property
    def edit(self) -> str:
        return f"same as {self.origin}" if self.kind == "unchanged" else words(self.kind)


def failures(record: Record, room: int) -> tuple[list[Failure], int]:
    """With training last; and how many more kinds of failure there are, beyond the room."""
    found: dict[tuple[Stage, str, str], Failure] = {}
    for evaluation in sorted(evaluations(record.state), key=lambda e: e.stage == "submission"):
        for episode in evaluation.stored.episodes:
            if episode.failure:
                key = evaluation.stage, episode.failure, clipped(episode.detail or "", LONGEST_ENTRY // 3)
                failure = found.setdefault(key, Failure(f"failure-{len(found) + 1}", *key))
                failure.counts[submission_number(evaluation.submission_id)] += 1
    shown: list[Failure] = []
    for failure in list(found.values())[:_MOST_FAILURES]:
        if room > 0:
            shown.append(failure)
        room -= len(failure.detail)
    return shown, len(found) - len(shown)


def submissions(record: Record, failed: Sequence[Failure], room: int) -> list[Submission]:
    """Where room is short, edits that changed only numbers get no more than a third of it."""
    state, found, minor_room = record.state, [], room // 3
    roles = dict.fromkeys(state.candidates.submission_ids if state.candidates else (), "candidate")
    failure_ids = {n: f.id for f in reversed(failed) if f.stage == "submission" for n in f.counts}
    for edit in edits(record):
        name = edit.submission_id
        shown = Submission(
            number=submission_number(name),
            event=state.submissions[name],
            role="final" if name == state.final_submission_id else roles.get(name, ""),
            kind=edit.kind,
            came_from=submission_number(edit.came_from) if edit.came_from else None,
            verdict=edit.verdict,
            effect=edit.effect,
            shared_episodes=edit.shared_episodes,
            failure_id=failure_ids.get(submission_number(name), "failures"),
        )
        found.append(shown)
        is_minor = shown.kind != "structural"
        if shown.role or (min(room, minor_room) if is_minor else room) > 0:
            shown.diff = list(diff_parts(edit.changes, room))
            size = sum(len(text) for _, text in shown.diff)
            room -= size
            if is_minor:
                minor_room -= size
    return found


def submissions_table(shown: Sequence[Submission]) -> Table:
    rows = [["Submission", "Edit", "Episodes", "Score", "Change"]]
    for submission in shown:
        evaluation = submission.event.evaluation
        figures = str(len(evaluation.episodes)), number(evaluation.score), signed(submission.effect, 3)
        rows.append([str(submission.number), submission.edit, *figures])
    return Table("Submissions. Change: on Episodes shared with its origin. Positive is better.", rows)


def edits_table(counts: Mapping[str, Counter[Verdict]]) -> Table:
    """`counts` is by the label of a row."""
    rows = [["Edits", "Count", "Helped", "Hurt", "No change", "No shared Episode"]]
    for label, count in counts.items():
        compared = count.total() - count["unknown"]
        helped = f"{count['helped']} ({count['helped'] / compared:.0%})" if compared else number(None)
        others = count["hurt"], count["level"], count["unknown"]
        rows.append([label, str(count.total()), helped, *map(str, others)])
    return Table(f"How often each kind of edit helped. {EDIT_NOTE}", rows)
