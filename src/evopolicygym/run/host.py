"""A Host's turn at a Run: it offers a Session to a driver, then validates and assesses."""

from collections.abc import Sequence
from contextlib import closing

from ..errors import EvaluationError
from ..record import events
from ..record.selection import host_candidates, selected
from ..results import RunTerminalReason
from .endings import describe
from .recorder import Recorder
from .session import Session
from .stages import Stages
from .workspace import Workspace


class Host:
    def __init__(self, recorder: Recorder, stages: Stages, task: str) -> None:
        self.recorder, self.stages, self.task = recorder, stages, task
        self.record, self.state, self.execution = recorder.record, recorder.state, stages.execution

    def workspace(self) -> closing[Workspace]:
        return closing(Workspace(self.record))

    def session(self, workspace: Workspace, secrets: Sequence[bytes] = ()) -> Session:
        return Session(self.recorder, self.stages, workspace, self.task, secrets)

    def suspend(self) -> None:
        """The Agent has not had its full chance, so the Run waits for `resume`."""
        self.recorder.append(events.RunEnded(*self._ending(), resumable=True))

    def conclude(self) -> None:
        """What the journal already holds is not done again."""
        failure: RunTerminalReason = "validation_failed"
        try:
            if self.state.submissions:
                self._select()
                failure = "assessment_failed"
                self._assess()
        except EvaluationError as error:
            self.recorder.append(events.RunEnded(failure, describe(error), resumable=True))
        else:
            self.recorder.append(events.RunEnded(*self._ending(), resumable=False))

    def _select(self) -> None:
        state, recorder = self.state, self.recorder
        if not state.candidates:
            recorder.append(events.CandidatesNamed(host_candidates(state), host_picked=True))
        assert state.candidates
        for name in state.candidates.submission_ids:
            if (config := state.config.validation) and name not in state.validated:
                progress = recorder.progress("validation", name, config.episodes_per_candidate)
                played = self.stages.validate(self.record.program(name), progress)
                recorder.append(events.CandidateValidated(name, recorder.store_evaluation(played)))
        if not state.final_submission_id:
            recorder.append(events.CandidateSelected(selected(state)))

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

    def _ending(self) -> tuple[RunTerminalReason, str | None]:
        state = self.state
        if state.candidates and not state.candidates.host_picked:
            return "finished", None
        if state.last_exit and state.last_exit.reason:
            return state.last_exit.reason, state.last_exit.cause
        return "agent_exited", "the Run was interrupted, and closed with what it had"
