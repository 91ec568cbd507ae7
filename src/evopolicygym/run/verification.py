"""Check a record by doing its work again."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base.files import StrPath
from ..authoring.contract import Benchmark
from ..errors import BenchmarkError, ProgramError, RecordError, SessionError
from ..evaluation.playing import PlayedEvaluation
from ..evaluation.standalone import OnProgress, ignore_progress
from ..execution.backend import Execution
from ..program import Program
from ..record import events
from ..record.journal import read_events
from ..record.reader import Record
from ..record.selection import host_candidates, selected
from ..record.state import RunState
from ..record.summary import run_document
from . import identity, rules
from .recorder import encode_trajectories
from .stages import Stages


@dataclass(frozen=True)
class Verification:
    evaluations: int
    """How many were played again and found equal."""
    difference: str | None
    """The first thing that is not as the record says."""

    @property
    def passed(self) -> bool:
        return self.difference is None


class _Difference(Exception):
    pass


def verify(
    record: StrPath,
    benchmark: Benchmark,
    *,
    execution: Execution | None = None,
    progress: OnProgress = ignore_progress,
) -> Verification:
    """Recompute digests, budget, scores and selection. The record is only read.

    Its Programs run in the sandbox whatever the record says, unless `execution` says otherwise.
    """
    opened, count = Record(record), 0
    try:
        identity.require_same_spec(opened, benchmark)
        stages = Stages(benchmark, opened.state.config, execution or identity.sandbox_for(opened))
        identity.require_same_episodes(opened, stages)
        for count, _ in enumerate(_Auditor(opened, stages).evaluations(), 1):
            progress(count)
        _check_derived_files(opened)
    except (_Difference, BenchmarkError, ProgramError, RecordError) as difference:
        return Verification(count, identity.with_changes(opened, benchmark, str(difference)))
    return Verification(count, None)


class _Auditor:
    """Folds the journal again, and checks each event against the state before it."""

    def __init__(self, record: Record, stages: Stages) -> None:
        self._record, self._stages, self._state = record, stages, RunState(record.state.started)

    def evaluations(self) -> Iterator[None]:
        started = self._state.started
        _same("the initial Program's digest", started.initial_program.digest, self._record.program().digest)
        for skill in self._record.skills():
            _same(f"the digest of the skill {skill.name}", started.skills[skill.name].digest, skill.digest)
        for event in read_events(self._record.path):
            try:
                self._check(event)
            except SessionError as refusal:
                raise _Difference(
                    f"the Session's rules refuse {getattr(event, 'submission_id', 'finish')}: {refusal}"
                ) from refusal
            self._state.apply(event)
            if hasattr(event, "evaluation"):
                yield

    def _check(self, event: events.AnyEvent) -> None:
        state, stages = self._state, self._stages
        match event:
            case events.SubmissionPublished():
                self._check_submission(event)
            case events.CandidatesNamed(ids, True):
                _same("the Host's candidates", ids, host_candidates(state))
            case events.CandidatesNamed(ids):
                rules.check_finish(state, ids)
            case events.CandidateValidated(name, stored):
                self._compare(f"Validation of {name}", stored, stages.validate(self._program(name)))
            case events.CandidateSelected(name):
                if not state.candidates or (
                    state.config.validation and {*state.validated} != {*state.candidates.submission_ids}
                ):
                    raise _Difference(f"{name} was selected before all candidates were validated")
                _same("the selected Submission", name, selected(state))
            case events.ProgramAssessed(name, stored):
                _same("the assessed Submission", name, state.final_submission_id)
                self._compare("Assessment", stored, stages.assess(self._program(name)))

    def _program(self, name: str) -> Program:
        rules.known_submission(self._state, name)
        return self._record.program(name)

    def _check_submission(self, event: events.SubmissionPublished) -> None:
        state, name, indices = self._state, event.submission_id, event.episode_indices
        _same("the next Submission's id", name, None if state.candidates else state.next_submission_id)
        rules.parse_episodes(",".join(map(str, indices)), state.config.pool_size)
        rules.check_submission(state, len(indices))
        _same(f"{name}: the budget left", event.episodes_remaining, state.episodes_remaining - len(indices))
        program = self._record.program(name)
        _same(f"{name}: the Program's digest", event.program.digest, program.digest)
        for artifact in self._record.retained(event):
            self._record.store_of(name, artifact).get(artifact.sha256)
        self._compare(name, event.evaluation, self._stages.train(program, indices))

    def _compare(self, name: str, stored: events.StoredEvaluation, outcome: PlayedEvaluation) -> None:
        again = outcome.result
        _same(f"{name}: the number of Episodes", len(stored.episodes), len(again.episodes))
        for position, (recorded, played) in enumerate(zip(stored.episodes, again.episodes, strict=True)):
            for field in ("failure", "steps", "reward"):
                _same(
                    f"{name}, Episode {position}: {field}", getattr(recorded, field), getattr(played, field)
                )
        _same(f"{name}: the score", stored.score, again.feedback.score)
        _same(f"{name}: the Feedback's content", self._record.content(stored), again.feedback.content)
        self._record.objects.get(stored.trajectories)
        replayed = hashlib.sha256()
        for piece in encode_trajectories(outcome.records):
            replayed.update(piece)
        _same(f"{name}: the digest of its Actions", stored.trajectories, f"sha256:{replayed.hexdigest()}")


def _check_derived_files(record: Record) -> None:
    if not record.state.ended:
        return  # they are written at the end
    try:
        written = json.loads((record.path / "run.json").read_bytes())
    except (OSError, ValueError) as error:
        raise _Difference(f"run.json cannot be read ({error}); resume writes it again") from error
    _same_tree("run.json", written, run_document(record.state))
    if final := record.state.final_submission_id:
        _same(
            "the digest of final/",
            Program.from_directory(record.path / "final").digest,
            record.program(final).digest,
        )


def _same_tree(where: str, recorded: Any, computed: Any) -> None:
    if isinstance(recorded, dict) and isinstance(computed, dict):
        for key in recorded:  # an earlier version wrote fewer
            _same_tree(f"{where}.{key}", recorded[key], computed.get(key))
    elif isinstance(recorded, list) and isinstance(computed, list) and len(recorded) == len(computed):
        for position, pair in enumerate(zip(recorded, computed, strict=True)):
            _same_tree(f"{where}[{position}]", *pair)
    else:
        _same(where, recorded, computed)


def _same(what: str, recorded: object, computed: object) -> None:
    if recorded != computed:
        raise _Difference(f"{what} is recorded as {recorded!r:.200}, but comes out as {computed!r:.200}")
