"""The Runs to export, and what of them may be written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..analysis.privacy import Scrubber
from ..analysis.run_row import RunRow
from ..analysis.scores import held_out_curve
from ..record import Record
from ..record.episodes import RecordedEvaluation, evaluations


@dataclass(frozen=True)
class Source:
    rows: Sequence[RunRow]
    scrub: Scrubber
    held_out: bool
    with_seeds: bool

    @cached_property
    def runs(self) -> list[tuple[dict[str, Any], RunRow, Record | None]]:
        """Each Run after the keys that join the outputs. They are read once, so that outputs agree."""
        return [
            (
                {"run": number, "agent": row.agent, "benchmark": row.benchmark, "repeat": row.repeat},
                row,
                Record(row.path) if row.path else None,
            )
            for number, row in enumerate(self.rows, 1)
        ]

    def recorded(self) -> Iterator[tuple[dict[str, Any], RunRow, Record]]:
        return ((keys, row, record) for keys, row, record in self.runs if record)

    def evaluations(self, record: Record) -> Iterator[RecordedEvaluation]:
        return (found for found in evaluations(record.state) if self.held_out or not is_held_out(found))


def is_held_out(evaluation: RecordedEvaluation) -> bool:
    """Validation's Episodes too: the Agent never saw them."""
    return evaluation.stage != "submission"


def curve_points(record: Record) -> list[dict[str, Any]]:
    """The held-out curve, as `run.json` has it."""
    picks = held_out_curve(record.state)
    return [{"episodes_spent": p.spent, "submission_id": p.submission_id, "score": p.score} for p in picks]
