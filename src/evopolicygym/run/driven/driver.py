"""Drives a Session for a caller in Python."""

import math
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..._base.files import StrPath, remove_tree
from ...agents.supervisor.messages import Exit
from ...authoring.contract import Benchmark
from ...errors import ConfigError, SessionError
from ...evaluation.plans import require_benchmark
from ...execution.backend import Execution
from ...program import Program
from ...record import events
from ...record.config import RunConfig, simple_config
from ...record.selection import host_candidates
from ...record.usage import AgentReport, Usage
from ...results import RunResult, SubmissionResult
from ...skills import AgentSkill
from ...starter import starter_program
from ..answers import Comparison, Result, Status
from ..checking import CheckResult
from ..endings import ending
from ..hosting import NewRun
from ..observer import RunObserver
from ..trying import TryResult
from ..workspace import Workspace
from . import files
from .shell import CommandResult, Shell
from .transcript import Transcript


class DrivenRun:
    """A Run whose Agent is the caller. Calls from several threads take turns.

    A refused request raises `SessionError`, and costs nothing. Leaving the `with` block lets the Host pick;
    an exception in it ends the Run's processes at once. Without `record_to`, nothing is left behind.
    `name` is what leaderboards call the Agent. With an `origin`, the command line can verify the record.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        *,
        config: RunConfig | None = None,
        program: Program | None = None,
        record_to: StrPath | None = None,
        execution: Execution | None = None,
        skills: Sequence[AgentSkill] = (),
        observer: RunObserver | None = None,
        origin: events.Origin | None = None,
        name: str = "driven",
    ) -> None:
        program = program or starter_program(require_benchmark(benchmark))
        self._kept, self._lock, self._closed = record_to is not None, threading.RLock(), False
        self._usage = Usage()
        self.result: RunResult | None = None
        """Once the Run has ended."""
        self.last_answer: Result | None = None
        """What `evopolicygym-session` would have printed for the latest call of `submit`."""
        with ExitStack() as stack:
            if record_to is None:
                stack.callback(remove_tree, record_to := tempfile.mkdtemp(prefix="evopolicygym-"))
            new = NewRun(program, benchmark, record_to, execution, config or simple_config(), skills)
            host = self._host = stack.enter_context(
                new.hosted(origin, observer, driven=True, durable=self._kept)
            )
            self.task = host.task
            self._workspace = Workspace(host.record)
            self._session = host.session(self._workspace)
            self._transcript = Transcript(host.record.agent_folder(1), self.task)
            host.recorder.append(events.AgentStarted({"name": name}, (), "application/x-ndjson", (), ()))
            self._stack = stack.pop_all()
        self._release = weakref.finalize(self, self._stack.close)  # a trainer may never close it

    @property
    def workspace(self) -> Path:
        return self._workspace.path

    def write(self, path: StrPath, content: str | bytes) -> None:
        """A file in `program/` or `analysis/`."""
        self._call(
            "write",
            {"path": str(path), "content": content},
            lambda: files.write_file(self.workspace, path, content),
        )

    def read(self, path: StrPath) -> str:
        return self._call("read", {"path": str(path)}, lambda: self.read_bytes(path).decode(errors="replace"))

    def read_bytes(self, path: StrPath) -> bytes:
        with self._turn():
            return files.read_file(self.workspace, path)

    def shell(self, command: str, timeout: float = 60) -> CommandResult:
        """Run a command in the workspace, confined as an Agent is. What it leaves running is ended."""
        if not isinstance(command, str) or not isinstance(timeout, int | float) or not timeout > 0:
            raise SessionError("invalid_request", "Give a command as text, and a timeout above 0 s.")
        seconds = min(timeout, self._host.state.agent_seconds_left())
        return self._call("shell", {"command": command}, lambda: self._shell.run(command, seconds))

    def submit(
        self, episodes: str | Iterable[int], *, program: Program | None = None, note: str = ""
    ) -> SubmissionResult | None:
        """Play `program/`, or else `program`, on pool indices such as "0:4". A blind Run returns None."""
        indices = ",".join(map(str, episodes)) if isinstance(episodes, Iterable) else str(episodes)
        indices = episodes if isinstance(episodes, str) else indices
        with self._lock:
            arguments = {"episodes": indices, "note": note} if note else {"episodes": indices}
            told = self._call(
                "submit", arguments, lambda: self._session.submit(indices, _checked(program), note)
            )
            self.last_answer = told
            return None if self._host.state.config.blind else self._host.record.submission(told.submission_id)

    def status(self) -> Status:
        """It does not wait for its turn, so another thread can watch a Submission."""
        return self._session.status()

    def check(self, program: Program | None = None) -> CheckResult:
        return self._call("check", {}, lambda: self._session.check(_checked(program)))

    def try_program(self, submission_id: str | None = None, *, program: Program | None = None) -> TryResult:
        return self._call(
            "try", {"id": submission_id}, lambda: self._session.try_program(submission_id, _checked(program))
        )

    def compare(self, first: str, second: str) -> Comparison:
        return self._call("compare", {"ids": [first, second]}, lambda: self._session.compare(first, second))

    def restore(self, submission_id: str) -> None:
        """Put a Submission's files back in `program/`."""
        with self._lock:
            program = self._session.program(submission_id)
            self._call(
                "restore", {"id": submission_id}, lambda: files.replace_program(self.workspace, program)
            )

    def attach(self, messages: Iterable[Mapping[str, Any]] = (), *, usage: Usage | None = None) -> None:
        """Add the caller's chat messages to the record, even after the end; and before it, its usage."""
        with self._lock:
            self._usage = usage or self._usage
            if self._kept or not self._closed:
                self._transcript.attach(messages)

    def finish(self, *ids: str | Sequence[str]) -> RunResult:
        """Name the candidates, by default those with the best training scores. Then validate and assess."""
        names = [name for given in ids for name in ([given] if isinstance(given, str) else given)]
        with self._lock:
            state = self._host.state
            if names or (state.submissions and self._open):
                names = names or list(host_candidates(state))
                self._call("finish", {"ids": names}, lambda: self._session.finish(names))
            return self._conclude()

    def cancel(self) -> None:
        """End the Run's processes now, from any thread. A record that is kept can be closed with `resume`."""
        self._host.stages.cancel.set()
        with self._lock:
            self._closed = True
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind:
            self.cancel()
        elif not self._host.stages.cancel.is_set():
            self._conclude()

    @property
    def _open(self) -> bool:
        return not (self._closed or self._session.closed) and self._host.state.agent_seconds_left() > 0

    @cached_property
    def _shell(self) -> Shell:
        return self._stack.enter_context(closing(Shell(self._host, self._session, self._workspace)))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if not self._open:
                raise SessionError("session_closed", "The Session is over. Stop now.")
            yield

    def _call[T](self, tool: str, arguments: Mapping[str, object], perform: Callable[[], T]) -> T:
        with self._turn(), self._workspace.held():
            try:
                answer = perform()
            except SessionError as refused:
                self._transcript.note(tool, arguments, f"{refused.code}: {refused}")
                raise
            self._transcript.note(tool, arguments, "Done." if answer is None else answer)
            return answer

    def _conclude(self) -> RunResult:
        with self._lock:
            if self.result:
                return self.result
            if self._closed:
                raise SessionError("session_closed", "The Run was cancelled.")
            host, state, self._closed = self._host, self._host.state, True
            try:
                exit = Exit(0, timed_out=state.agent_seconds_left() <= 0)
                ended = ending(state, self._session.fault, exit, AgentReport(usage=self._usage), "")
                seconds = state.attempts[-1].seconds_at(time.monotonic_ns())
                host.recorder.append(
                    events.AgentEnded(ended.reason, ended.cause, None, seconds, ended.report)
                )
                host.end()
                self.result = host.record.result() if self._kept else host.record.result(math.inf)
            finally:
                self._release()
            return self.result


def _checked(program: Program | None) -> Program | None:
    if not isinstance(program, Program | None):
        raise ConfigError(f"program takes a Program, not a {type(program).__name__}")
    return program


open_run = DrivenRun
