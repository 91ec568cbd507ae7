"""Drives a Session for an Agent's command, until that and all that it started are gone."""

import dataclasses
import math
import os
import selectors
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ..agents.invocation import COST_LEFT, AgentInvocation
from ..agents.supervisor.messages import Exit, HostDenied
from ..agents.supervisor.supervised import SupervisedAgent, read_report
from ..errors import AgentRunError
from ..evaluation.policies.guest import read_tail
from ..execution.hosts import parse_host
from ..record import events
from ..record.redaction import redact
from ..record.state import RunState
from . import protocol
from .endings import ending
from .host import Host
from .provenance import top_name
from .server import Server

_AFTER_FAULT_SECONDS = 1  # for the Agent to read its answer


class AgentDriver:
    def __init__(self, host: Host, invocation: AgentInvocation) -> None:
        self._host, self._state, self._append = host, host.state, host.recorder.append
        self._invocation = invocation
        self._logs = host.record.agent_folder(len(host.state.attempts) + 1)
        self._exit: Exit | None = None

    def drive(self) -> None:
        host = self._host
        self._invocation = _with_cost_left(self._invocation, self._state)
        with ExitStack() as stack:
            workspace = stack.enter_context(host.workspace())
            lock = host.recorder.journal.descriptor
            agent = self._agent = SupervisedAgent(self._invocation, host.execution, workspace.path, lock)
            stack.callback(agent.close)
            self._session = host.session(workspace, agent.secrets)
            selector = stack.enter_context(selectors.DefaultSelector())
            stack.enter_context(closing(Server(agent.folders.session, selector, self._answer)))
            selector.register(agent, selectors.EVENT_READ, self._hear)
            self._announce()
            start = self._last_answer = time.monotonic()
            agent.start(self._logs, self._hidden(), self._state.agent_seconds_left())
            self._record_end(self._serve(selector), start)

    def _hidden(self) -> list[Path]:
        """The record, and the Benchmark's own package or file."""
        top = top_name(type(self._host.stages.benchmark).__module__)
        module = sys.modules.get(top) if top != "evopolicygym" else None
        places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
        return [self._host.record.path, *(Path(place) for place in places if place)]

    def _announce(self) -> None:
        invocation = self._invocation
        self._logs.mkdir(parents=True, exist_ok=True)
        task = self._redact(invocation.instructions or self._host.task)
        for name, text in {"task.md": task, "stdout.log": "", "stderr.log": ""}.items():
            (self._logs / name).write_bytes(text.encode())
        command = tuple(map(self._redact, invocation.recorded_command or invocation.command))
        identity = {key: self._redact(value) for key, value in invocation.identity.items()}
        paths = (*invocation.paths, *invocation.home_links.values())
        hosts = tuple("{}:{}".format(*parse_host(host)) for host in invocation.hosts)
        self._append(events.AgentStarted(identity, command, invocation.stdout_media_type, hosts, paths))

    def _redact(self, text: str) -> str:
        return redact(os.fsencode(text), self._agent.secrets).decode(errors="replace")

    def _serve(self, selector: selectors.BaseSelector) -> Exit:
        # A kill gives the Agent back at most this much of its time.
        mark_every = min(max((self._state.config.agent_timeout_seconds or math.inf) / 200, 0.25), 30)
        marked, dismissed = time.monotonic(), False
        while not self._exit:
            for key, _ in selector.select(mark_every):
                key.data()
            if dismissed:
                continue
            if dismissed := self._session.closed:
                self._agent.end_within(
                    _AFTER_FAULT_SECONDS if self._session.fault else self._invocation.grace_seconds
                )
            elif time.monotonic() - marked >= mark_every:
                self._append(events.AgentWorking())
                self._agent.update_login()
                marked = time.monotonic()
        return self._exit

    def _answer(self, request: bytes) -> dict[str, Any]:
        answer = protocol.answer(self._session, request)
        self._agent.update_login()  # it may have expired during a long Evaluation
        self._last_answer = time.monotonic()
        return answer

    def _hear(self) -> None:
        match self._agent.receive():
            case HostDenied(host):
                self._append(events.HostRefused(self._redact(host)))
            case Exit() as exit:
                self._exit = exit

    def _record_end(self, exit: Exit, start: float) -> None:
        end = time.monotonic()
        report = read_report(self._invocation, self._logs, exit.status, self._agent.folders.home)
        ended = ending(self._state, self._session.fault, exit, report, self._last_words())
        if exit.timed_out and ended.report.failure:  # it waited for its provider, and a resume needs time
            end = self._last_answer
        self._append(events.AgentEnded(ended.reason, ended.cause, exit.status, end - start, ended.report))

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
