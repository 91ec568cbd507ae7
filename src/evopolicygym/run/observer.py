"""Hearing of a Run's events as they happen."""

import logging
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol, TextIO, runtime_checkable

import msgspec

from .._base.text import plain
from ..record.events import Event, RunResumed
from ..record.state import RunState
from ..results import sign

_QUIET_SECONDS = 1  # a log needs no line for each of a hundred quick Submissions


@dataclass(frozen=True)
class RunEvent:
    """A line of the journal. It is for the operator: `fields` can hold the seed and held-out results."""

    name: str
    time_unix_ns: int
    monotonic_ns: int
    fields: Mapping[str, Any]


@runtime_checkable
class RunObserver(Protocol):
    def on_event(self, event: RunEvent) -> None:
        """Called on the Host's thread after the event is stored. An exception is logged and ignored."""


def notify(observer: RunObserver, event: Event, state: RunState) -> None:
    fields = msgspec.to_builtins(event)
    if isinstance(event, RunResumed):  # this observer has not heard the start
        fields |= msgspec.to_builtins({"config": state.config, "benchmark": state.started.benchmark})
        before = state.provenances[-2]
        fields["changes"] = before.differences(event.provenance) if before and event.provenance else []
    head = fields.pop("event"), fields.pop("time_unix_ns"), fields.pop("monotonic_ns")
    try:
        observer.on_event(RunEvent(*head, MappingProxyType(fields)))
    except KeyboardInterrupt:
        raise
    except BaseException:
        logging.getLogger("evopolicygym").warning("an observer failed on %s", head[0], exc_info=True)


class ConsoleProgress:
    """Budget spent and best score: one line kept up to date on a terminal, plain lines elsewhere."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stderr
        self._live = self._stream.isatty()
        self._budget, self._sign = 0, 1
        self._best: float | None = None
        self._standing, self._said = "", 0.0

    def on_event(self, event: RunEvent) -> None:
        fields = event.fields
        match event.name:
            case "run_started" | "run_resumed":
                self._budget = fields["config"]["episode_budget"]
                self._sign = sign(fields["benchmark"]["score_direction"])
                self._say(f"{fields['benchmark']['id']}: a budget of {self._budget} Episodes")
                for change in fields.get("changes", ()):
                    self._say(f"Since the Run was last hosted: {change}")
            case "submission_published":
                score = fields["evaluation"]["score"]
                if improved := self._best is None or self._sign * score > self._sign * self._best:
                    self._best = score
                spent = self._budget - fields["episodes_remaining"]
                self._standing = f"spent {spent}/{self._budget}  best {self._best:.6g}"
                if self._live or improved or time.monotonic() - self._said > _QUIET_SECONDS:
                    self._say(f"{fields['submission_id']}  {self._standing}  score {score:.6g}", keep=False)
            case "evaluation_progressed" if self._live:
                progress = f"{fields['stage']} {fields['done']}/{fields['total']}"
                self._say(f"{fields['submission_id']}  {self._standing}  {progress}", keep=False)
            case "host_refused":
                self._say(f"the Agent was refused {fields['host']}")
            case "agent_ended" if fields["reason"]:
                self._say(f"{self._standing}  Agent: {fields['reason']} after {fields['seconds']:.1f} s")
            case "candidate_validated":
                self._say(f"Validation of {fields['submission_id']}: {fields['evaluation']['score']:.6g}")
            case "program_assessed":
                self._say(f"Assessment of {fields['submission_id']}: {fields['evaluation']['score']:.6g}")
            case "run_ended":
                self._say(f"the Run has ended: {fields['terminal_reason']}")

    def _say(self, line: str, keep: bool = True) -> None:
        self._said = time.monotonic()
        start, end = ("\r\x1b[K", "\n" if keep else "") if self._live else ("", "\n")
        print(start + plain(line).strip(), end=end, file=self._stream, flush=True)
