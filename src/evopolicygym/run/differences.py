"""Comparing what a record says with what comes out when its work is done again."""

import math
from typing import Any

import msgspec

from ..program import Program
from ..record import Record
from ..record.summary import run_document

_RESULTS = (
    "terminal_reason",
    "final_submission_id",
    "candidate_submission_ids",
    "submissions",
    "validation",
    "assessment",
    "reward",
    "curve",
)


class Difference(Exception):
    """The first thing that is not as the record says."""


def check_derived_files(record: Record) -> None:
    """`run.json` and `final/` must claim nothing that the journal does not bear out."""
    state, computed = record.state, run_document(record.state)
    if state.ended or (record.path / "run.json").exists():
        try:
            written = msgspec.json.decode((record.path / "run.json").read_bytes(), type=dict)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise Difference(f"run.json cannot be read ({error}); resume writes it again") from error
        if state.ended:
            same_tree("run.json", dict.fromkeys(_RESULTS) | written, computed)
        else:
            same_tree("run.json", _claims(written), computed, partly=True)
    if (final := state.final_submission_id) and (state.ended or (record.path / "final").exists()):
        written_digest = Program.from_directory(record.path / "final").digest
        same("the digest of final/", written_digest, record.program(final).digest)
    elif (record.path / "final").exists():
        raise Difference("there is a final/, but the journal selects no Program")


def _claims(written: dict[str, Any]) -> dict[str, Any]:
    """The results in the summary of a Run that has gone on since."""
    return {key: written[key] for key in _RESULTS if key in written}


def same_tree(
    where: str, recorded: Any, computed: Any, *, tolerance: float = 0, partly: bool = False
) -> None:
    """An earlier version wrote fewer keys. With `partly`, lists may have grown and unknowns been filled."""
    if isinstance(recorded, dict) and isinstance(computed, dict):
        parts = [(f"{where}.{key}", value, computed.get(key)) for key, value in recorded.items()]
    elif isinstance(recorded, list | tuple) and isinstance(computed, list | tuple):
        if not partly or len(recorded) > len(computed):
            same(f"the length of {where}", len(recorded), len(computed))
        parts = [(f"{where}[{place}]", value, computed[place]) for place, value in enumerate(recorded)]
    elif isinstance(recorded, float) and isinstance(computed, float) and tolerance:
        parts = [] if math.isclose(recorded, computed, rel_tol=tolerance) else [(where, recorded, computed)]
        tolerance = 0
    else:
        parts = []
        if not partly or recorded is not None:
            same(where, recorded, computed)
    for part in parts:
        same_tree(*part, tolerance=tolerance, partly=partly)


def same(what: str, recorded: object, computed: object) -> None:
    if recorded != computed:
        raise Difference(f"{what} is recorded as {recorded!r:.200}, but comes out as {computed!r:.200}")
