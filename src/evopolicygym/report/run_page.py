"""What the page of one Run shows. Its text is cut to fit `room` characters, and says where."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ..agents.transcript import Entry, read_transcript
from ..analysis.edits import Edit, Kind, edits, text_of
from ..analysis.scores import best_so_far, stage_scores
from ..record import Record
from ..record.episodes import evaluations
from ..record.events import SubmissionPublished
from .charts import Axis, Mark, Plot, budget_axis, interval_axis, number
from .choice import submission_number

_LONGEST_LINE, _LONGEST_ENTRY, _LONGEST_FILE = 600, 6_000, 60_000
_MOST_FAILURES = 40
_LINE_STYLES = {"+": "added", "-": "removed", " ": "same"}
_SHAPES = {"structural": "square", "numbers_only": "dot", "cosmetic": "ring", "unchanged": "ring"}


@dataclass
class Submission:
    number: int
    event: SubmissionPublished
    kind: Kind
    role: str
    diff: list[tuple[str, str]] = field(default_factory=list)  # styles and text; empty when out of room


def run_view(record: Record, room: int) -> dict[str, Any]:
    state, stages = record.state, stage_scores(record)
    submissions = _submissions(record, room * 2 // 5)
    failures = _failures(record)
    logs_room = room * 2 // 5 // max(len(state.attempts), 1)
    return {
        "state": state,
        "spec": state.started.benchmark,
        "stages": stages,
        "stage_axis": interval_axis(stage.score for stage in stages.values()),
        "submissions": submissions,
        "kinds": Counter(submission.kind for submission in submissions),
        "plot": submissions and _plot(record, submissions),
        "failures": failures[:_MOST_FAILURES],
        "more_failures": len(failures[_MOST_FAILURES:]),
        "files": list(_final_files(record, room // 5)),
        "starts": [_logs(record, start + 1, logs_room) for start in range(len(state.attempts))],
    }


def clipped(text: str, most: int) -> str:
    """The start and the end. The word at each cut goes too, as it may be a piece of a path."""
    if len(text) <= most:
        return text
    head, tail = text[: most * 3 // 4], text[len(text) - most // 4 :]
    head = head if "/" not in head[-200:] else "".join(head.rsplit(None, 1)[:-1])
    tail = tail if "/" not in tail[:200] else "".join(tail.split(None, 1)[1:])
    return f"{head} [... {len(text) - len(head) - len(tail):,} characters left out ...] {tail}"


def _submissions(record: Record, room: int) -> list[Submission]:
    """Where room is short, edits that changed only numbers get no more than a third of it."""
    state, found, minor_room = record.state, [], room // 3
    roles = dict.fromkeys(state.candidates.submission_ids if state.candidates else (), "candidate")
    for edit in edits(record):
        name = edit.submission_id
        role = "final" if name == state.final_submission_id else roles.get(name, "")
        found.append(shown := Submission(submission_number(name), state.submissions[name], edit.kind, role))
        is_minor = shown.kind != "structural"
        if role or (min(room, minor_room) if is_minor else room) > 0:
            shown.diff = list(_diff(edit, min(max(room, _LONGEST_ENTRY), _LONGEST_FILE)))
            size = sum(len(text) for _, text in shown.diff)
            room -= size
            if is_minor:
                minor_room -= size
    return found


def _diff(edit: Edit, room: int) -> Iterator[tuple[str, str]]:
    for change in edit.changes:
        fate = " (new)" if change.before is None else " (deleted)" if change.after is None else ""
        yield "file", change.path + fate
        lines = []
        for line in change.diff():
            lines.append(clipped(line.rstrip("\r\n"), _LONGEST_LINE))
            if (room := room - len(lines[-1]) - 1) < 0:
                break
        for style, group in groupby(lines, lambda line: _LINE_STYLES.get(line[0], "hunk")):
            yield style, "\n".join(group)
        if room < 0:
            yield "hunk", "[the rest of the diff is left out]"
            return


def _plot(record: Record, submissions: Sequence[Submission]) -> Plot:
    state, budget = record.state, record.state.config.episode_budget
    # One failure can score so low that all else would lie on a line.
    scored = [evaluation.stored for evaluation in evaluations(state) if evaluation.stage != "validation"]
    sound = [stored.score for stored in scored if not stored.policy_failures] or [s.score for s in scored]
    low, high = min(sound), max(sound)
    near = [stored.score for stored in scored if 2 * low - high <= stored.score <= 2 * high - low]
    plot = Plot(budget_axis(budget), Axis([*sound, *near], state.started.benchmark.primary_metric))
    if state.assessment:
        plot.add_steps("held-out", [(0, state.assessment.score), (budget, state.assessment.score)])
    if best := best_so_far(state):
        plot.add_steps("best", [*best, (state.episodes_spent, best[-1][1])])
    for shown in submissions:
        evaluation, spent = shown.event.evaluation, budget - shown.event.episodes_remaining
        look = ("cross", "failed") if evaluation.policy_failures else (_SHAPES[shown.kind], shown.kind)
        title = f"Submission {shown.number}: {number(evaluation.score)}"
        plot.marks.append(Mark(spent, evaluation.score, *look, title))
        if shown.role == "final":
            plot.marks.append(Mark(spent, evaluation.score, "halo", "final", f"{title}, the final Program"))
    return plot


def _failures(record: Record) -> list[tuple[tuple[str, str, str], Counter[int]]]:
    """For each stage, code and detail, how many Episodes of which Submissions failed. Training is last."""
    found: dict[tuple[str, str, str], Counter[int]] = defaultdict(Counter)
    for evaluation in sorted(evaluations(record.state), key=lambda e: e.stage == "submission"):
        number = submission_number(evaluation.submission_id)
        for episode in evaluation.stored.episodes:
            if episode.failure:
                detail = clipped(episode.detail or "", _LONGEST_ENTRY // 3)
                found[evaluation.stage, episode.failure, detail][number] += 1
    return list(found.items())


def _final_files(record: Record, room: int) -> Iterator[tuple[str, str]]:
    if not (final := record.state.final_submission_id):
        return
    files = record.state.submissions[final].program.files
    for path in sorted(files, key=lambda path: (path != "policy.py", not path.endswith(".py"))):
        text = text_of(record.objects.get(files[path])) if room > 0 else "[left out]"
        shown = "[a binary file]" if text is None else clipped(text, min(max(room, 200), _LONGEST_FILE))
        room -= len(shown)
        yield path, shown


def _logs(record: Record, start: int, room: int) -> dict[str, Any]:
    folder = record.agent_folder(start)
    task = folder / "task.md"
    return {
        "task": clipped(task.read_text("utf-8", "replace"), _LONGEST_FILE) if task.is_file() else "",
        "stdout": _fitted(list(read_transcript(folder / "stdout.log", 4 * room)), room),
        "stderr": _fitted(list(read_transcript(folder / "stderr.log", room // 4)), room // 4),
    }


def _fitted(entries: list[Entry], room: int) -> list[Entry]:
    """Long entries are cut, and then entries go from the middle."""
    limits = {"output": room // 3, "message": min(_LONGEST_FILE, room // 3)}
    middle = deque(e._replace(text=clipped(e.text, limits.get(e.kind, _LONGEST_ENTRY))) for e in entries)
    head: list[Entry] = []
    tail: list[Entry] = []
    while middle and room > 0:
        end, entry = (head, middle.popleft()) if len(head) == len(tail) else (tail, middle.pop())
        end.append(entry)
        room -= len(entry.text) + 200  # with its markup
    gap = [Entry("gap", "the middle of the log is left out")] if middle else []
    return [*head, *gap, *reversed(tail)]
