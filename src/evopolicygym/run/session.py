"""The Agent's authority during a Run. Its drivers are a command, a caller in Python and an MCP client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..artifacts import Artifact
from ..errors import EvaluationCancelled, EvaluationError, ProgramError, SessionError
from ..evaluation.playing import PlayedEvaluation
from ..program import Program
from ..record import events
from ..record.redaction import redact_text
from . import rules
from .answers import Comparison, Playing, Result, Status, compare, result, status
from .checking import CheckResult, check
from .recorder import Recorder, store_snapshot
from .stages import Stages
from .trying import TryResult, try_program
from .workspace import Workspace, log_path


class Session:
    """A refused request raises `SessionError`, and costs nothing."""

    def __init__(
        self, recorder: Recorder, stages: Stages, workspace: Workspace, task: str, secrets: Sequence[bytes]
    ) -> None:
        self.state, self.task = recorder.state, task
        self._recorder, self._stages, self._workspace, self._secrets = recorder, stages, workspace, secrets
        self._playing: Playing | None = None
        self.fault: Exception | None = None
        """A trusted part has failed, which ends the Session. The Agent learns nothing of the cause."""

    @property
    def closed(self) -> bool:
        return bool(self.fault or self.state.candidates)

    def submit(self, episodes: str, program: Program | None = None, note: str = "") -> Result:
        """Play a Program, by default the workspace's, on indices such as "0:2,4"; publish the Feedback."""
        state = self.state
        with self._serving():
            ranges = rules.parse_episodes(episodes, state.config.pool_size)
            rules.check_submission(state, sum(map(len, ranges)))
            rules.check_note(note)
            program, indices = self._accept(program), tuple(index for part in ranges for index in part)
            try:
                return self._publish(program, indices, self.redact(note))
            finally:
                self._playing = None

    def _publish(self, program: Program, indices: tuple[int, ...], note: str) -> Result:
        recorder, name = self._recorder, self.state.next_submission_id
        noted = recorder.progress("submission", name, len(indices))

        def progress(done: int, failures: int) -> None:
            self._playing = Playing(name, done, len(indices))
            noted(done, failures)

        progress(0, 0)
        played = self._stages.train(program, indices, progress)
        submission = events.SubmissionPublished(
            name,
            store_snapshot(recorder.record.objects, program),
            indices,
            self.state.episodes_remaining - len(indices),
            recorder.store_evaluation(played),
            recorder.store_artifacts(name, played.result.feedback.artifacts),
            note,
            recorder.store_artifacts(
                name, _logs(indices, played) if self.state.config.policy_details else ()
            ),
        )
        recorder.append(submission)
        self._workspace.publish(submission)
        return result(self.state, submission, played)

    def finish(self, ids: Sequence[str]) -> None:
        with self._serving():
            rules.check_finish(self.state, ids)
            self._recorder.append(events.CandidatesNamed(tuple(ids), host_picked=False))

    def status(self, *, everything: bool = False) -> Status:
        """Safe from any thread, during a Submission too."""
        return status(self.state, self._playing, everything)

    def check(self, program: Program | None = None) -> CheckResult:
        """Call `act` on observations that are drawn from their space, with no Environment."""
        with self._serving():
            return check(self._accept(program), self._stages, self.state.config)

    def try_program(self, submission_id: str | None = None, program: Program | None = None) -> TryResult:
        """Where a Program's Actions first differ from a Submission's, by default the latest one's."""
        with self._serving():
            rules.check_feedback(self.state)
            latest = next(reversed(self.state.submissions), "submission-000001")
            submission = rules.known_submission(self.state, submission_id or latest)
            return try_program(self._accept(program), self._recorder.record, submission, self._stages)

    def compare(self, first: str, second: str) -> Comparison:
        with self._serving():
            rules.check_feedback(self.state)
            return compare(*(rules.known_submission(self.state, name) for name in (first, second)))

    def redact(self, text: str) -> str:
        return redact_text(text, self._secrets)

    def program(self, submission_id: str) -> Program:
        with self._serving():
            rules.known_submission(self.state, submission_id)
            return self._recorder.record.program(submission_id)

    @contextmanager
    def _serving(self) -> Iterator[None]:
        if self.closed:
            raise SessionError("session_closed", "The Session is over. Stop now.")
        try:
            yield
        except EvaluationCancelled:
            raise
        except EvaluationError as error:
            self.fault = error
            message = "The Host failed, not your Program. Nothing was charged. Stop now."
            raise SessionError("evaluation_failed", message) from error
        except OSError as error:
            self.fault = error
            self._recorder.discard_uncommitted()
            raise SessionError("publication_failed", "The Host cannot write its record. Stop now.") from error

    def _accept(self, program: Program | None) -> Program:
        try:
            program = program or self._workspace.capture()
        except ProgramError as error:
            message = str(error).replace(f"{self._workspace.path}/", "")
            raise SessionError("program_invalid", message) from error
        for path in program.files:
            if any(secret in program.read_bytes(path) or secret in path.encode() for secret in self._secrets):
                raise SessionError("program_invalid", f"{path} holds a key or token. Remove it.")
        if problem := self._stages.compile(program):
            raise SessionError("program_invalid", problem)
        return program


def _logs(indices: Sequence[int], played: PlayedEvaluation) -> Iterator[Artifact]:
    for index, read in zip(indices, played.logs, strict=True):
        if log := read():
            yield Artifact(log_path(index), "text/plain", log, "bulk")
