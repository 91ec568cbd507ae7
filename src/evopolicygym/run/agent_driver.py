"""Drives a Session for an Agent's command, until that and all that it started are gone."""

import dataclasses
import math
import time
from contextlib import ExitStack, closing, suppress

from ..agents.invocation import COST_LEFT, AgentInvocation, AgentLogs
from ..agents.supervisor.messages import EndWithin, Exit
from ..agents.supervisor.supervised import SupervisedAgent, read_report
from ..errors import AgentRunError
from ..evaluation.policies.guest import read_tail
from ..execution.hosts import parse_host
from ..record import events
from ..record.state import RunState
from .endings import ending
from .host import Host
from .serving import Serving
from .workspace import Workspace

_AFTER_FAULT_SECONDS = 1  # for the Agent to read its answer
_WATCHED_LOG_BYTES = 8 * 2**20


class AgentDriver:
    def __init__(self, host: Host, invocation: AgentInvocation) -> None:
        self._host, self._state, self._append = host, host.state, host.recorder.append
        self._invocation = invocation
        self._logs = host.record.agent_folder(len(host.state.attempts) + 1)
        self._seconds_at_last_answer = 0.0
        self._marked, self._dismissed = time.monotonic(), False

    def drive(self) -> None:
        host = self._host
        self._invocation = _with_cost_left(self._invocation, self._state)
        with ExitStack() as stack:
            workspace = Workspace(host.record)
            stack.enter_context(workspace.held())
            lock = host.recorder.journal.descriptor
            agent = self._agent = SupervisedAgent(self._invocation, host.execution, workspace.path, lock)
            stack.callback(agent.close)
            self._session = host.session(workspace, agent.secrets)
            serving = stack.enter_context(closing(Serving(host, self._session, agent.folders.session)))
            self._announce()
            agent.start(self._logs, host.hidden(), self._state.agent_seconds_left())
            self._record_end(serving.serve(agent.warden, self._tick))

    def _seconds(self) -> float:
        return self._state.attempts[-1].seconds_at(time.monotonic_ns())

    def _announce(self) -> None:
        invocation = self._invocation
        self._logs.mkdir(parents=True, exist_ok=True)
        task = self._session.redact(invocation.instructions or self._host.task)
        for name, text in {"task.md": task, "stdout.log": "", "stderr.log": ""}.items():
            (self._logs / name).write_bytes(text.encode())
        command = tuple(map(self._session.redact, invocation.recorded_command or invocation.command))
        identity = {key: self._session.redact(value) for key, value in invocation.identity.items()}
        paths = (*invocation.paths, *invocation.home_links.values())
        hosts = tuple("{}:{}".format(*parse_host(host)) for host in invocation.hosts)
        self._append(events.AgentStarted(identity, command, invocation.stdout_media_type, hosts, paths))

    def _tick(self, answered: bool) -> None:
        if answered:
            self._agent.update_login()  # it may have expired during a long Evaluation
            self._seconds_at_last_answer = self._seconds()
        if self._dismissed:
            return
        # A kill gives the Agent back at most this much of its time.
        mark_every = min(max((self._state.config.agent_timeout_seconds or math.inf) / 200, 0.25), 30)
        if self._session.closed:
            self._dismissed = True
            grace = _AFTER_FAULT_SECONDS if self._session.fault else self._invocation.grace_seconds
            self._agent.warden.tell(EndWithin(grace))
        elif time.monotonic() - self._marked >= mark_every:
            self._append(events.AgentWorking(self._cost_so_far()))
            self._agent.update_login()
            self._marked = time.monotonic()

    def _cost_so_far(self) -> float | None:
        """Reading the logs takes time, so only while they are short."""
        if not self._invocation.read_logs or (self._logs / "stdout.log").stat().st_size > _WATCHED_LOG_BYTES:
            return None
        with suppress(Exception):  # a log that is still being written may make no sense yet
            logs = AgentLogs(self._logs / "stdout.log", self._logs / "stderr.log", None, None)
            return self._invocation.read_logs(logs).usage.cost_usd
        return None

    def _record_end(self, exit: Exit) -> None:
        seconds = self._seconds()
        report = read_report(self._invocation, self._logs, exit.status, self._agent.folders.home)
        ended = ending(self._state, self._session.fault, exit, report, self._last_words())
        if exit.timed_out and ended.report.failure:  # it waited for its provider, and a resume needs time
            seconds = self._seconds_at_last_answer
        self._append(events.AgentEnded(ended.reason, ended.cause, exit.status, seconds, ended.report))

    def _last_words(self) -> str:
        with (self._logs / "stderr.log").open("rb") as log:
            tail = read_tail(log.fileno()).decode(errors="replace").strip()
        last = tail.rpartition("\n")[2][-400:]
        return last and f"{last} (agent/{self._logs.name}/stderr.log in the record)"


def _with_cost_left(invocation: AgentInvocation, state: RunState) -> AgentInvocation:
    if not (limit := invocation.max_cost_usd):
        return invocation
    reports = [attempt.ended.report for attempt in state.attempts if attempt.ended]
    # A start that failed before the model's first answer has no cost to report.
    costs = [report.usage.cost_usd for report in reports if report.usage.input_tokens or not report.failure]
    spent = sum(filter(None, costs))
    if None in costs or spent >= limit:
        so_far = "an unknown amount" if None in costs else f"${spent:.2f}"
        raise AgentRunError(
            f"the Agent has cost {so_far} so far, so its limit of ${limit:g} cannot be kept; "
            "resume with a higher max_cost_usd or with none, or close the Run"
        )
    command = tuple(word.replace(COST_LEFT, f"{limit - spent:.6g}") for word in invocation.command)
    return dataclasses.replace(invocation, command=command)
