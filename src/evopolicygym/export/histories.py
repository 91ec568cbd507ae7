"""One JSON line for each Run: the task, every edit with its Feedback, and the transcript."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from .._base.json_values import to_json
from ..agents.transcript import read_transcript
from ..analysis.edits import Change, Edit, changes_between, edits, kind_of_all
from ..analysis.kinds import text_of
from ..analysis.privacy import Scrubber
from ..record import Record
from .source import Source, curve_points

SCHEMA = "evopolicygym/history/v1"


def write_histories(source: Source, folder: Path) -> dict[str, int]:
    count, scrub = 0, source.scrub
    with (folder / "histories.jsonl").open("wb") as file:
        for keys, row, record in source.recorded():
            state, initial = record.state, record.program()
            starts = [record.agent_folder(start + 1) for start in range(len(state.attempts))]
            history = {
                "schema": SCHEMA,
                **keys,
                "status": row.status,
                "direction": row.direction,
                "initial_program": [_file(path, initial.read_bytes(path), scrub) for path in initial.files],
                "submissions": list(_submissions(record, scrub)),
                "candidate_submission_ids": state.candidates.submission_ids if state.candidates else (),
                "final_submission_id": state.final_submission_id,
                "held_out_score": row.score,
                "first_score": row.first_score,
                "random_score": row.random_score,
                "top_score": row.top_score,
                "gain": row.gain,
                "reward": row.reward,
                "curve": curve_points(record),
                "blind": row.blind,
                "same_episode": row.same_episode,
                "weaknesses": row.weaknesses,
                "starts": [_start(start, scrub) for start in starts],
            }
            file.write(msgspec.json.encode(history) + b"\n")
            count += 1
    return {"histories.jsonl": count}


def _submissions(record: Record, scrub: Scrubber) -> Iterator[dict[str, Any]]:
    """Files and diffs lead from each Submission to the next, whichever Program the edit came from."""
    before = record.state.started.initial_program
    for edit in edits(record):
        after = record.state.submissions[edit.submission_id].program
        yield _submission(record, edit, changes_between(record, before, after), scrub)
        before = after


def _submission(record: Record, edit: Edit, changes: Sequence[Change], scrub: Scrubber) -> dict[str, Any]:
    submission = record.state.submissions[edit.submission_id]
    evaluation = submission.evaluation
    told = record.state.config.policy_details  # a history holds no more than the Agent was told
    return {
        "submission_id": edit.submission_id,
        "program_digest": submission.program.digest,
        "edit": kind_of_all(changes),
        "origin": {
            "submission_id": edit.came_from,
            "edit": edit.kind,
            "change": edit.effect,
            "shared_episodes": edit.shared_episodes,
        },
        "files": [_file(change.path, change.after, scrub) for change in changes],
        "diff": scrub("".join(map(_patch, changes))),
        "note": scrub(submission.note),
        "score": evaluation.score,
        "content": scrub(json.dumps(to_json(record.content(evaluation)))),
        "episodes": [
            vars(episode)
            | {
                "episode_index": index,
                "detail": scrub(episode.detail) if told and episode.detail else None,
                "output": scrub(episode.output) if told else "",
            }
            for index, episode in zip(submission.episode_indices, evaluation.episodes, strict=True)
        ],
        "episodes_remaining": submission.episodes_remaining,
    }


def _file(path: str, content: bytes | None, scrub: Scrubber) -> dict[str, Any]:
    if content is None:
        return {"path": path, "encoding": "deleted", "content": ""}
    if (text := text_of(content)) is None:
        return {"path": path, "encoding": "base64", "content": base64.b64encode(content).decode()}
    return {"path": path, "encoding": "text", "content": scrub(text)}


def _patch(change: Change) -> str:
    if not (lines := list(change.diff())) or not lines[0].startswith("@@"):
        return ""  # an empty or binary file: only `files` tells of it
    before = "/dev/null" if change.before is None else f"a/{change.path}"
    after = "/dev/null" if change.after is None else f"b/{change.path}"
    return f"--- {before}\t\n+++ {after}\t\n{''.join(lines)}"


def _start(folder: Path, scrub: Scrubber) -> dict[str, Any]:
    task = folder / "task.md"
    return {
        "task": scrub(task.read_text("utf-8", "replace")) if task.is_file() else "",
        "transcript": [
            {"kind": entry.kind, "tool": scrub(entry.tool), "text": scrub(entry.text)}
            for entry in read_transcript(folder / "stdout.log")
        ],
    }
