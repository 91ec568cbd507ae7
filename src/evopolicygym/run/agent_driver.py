"""One start of the Agent: serve its Session until it and all that it started are gone."""

import dataclasses
import logging
import os
import selectors
import sys
import time
import traceback
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from .._base.files import remove_tree
from ..agents.invocation import COST_LEFT, AgentInvocation, AgentLogs
from ..agents.supervisor.folders import AgentFolders
from ..agents.supervisor.logins import LentLogin
from ..agents.supervisor.process_tree import AgentProcess
from ..agents.supervisor.warden import Orders
from ..authoring.contract import Benchmark
from ..errors import AgentRunError
from ..evaluation.policies.guest import read_tail
from ..execution.hosts import parse_host
from ..record import events
from ..record.redaction import encode_secrets, redact
from ..record.usage import AgentReport
from ..results import RunTerminalReason
from .recorder import Recorder
from .server import Server
from .session import Session
from .stages import Stages
from .workspace import Workspace

_AFTER_FAULT_SECONDS = 1  # for the Agent to read its answer


class AgentDriver:
    def __init__(self, recorder: Recorder, stages: Stages, invocation: AgentInvocation, task: str) -> None:
        self._recorder, self._state, self._stages = recorder, recorder.state, stages
        self._invocation, self._task, self._secrets = invocation, task, invocation.all_secrets()
        self._folder = recorder.record.agent_folder(len(self._state.attempts) + 1)
        self._seconds = self._state.config.agent_timeout_seconds - self._state.agent_seconds
        self._ending: tuple[str, Any] | None = None
        self._loan: LentLogin | None = None
        self._process: AgentProcess | None = None

    def run(self) -> None:
        if limit := self._invocation.max_cost_usd:
            left = f"{self._cost_left(limit):.6g}"
            command = tuple(word.replace(COST_LEFT, left) for word in self._invocation.command)
            self._invocation = dataclasses.replace(self._invocation, command=command)
        with ExitStack() as stack:
            workspace = stack.enter_context(closing(Workspace(self._recorder.record)))
            folders = AgentFolders(self._invocation, self._stages.evaluator.execution, workspace.path)
            stack.callback(remove_tree, folders.root)
            lock = self._recorder.journal.descriptor
            process = stack.enter_context(closing(AgentProcess(folders.root, lock)))
            if login := self._invocation.login:
                self._loan = stack.enter_context(closing(LentLogin(login, folders.home)))
                self._update_login()
            orders = self._orders(folders, workspace)
            selector = stack.enter_context(selectors.DefaultSelector())
            session = Session(self._recorder, self._stages, workspace, self._task, self._secrets)
            stack.enter_context(closing(Server(folders.session, selector, partial(self._answer, session))))
            self._announce()
            start = self._last_answer = time.monotonic()
            process.start(orders)
            self._process = process
            selector.register(process, selectors.EVENT_READ, lambda: self._hear(process))
            self._serve(selector, session, process)
            self._recorder.append(self._ended(session, folders.home, start))

    def _cost_left(self, limit: float) -> float:
        reports = [attempt.ended.report for attempt in self._state.attempts if attempt.ended]
        # A start that failed before the model's first answer has no cost to report.
        costs = [r.usage.cost_usd for r in reports if r.usage.input_tokens or not r.failure]
        spent = sum(filter(None, costs))
        if None in costs or spent >= limit:
            so_far = "an unknown amount" if None in costs else f"${spent:.2f}"
            raise AgentRunError(
                f"the Agent has cost {so_far} so far, so its limit of ${limit:g} cannot be kept; "
                "resume with a higher max_cost_usd or with none, or close the Run"
            )
        return limit - spent

    def _answer(self, session: Session, request: bytes) -> dict[str, Any]:
        answer = session.answer(request)
        self._update_login()  # it may have expired during a long Evaluation
        self._last_answer = time.monotonic()
        return answer

    def _update_login(self) -> None:
        if self._loan:
            self._loan.update(self._add_secrets)

    def _add_secrets(self, texts: list[str]) -> None:
        self._secrets.extend(more := encode_secrets(texts))
        if self._process:
            self._process.add_secrets(more)

    def _orders(self, folders: AgentFolders, workspace: Workspace) -> Orders:
        environment = folders.furnish()
        hidden = [self._recorder.record.path, *benchmark_source(self._stages.benchmark)]
        kept = self._invocation.kept_logs
        return Orders(
            command=self._invocation.command,
            environment=environment,
            workspace=str(workspace.path),
            session=str(folders.session),
            logs=(str(self._folder / "stdout.log"), str(self._folder / "stderr.log")),
            secrets=self._secrets,
            final_output=self._invocation.final_output,
            interruptible=self._invocation.interruptible,
            kept_logs=(str(folders.home), kept, str(self._folder / "kept.log")) if kept else None,
            seconds=self._seconds,
            confinement=folders.confinement(environment["PATH"], hidden),
        )

    def _announce(self) -> None:
        invocation = self._invocation
        self._folder.mkdir(parents=True, exist_ok=True)
        files = {
            "task.md": self._redact(invocation.instructions or self._task),
            "stdout.log": "",
            "stderr.log": "",
        }
        for name, text in files.items():
            (self._folder / name).write_bytes(text.encode())
        command = tuple(map(self._redact, invocation.recorded_command or invocation.command))
        identity = {key: self._redact(value) for key, value in invocation.identity.items()}
        paths = (*invocation.paths, *invocation.home_links.values())
        hosts = tuple("{}:{}".format(*parse_host(host)) for host in invocation.hosts)
        self._recorder.append(
            events.AgentStarted(identity, command, invocation.stdout_media_type, hosts, paths)
        )

    def _redact(self, text: str) -> str:
        return redact(os.fsencode(text), self._secrets).decode(errors="replace")

    def _serve(self, selector: selectors.BaseSelector, session: Session, process: AgentProcess) -> None:
        # A kill gives the Agent back at most this much of its time.
        mark_every = min(max(self._state.config.agent_timeout_seconds / 200, 0.25), 30)
        marked, dismissed = time.monotonic(), False
        while not self._ending:
            for key, _ in selector.select(mark_every):
                key.data()
            if not dismissed and (session.fault or self._state.candidates):
                process.end_within(_AFTER_FAULT_SECONDS if session.fault else self._invocation.grace_seconds)
                dismissed = True
            if not dismissed and time.monotonic() - marked >= mark_every:
                self._recorder.append(events.AgentWorking())
                self._update_login()
                marked = time.monotonic()

    def _hear(self, process: AgentProcess) -> None:
        kind, content = process.receive()
        if kind == "refused":
            self._recorder.append(events.HostRefused(self._redact(content)))
        else:
            self._ending = kind, content

    def _ended(self, session: Session, home: Path, start: float) -> events.AgentEnded:
        assert self._ending
        (kind, content), seconds = self._ending, time.monotonic() - start
        if kind == "failed":
            report = AgentReport(failure="not_installed", message=content)
            return events.AgentEnded("agent_failed", content, None, seconds, report)
        status, timed_out = content
        report = read_report(self._invocation, self._folder, status, home)
        reason: RunTerminalReason = "agent_failed"
        cause, blameless = None, dataclasses.replace(report, failure=None, model_failure=None, message="")
        if self._state.candidates:
            reason, report = "finished", blameless
        elif session.fault:
            reason, cause, report = "evaluation_failed", describe(session.fault), blameless
        elif report.cost_limit_reached:
            reason, cause = "agent_exited", "the Agent reached its cost limit"
        elif report.model_failure:
            cause = f"{report.model_failure}: {report.message}"
        elif report.failure:
            cause = f"{report.failure}: {report.message}"
            if timed_out:  # it waited for its provider to the end, and a resume needs time
                seconds = self._last_answer - start
        elif timed_out:
            cause = f"the Agent's {self._state.config.agent_timeout_seconds:g} s ran out"
        elif status:
            cause = f"the Agent exited with status {status}. {report.message or self._last_words()}".strip()
            if not self._state.submissions:  # it never got going, which says nothing about the model
                report = dataclasses.replace(report, failure="crashed", message=cause)
        else:
            reason = "agent_exited" if self._state.episodes_remaining else "budget_exhausted"
            cause = f"the Agent exited without calling finish. {report.message}".strip()
        return events.AgentEnded(reason, cause, status, seconds, report)

    def _last_words(self) -> str:
        with (self._folder / "stderr.log").open("rb") as log:
            tail = read_tail(log.fileno()).decode(errors="replace").strip()
        last = tail.rpartition("\n")[2][-400:]
        return last and f"{last} (agent/{self._folder.name}/stderr.log in the record)"


def read_report(
    invocation: AgentInvocation, folder: Path, status: int | None, home: Path | None
) -> AgentReport:
    """An adapter that cannot read its tool's output must not cost the Run."""
    try:
        if invocation.read_logs:
            return invocation.read_logs(AgentLogs(folder / "stdout.log", folder / "stderr.log", status, home))
    except Exception:
        logging.getLogger("evopolicygym").warning("the Agent's logs could not be read", exc_info=True)
    return AgentReport()


def describe(fault: Exception) -> str:
    """One line that names the cause, then the traceback of the original exception."""
    trace = "".join(traceback.format_exception(fault.__cause__ or fault))
    return f"{fault}\n{trace[-8000:]}".encode(errors="replace").decode()


def benchmark_source(benchmark: Benchmark) -> list[Path]:
    """The Benchmark's own package or file, which stays hidden even inside a folder that is granted."""
    top = type(benchmark).__module__.partition(".")[0]
    module = sys.modules.get(top) if top != "evopolicygym" else None
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [Path(place) for place in places if place]
