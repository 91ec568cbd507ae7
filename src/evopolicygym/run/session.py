"""The Agent's authority during a Run. Its drivers are a command, a caller in Python and an MCP client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..errors import EvaluationError, ProgramError, SessionError
from ..program import Program
from ..record import events
from . import rules
from .answers import Comparison, Status, compare, status
from .recorder import Recorder, store_snapshot
from .stages import Stages
from .workspace import Workspace


class CheckResult(NamedTuple):
    program: Program
    output: str


class Session:
    """A refused request raises `SessionError`, and costs nothing."""

    def __init__(
        self, recorder: Recorder, stages: Stages, workspace: Workspace, task: str, secrets: Sequence[bytes]
    ) -> None:
        self.state, self.task = recorder.state, task
        self._recorder, self._stages, self._workspace, self._secrets = recorder, stages, workspace, secrets
        self.fault: Exception | None = None
        """A trusted part has failed, which ends the Session. The Agent learns nothing of the cause."""

    @property
    def closed(self) -> bool:
        return bool(self.fault or self.state.candidates)

    def submit(self, episodes: str) -> events.SubmissionPublished:
        """Freeze the workspace's Program, play it on indices such as "0:2,4", and publish the Feedback."""
        state, recorder = self.state, self._recorder
        with self._serving():
            ranges = rules.parse_episodes(episodes, state.config.pool_size)
            rules.check_submission(state, sum(map(len, ranges)))
            indices, name = tuple(index for part in ranges for index in part), state.next_submission_id
            program = self._load()
            played = self._stages.train(program, indices, recorder.progress("submission", name, len(indices)))
            submission = events.SubmissionPublished(
                name,
                store_snapshot(recorder.record.objects, program),
                indices,
                state.episodes_remaining - len(indices),
                recorder.store_evaluation(played),
                recorder.store_artifacts(name, played.result.feedback.artifacts),
            )
            recorder.append(submission)
            self._workspace.publish(submission)
            return submission

    def finish(self, ids: Sequence[str]) -> None:
        with self._serving():
            rules.check_finish(self.state, ids)
            self._recorder.append(events.CandidatesNamed(tuple(ids), host_picked=False))

    def status(self) -> Status:
        return status(self.state)

    def check(self) -> CheckResult:
        """Load the workspace's Program, with no Environment."""
        with self._serving():
            program = self._load()
            problem, output = self._stages.try_loading(program)
            if problem:
                raise SessionError("program_invalid", problem)
            return CheckResult(program, output)

    def compare(self, first: str, second: str) -> Comparison:
        with self._serving():
            return compare(
                rules.known_submission(self.state, first), rules.known_submission(self.state, second)
            )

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
        except EvaluationError as error:
            self.fault = error
            message = "The Host failed, not your Program. Nothing was charged. Stop now."
            raise SessionError("evaluation_failed", message) from error
        except OSError as error:
            self.fault = error
            self._recorder.discard_uncommitted()
            raise SessionError("publication_failed", "The Host cannot write its record. Stop now.") from error

    def _load(self) -> Program:
        try:
            program = self._workspace.capture()
        except ProgramError as error:
            message = str(error).replace(f"{self._workspace.path}/", "")
            raise SessionError("program_invalid", message) from error
        for path in program.files:
            if any(secret in program.read_bytes(path) or secret in path.encode() for secret in self._secrets):
                raise SessionError("program_invalid", f"{path} holds a key or token. Remove it.")
        if problem := self._stages.compile(program):
            raise SessionError("program_invalid", problem)
        return program
