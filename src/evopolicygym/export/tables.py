"""Runs, Submissions and Episodes as tables. What is unknown is an empty cell, never zero."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from .._base.json_values import to_json
from .._base.text import not_a_formula
from ..analysis.edits import edits
from ..analysis.scores import held_out, spent_by, stage_scores
from ..analysis.tables import estimate_columns
from .source import Source, curve_points, is_held_out

Rows = Iterator[dict[str, Any]]
_BATCH = 2**16

# The types are Arrow's. Seeds are text, as spreadsheets round integers of 64 bits.
_KEYS = "run:int64 agent benchmark repeat:int64"
_RUNS = """status reason score:double random_score:double direction policy_failures:int64 budget:int64
    episodes_spent:int64 submissions:int64 agent_seconds:double cost_usd:double input_tokens:int64
    output_tokens:int64 training_score:double validation_score:double final_submission_id program_digest
    benchmark_id environment_digest sandbox agent_terms first_score:double top_score:double gain:double
    gain_low:double gain_high:double reward:double blind:bool same_episode:bool draw:int64 task:int64
    setbacks:int64 weaknesses provenance"""
_SUBMISSIONS = """submission_id program_digest edit episodes:int64 episodes_spent:int64 score:double
    policy_failures:int64 candidate:bool final:bool came_from change:double shared_episodes:int64
    held_out_score:double"""
_CURVES = "episodes_spent:int64 submission_id score:double"
_EPISODES = """stage held_out:bool submission_id episode:int64 status reward:double score:double steps:int64
    failure"""


def _runs(source: Source) -> Rows:
    for keys, row, record in source.runs:
        found = vars(row) | keys | estimate_columns("gain", row.gain)
        if record:
            state, final = record.state, record.state.final_submission_id
            stages = {stage: own.score.value for stage, own in stage_scores(record).items()}
            found |= {
                "training_score": stages.get("submission"),
                "validation_score": stages.get("validation"),
                "final_submission_id": final,
                "program_digest": state.submissions[final].program.digest if final else None,
                "benchmark_id": source.scrub(state.started.benchmark.id),
                "environment_digest": state.started.benchmark.environment_digest,
                "sandbox": row.contest_terms["sandbox"],
                "seed": str(state.seed),
                "private_options": _json(state.started.private_options),
            }
        terms = {name: source.scrub(value) for name, value in row.agent_terms.items()}
        yield found | {
            "agent_terms": _json(terms),
            "weaknesses": "; ".join(row.weaknesses),
            "provenance": _json(row.provenance),
        }


def _json(mapping: Mapping[str, Any] | None) -> str | None:
    return json.dumps(mapping) if mapping else None


def _submissions(source: Source) -> Rows:
    for keys, _, record in source.recorded():
        state = record.state
        for edit in edits(record):
            submission = state.submissions[name := edit.submission_id]
            yield keys | {
                "submission_id": name,
                "program_digest": submission.program.digest,
                "edit": edit.kind,
                "episodes": len(submission.episode_indices),
                "episodes_spent": spent_by(state, name),
                "score": submission.evaluation.score,
                "policy_failures": submission.evaluation.policy_failures,
                "candidate": bool(state.candidates and name in state.candidates.submission_ids),
                "final": name == state.final_submission_id,
                "came_from": edit.came_from,
                "change": edit.effect,
                "shared_episodes": edit.shared_episodes,
                "held_out_score": played.stored.score if (played := held_out(state, name)) else None,
            }


def _curves(source: Source) -> Rows:
    for keys, _, record in source.recorded():
        yield from (keys | point for point in curve_points(record))


def _episodes(source: Source) -> Rows:
    for keys, _, record in source.recorded():
        for evaluation in source.evaluations(record):
            shared = keys | {
                "stage": evaluation.stage,
                "held_out": is_held_out(evaluation),
                "submission_id": evaluation.submission_id,
            }
            trajectories = record.trajectories(evaluation.stored) if source.with_seeds else ()
            for number, summary, score, trajectory in zip_longest(
                evaluation.numbers, evaluation.stored.episodes, evaluation.scores(record), trajectories
            ):
                found = shared | vars(summary) | {"episode": number, "score": score}
                if trajectory:
                    found["environment_seed"] = str(trajectory.episode.environment_seed)
                    found["policy_seed"] = str(trajectory.policy_seed)
                    found["scenario"] = json.dumps(to_json(trajectory.episode.scenario))
                yield found


_TABLES: dict[str, tuple[Callable[[Source], Rows], str, str]] = {
    "runs": (_runs, _RUNS, "seed private_options"),
    "submissions": (_submissions, _SUBMISSIONS, ""),
    "episodes": (_episodes, _EPISODES, "environment_seed policy_seed scenario"),
    "curves": (_curves, _CURVES, ""),
}


def _tables(source: Source) -> Iterator[tuple[str, dict[str, str], Iterator[list[Any]]]]:
    """Each table's name, its columns with their types, and its rows. Only a listed column gets out."""
    for name, (rows, public, secret) in _TABLES.items():
        listed = f"{_KEYS} {public} {secret}" if source.with_seeds else f"{_KEYS} {public}"
        fields = [field.partition(":") for field in listed.split()]
        columns = {column: kind or "string" for column, _, kind in fields}
        yield name, columns, (list(map(row.get, columns)) for row in rows(source))


def write_csv(source: Source, folder: Path) -> dict[str, int]:
    counts, as_text = {}, lru_cache(1024)(not_a_formula)
    for name, columns, rows in _tables(source):
        file = f"{name}.csv"
        counts[file] = 0
        with (folder / file).open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(columns)
            for row in rows:
                writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in row])
                counts[file] += 1
    return counts


def write_parquet(source: Source, folder: Path) -> dict[str, int]:
    import pyarrow
    from pyarrow import parquet

    counts = {}
    for name, columns, rows in _tables(source):
        file = f"{name}.parquet"
        counts[file] = 0
        with parquet.ParquetWriter(folder / file, schema := pyarrow.schema(columns.items())) as writer:
            while batch := list(islice(rows, _BATCH)):
                writer.write_table(pyarrow.table(list(zip(*batch, strict=True)), schema=schema))
                counts[file] += len(batch)
    return counts
