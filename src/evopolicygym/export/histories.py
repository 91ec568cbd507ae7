"""One JSON line for each Run: the task, every edit with its Feedback, and the transcript."""

import base64
import json
from pathlib import Path
from typing import Any

import msgspec

from .._base.json_values import to_json
from ..agents.transcript import read_transcript
from ..analysis.edits import Change, Edit, edits, text_of
from ..analysis.privacy import Scrubber
from ..record import Record
from .source import Source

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
                "submissions": [_submission(record, edit, scrub) for edit in edits(record)],
                "candidate_submission_ids": state.candidates.submission_ids if state.candidates else (),
                "final_submission_id": state.final_submission_id,
                "held_out_score": row.score,
                "starts": [_start(start, scrub) for start in starts],
            }
            file.write(msgspec.json.encode(history) + b"\n")
            count += 1
    return {"histories.jsonl": count}


def _submission(record: Record, edit: Edit, scrub: Scrubber) -> dict[str, Any]:
    submission = record.state.submissions[edit.submission_id]
    evaluation = submission.evaluation
    told = record.state.config.policy_details  # a history holds no more than the Agent was told
    return {
        "submission_id": edit.submission_id,
        "program_digest": submission.program.digest,
        "edit": edit.kind,
        "files": [_file(change.path, change.after, scrub) for change in edit.changes],
        "diff": scrub("".join(map(_patch, edit.changes))),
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
