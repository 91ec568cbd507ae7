"""A Host's turn at a Run: it offers a Session to a driver, then validates and assesses."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .._base.wire import encode
from ..authoring import quick_check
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
from .sources import benchmark_sources
from .stages import Stages
from .workspace import Workspace


class Host:
    def __init__(
        self, recorder: Recorder, stages: Stages, task: str, shared: SharedReferences | None
    ) -> None:
        self._shared = shared or InMemory(stages.benchmark)
        self.recorder, self.stages, self.task = recorder, stages, task
        self.record, self.state, self.execution = recorder.record, recorder.state, stages.execution

    def hidden(self) -> list[Path]:
        """What an Agent must not read, even inside a folder that it is granted."""
        return [self.record.path, *benchmark_sources(self.stages.benchmark)]

    def check_benchmark(self) -> None:
        """Before budget is spent, find out whether Episodes repeat, and whether seeds matter.

        That takes some Episodes of its own, which only a Benchmark that keeps no state will not notice.
        A trainer's thousands of Runs would each pay for the same answer.
        """
        benchmark, state = self.stages.benchmark, self.state
        stateless = state.started.origin.benchmark or getattr(benchmark, "parallel_safe", False)
        if stateless and not state.checked and not state.driven:
            codes = {issue.code for issue in quick_check(benchmark).issues}
            self.recorder.append(
                events.BenchmarkChecked("nondeterministic" not in codes, "same_episode" in codes)
            )

    def session(self, workspace: Workspace, secrets: Sequence[bytes] = ()) -> Session:
        return Session(self.recorder, self.stages, workspace, self.task, secrets)

    def end(self) -> None:
        """After the Agent's end. If it has not had its full chance, the Run waits for `resume`."""
        if self.state.needs_agent:
            self.recorder.append(events.RunEnded(*self._ending(), resumable=True))
        else:
            self.conclude()

    def conclude(self, *, closing: bool = False) -> None:
        """What the journal already holds is not done again. `closing` passes over a candidate's fault."""
        failure: RunTerminalReason = "validation_failed"
        try:
            if self.state.submissions:
                self._select(closing)
            failure = "assessment_failed"
            self._assess()
            self._measure()
        except EvaluationCancelled:
            raise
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
            progress = recorder.progress(
                "validation", name, config.episodes_per_candidate, self._episodes_after(name)
            )
            played = self.stages.validate(self.record.program(name), progress)
            recorder.append(events.CandidateValidated(name, recorder.store_evaluation(played)))

    def _episodes_after(self, candidate: str) -> int:
        state, validation, assessment = self.state, self.state.config.validation, self.state.config.assessment
        assert state.candidates and validation
        others = set(state.candidates.submission_ids) - {candidate, *state.validated}
        held_out = assessment.episodes if assessment else 0
        return len(others) * validation.episodes_per_candidate + held_out + self._reference_episodes()

    def _reference_episodes(self) -> int:
        """Roughly how many are still to be played: the first Submission's, random play's and the expert's."""
        if not (config := self.state.config.assessment) or not config.references:
            return 0
        count = 2 + hasattr(self.stages.benchmark, "expert") - len(self.state.references)
        return max(count, 0) * config.episodes

    def _assess(self) -> None:
        state, recorder = self.state, self.recorder
        if (
            (final := state.final_submission_id)
            and (config := state.config.assessment)
            and not state.assessment
        ):
            progress = recorder.progress("assessment", final, config.episodes, self._reference_episodes())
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
        progress = self.recorder.progress(
            "assessment", name, episodes, max(self._reference_episodes() - episodes, 0)
        )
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
