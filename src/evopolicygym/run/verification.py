"""Check a record by doing its work again."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec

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
from . import identity, rules
from .differences import Difference, check_derived_files, same, same_tree
from .measures import Measures
from .recorder import encode_trajectories
from .stages import Stages


@dataclass(frozen=True)
class Verification:
    evaluations: int
    """How many were played again and found equal."""
    difference: str | None
    """The first thing that is not as the record says."""
    complete: bool = True
    """Whether the journal goes to the Run's end. If not, it was checked only as far as it goes."""
    changes: tuple[str, ...] = ()
    """How Python, the packages and the processor differ from the Run's."""

    @property
    def passed(self) -> bool:
        return self.difference is None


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
    opened, count, found = Record(record), 0, None
    try:
        identity.require_same_spec(opened, benchmark)
        stages = Stages(
            identity.as_recorded(opened, benchmark),
            opened.state.config,
            execution or identity.sandbox_for(opened),
        )
        identity.require_same_episodes(opened, stages)
        for count, _ in enumerate(_Auditor(opened, stages).evaluations(), 1):
            progress(count)
        check_derived_files(opened)
    except (Difference, BenchmarkError, ProgramError, RecordError) as difference:
        found = identity.with_changes(opened, benchmark, str(difference))
    return Verification(count, found, opened.state.complete, tuple(identity.changes_since(opened, benchmark)))


class _Auditor:
    """Folds the journal again, and checks each event against the state before it."""

    def __init__(self, record: Record, stages: Stages) -> None:
        self._record, self._stages, self._state = record, stages, RunState(record.state.started)

    def evaluations(self) -> Iterator[None]:
        started = self._state.started
        same("the initial Program's digest", started.initial_program.digest, self._record.program().digest)
        for skill in self._record.skills():
            same(f"the digest of the skill {skill.name}", started.skills[skill.name].digest, skill.digest)
        for event in read_events(self._record.path):
            try:
                self._check(event)
            except SessionError as refusal:
                raise Difference(
                    f"the Session's rules refuse {getattr(event, 'submission_id', 'finish')}: {refusal}"
                ) from refusal
            self._state.apply(event)
            if getattr(event, "evaluation", None):
                yield

    def _check(self, event: events.AnyEvent) -> None:
        state, stages = self._state, self._stages
        match event:
            case events.SubmissionPublished():
                self._check_submission(event)
            case events.CandidatesNamed(ids, True):
                same("the Host's candidates", ids, host_candidates(state))
            case events.CandidatesNamed(ids):
                rules.check_finish(state, ids)
            case events.CandidateValidated(name, stored):
                self._compare(f"Validation of {name}", stored, stages.validate(self._program(name)))
            case events.CandidateSelected(name):
                if not state.candidates or (
                    state.config.validation
                    and {*state.validated, *state.dropped} != {*state.candidates.submission_ids}
                ):
                    raise Difference(f"{name} was selected before all candidates were validated")
                same("the selected Submission", name, selected(state))
            case events.ProgramAssessed(name, stored):
                same("the assessed Submission", name, state.final_submission_id)
                self._compare("Assessment", stored, stages.assess(self._program(name)))
            case events.ReferenceAssessed(name, events.StoredEvaluation() as stored):
                program = self._measures.program(name) if name in self._measures.wanted() else None
                if not program:
                    raise Difference(f"the Run has no reference {name!r:.60}")
                self._compare(f"Assessment of {name}", stored, stages.assess(program))
            case events.RunMeasured(figures):
                same("the Benchmark's target", state.started.target, identity.target(stages.benchmark))
                computed = self._measures.figures()
                same_tree("figures", *map(msgspec.to_builtins, (figures, computed)), tolerance=1e-9)
            case events.RunEnded(reason, resumable=False):
                self._check_end(reason)

    @cached_property
    def _measures(self) -> Measures:
        if not self._state.config.assessment:
            raise Difference("the Run has figures of an Assessment that it did not plan")
        return Measures(self._record, self._state, self._stages)

    def _check_end(self, reason: str) -> None:
        state = self._state
        selected_and_assessed = state.final_submission_id and (
            state.assessment or not state.config.assessment
        )
        if state.submissions and not selected_and_assessed:
            raise Difference("the Run is recorded as complete, but its selection or Assessment is missing")
        finished = bool(state.candidates and not state.candidates.host_picked)
        same("whether the Agent called finish", reason == "finished", finished)

    def _program(self, name: str) -> Program:
        rules.known_submission(self._state, name)
        return self._record.program(name)

    def _check_submission(self, event: events.SubmissionPublished) -> None:
        state, name, indices = self._state, event.submission_id, event.episode_indices
        same("the next Submission's id", name, None if state.candidates else state.next_submission_id)
        rules.parse_episodes(",".join(map(str, indices)), state.config.pool_size)
        rules.check_submission(state, len(indices))
        same(f"{name}: the budget left", event.episodes_remaining, state.episodes_remaining - len(indices))
        program = self._record.program(name)
        same(f"{name}: the Program's digest", event.program.digest, program.digest)
        for artifact in self._record.retained(event):
            self._record.store_of(name, artifact).get(artifact.sha256)
        self._compare(name, event.evaluation, self._stages.train(program, indices))

    def _compare(self, name: str, stored: events.StoredEvaluation, outcome: PlayedEvaluation) -> None:
        again = outcome.result
        same(f"{name}: the number of Episodes", len(stored.episodes), len(again.episodes))
        for position, (recorded, played) in enumerate(zip(stored.episodes, again.episodes, strict=True)):
            for field in ("failure", "steps", "reward"):
                same(f"{name}, Episode {position}: {field}", getattr(recorded, field), getattr(played, field))
        same(f"{name}: the score", stored.score, again.feedback.score)
        same(f"{name}: the Feedback's content", self._record.content(stored), again.feedback.content)
        self._record.objects.get(stored.trajectories)
        replayed = hashlib.sha256()
        for piece in encode_trajectories(outcome.records):
            replayed.update(piece)
        same(f"{name}: the digest of its Actions", stored.trajectories, f"sha256:{replayed.hexdigest()}")
