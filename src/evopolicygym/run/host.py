"""A Host's turn at a Run: it offers a Session to a driver, then validates and assesses."""

import hashlib
from collections.abc import Sequence
from contextlib import closing

import msgspec

from .._base.wire import encode
from ..errors import EvaluationCancelled, EvaluationError
from ..program import Program
from ..record import events
from ..record.reader import decode_trajectories
from ..record.selection import host_candidates, selected
from ..results import RunTerminalReason
from .endings import describe
from .identity import other_rewards
from .measures import Measures
from .recorder import Recorder, encode_trajectories
from .references import InMemory, Reference, SharedReferences
from .session import Session
from .stages import Stages
from .workspace import Workspace


class Host:
    def __init__(
        self, recorder: Recorder, stages: Stages, task: str, shared: SharedReferences | None
    ) -> None:
        self._shared = shared or InMemory(stages.benchmark)
        self.recorder, self.stages, self.task = recorder, stages, task
        self.record, self.state, self.execution = recorder.record, recorder.state, stages.execution

    def workspace(self) -> closing[Workspace]:
        return closing(Workspace(self.record))

    def session(self, workspace: Workspace, secrets: Sequence[bytes] = ()) -> Session:
        return Session(self.recorder, self.stages, workspace, self.task, secrets)

    def suspend(self) -> None:
        """The Agent has not had its full chance, so the Run waits for `resume`."""
        self.recorder.append(events.RunEnded(*self._ending(), resumable=True))

    def conclude(self, *, closing: bool = False) -> None:
        """What the journal already holds is not done again. `closing` passes over a candidate's fault."""
        failure: RunTerminalReason = "validation_failed"
        try:
            if self.state.submissions:
                self._select(closing)
            failure = "assessment_failed"
            self._assess()
            self._measure()
        except EvaluationError as error:
            self.recorder.append(events.RunEnded(failure, describe(error), resumable=True))
        else:
            self.recorder.append(events.RunEnded(*self._ending(), resumable=False))

    def _select(self, closing: bool) -> None:
        state = self.state
        if not state.candidates:
            self.recorder.append(events.CandidatesNamed(host_candidates(state), host_picked=True))
        assert state.candidates
        faults = {}
        for name in state.candidates.submission_ids:
            try:
                self._validate(name)
            except EvaluationError as error:
                faults[name] = error
                if not closing or len(faults) == len(state.candidates.submission_ids):
                    raise
        for name, fault in faults.items():
            self.recorder.append(events.CandidateDropped(name, describe(fault)))
        if not state.final_submission_id:
            self.recorder.append(events.CandidateSelected(selected(state)))

    def _validate(self, name: str) -> None:
        state, recorder = self.state, self.recorder
        if (config := state.config.validation) and name not in (*state.validated, *state.dropped):
            progress = recorder.progress("validation", name, config.episodes_per_candidate)
            played = self.stages.validate(self.record.program(name), progress)
            recorder.append(events.CandidateValidated(name, recorder.store_evaluation(played)))

    def _assess(self) -> None:
        state, recorder = self.state, self.recorder
        if (
            (final := state.final_submission_id)
            and (config := state.config.assessment)
            and not state.assessment
        ):
            progress = recorder.progress("assessment", final, config.episodes)
            played = self.stages.assess(self.record.program(final), progress)
            recorder.append(events.ProgramAssessed(final, recorder.store_evaluation(played)))

    def _measure(self) -> None:
        """A reference that breaks the simulator leaves its figure unknown, and costs the Run nothing."""
        config = self.state.config.assessment
        if not config or not (config.references or config.curve) or self.state.figures:
            return
        measures = Measures(self.record, self.state, self.stages)
        for name in measures.wanted():
            try:
                if not measures.held_out(name) and (program := measures.program(name)):
                    stored = self._play_reference(name, program, config.episodes)
                    self.recorder.append(events.ReferenceAssessed(name, stored))
            except EvaluationError as error:
                passing = isinstance(error.__cause__, OSError | MemoryError)  # the machine's fault
                if passing or isinstance(error, EvaluationCancelled):
                    raise
                self.recorder.append(events.ReferenceAssessed(name, None, describe(error)))
        self.recorder.append(events.RunMeasured(measures.figures()))

    def _play_reference(self, name: str, program: Program, episodes: int) -> events.StoredEvaluation:
        progress = self.recorder.progress("assessment", name, episodes)
        if name in self.state.submissions:
            return self.recorder.store_evaluation(self.stages.assess(program, progress))

        def refresh(known: Reference | None) -> Reference:
            if known and not other_rewards(
                self.stages.benchmark, next(decode_trajectories(known.trajectories))
            ):
                return known
            played = self.stages.assess(program, progress)
            result, trajectories = played.result, b"".join(encode_trajectories(played.records))
            return Reference(result.score, result.episodes, encode(result.feedback.content), trajectories)

        found, put = self._shared.get(self._reference_key(program), refresh), self.record.objects.put
        return events.StoredEvaluation(
            found.score, found.episodes, put(found.content), put(found.trajectories)
        )

    def _reference_key(self, program: Program) -> str:
        state, config = self.state, self.state.config
        benchmark = state.started.benchmark, state.started.private_options, state.provenances[-1]
        episodes = config.seed, config.assessment, config.episode_timeout_seconds
        return hashlib.sha256(msgspec.json.encode([program.digest, benchmark, episodes])).hexdigest()

    def _ending(self) -> tuple[RunTerminalReason, str | None]:
        state = self.state
        reason: RunTerminalReason = "agent_exited"
        cause: str | None = "the Run was interrupted, and closed with what it had"
        if state.candidates and not state.candidates.host_picked:
            reason, cause = "finished", None
        elif state.last_exit and state.last_exit.reason:
            reason, cause = state.last_exit.reason, state.last_exit.cause
        if state.dropped:
            note = f"Left out, as the Benchmark failed in its Validation: {', '.join(state.dropped)}."
            cause = f"{cause}\n{note}" if cause else note
        return reason, cause
