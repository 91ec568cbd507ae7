"""What the page of one Run shows. Its text is cut to fit `room` characters, and says where."""

from typing import Any

from .._base.intervals import mean
from ..analysis import RunRow
from ..analysis.caveats import doubts, provenance_differences
from ..analysis.edits import tally
from ..analysis.privacy import Scrubber
from ..analysis.scores import setbacks, stage_scores
from ..analysis.verdict import run_verdict
from ..analysis.wording import words
from ..record import Record
from . import excerpts, run_charts
from .submissions import edits_table, failures, submissions, submissions_table

_LEAST_ARCHIVE_ROOM = 100_000


def run_view(record: Record, row: RunRow, scrub: Scrubber, room: int) -> dict[str, Any]:
    state, stages = record.state, stage_scores(record)
    final = state.final_submission_id
    failed, more_failures = failures(record, room // 10)
    shown = submissions(record, failed, room * 3 // 10)
    kinds = tally((submission.kind, submission.verdict) for submission in shown)
    logs_room = room * 2 // 5 // max(len(state.attempts), 1)
    unseen = [x for name, stage in stages.items() if name != "submission" for x in stage.values]
    return {
        "row": row,
        "state": state,
        "spec": state.started.benchmark,
        "verdict": run_verdict(row),
        "doubts": doubts(row),
        "moved": provenance_differences([row]),
        "stages": stages,
        "stage_names": run_charts.STAGES,
        "setbacks": setbacks(stages, state.sign),
        "unseen": mean(unseen, row.score_range) if unseen and "validation" in stages else None,
        "plot": run_charts.budget_plot(state, row, shown) if shown else None,
        "feedback": run_charts.feedback_forest(record, row),
        "stage_forest": run_charts.stage_forest(row, stages) if stages else None,
        "submissions": shown,
        "submissions_table": submissions_table(shown),
        "kinds": kinds,
        "edits_table": edits_table({words(kind): count for kind, count in kinds.items()}),
        "failures": failed,
        "more_failures": more_failures,
        "files": list(excerpts.source_files(record, final, room // 5)) if final else [],
        "archive": excerpts.archive(record, final, scrub, max(room, _LEAST_ARCHIVE_ROOM)) if final else None,
        "starts": [excerpts.logs(record, start + 1, logs_room) for start in range(len(state.attempts))],
    }
