"""Where a Run stands: a fold over its journal."""

import math
import time
from dataclasses import dataclass, field

from ..results import sign
from . import events
from .config import RunConfig
from .events import AnyEvent
from .usage import Usage, total


@dataclass
class Attempt:
    """One start of the Agent. Each resume before `finish` adds one."""

    started: events.AgentStarted
    ended: events.AgentEnded | None = None
    seconds: float = 0.0
    paused_seconds: float = 0.0

    def seconds_at(self, monotonic_ns: int) -> float:
        return (monotonic_ns - self.started.monotonic_ns) / 1e9 - self.paused_seconds


@dataclass
class RunState:
    started: events.RunStarted
    executions: list[events.Confined] = field(default_factory=list)
    provenances: list[events.Provenance | None] = field(default_factory=list)
    checked: events.BenchmarkChecked | None = None
    attempts: list[Attempt] = field(default_factory=list)
    refused_hosts: list[str] = field(default_factory=list)
    submissions: dict[str, events.SubmissionPublished] = field(default_factory=dict)
    episodes_spent: int = 0
    candidates: events.CandidatesNamed | None = None
    validated: dict[str, events.StoredEvaluation] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    final_submission_id: str | None = None
    assessment: events.StoredEvaluation | None = None
    references: dict[str, events.StoredEvaluation] = field(default_factory=dict)
    figures: events.Figures | None = None
    ended: events.RunEnded | None = None
    _agent_is_working: bool = False

    def __post_init__(self) -> None:
        self.executions.append(self.started.execution)
        self.provenances.append(self.started.provenance)

    def apply(self, event: AnyEvent) -> None:
        match event:
            case events.RunResumed():
                self.executions.append(event.execution)
                self.provenances.append(event.provenance)
                self.ended, self._agent_is_working = None, False
            case events.BenchmarkChecked():
                self.checked = event
            case events.AgentStarted():
                self.attempts.append(Attempt(event))
                self._agent_is_working = True
            case events.AgentEnded():
                self.attempts[-1].ended, self.attempts[-1].seconds = event, event.seconds
                self._agent_is_working = False
            case events.AgentPaused():
                self.attempts[-1].paused_seconds += event.seconds
            case events.HostRefused():
                self.refused_hosts.append(event.host)
            case events.SubmissionPublished():
                self.submissions[event.submission_id] = event
                self.episodes_spent += len(event.episode_indices)
            case events.CandidatesNamed():
                self.candidates = event
            case events.CandidateValidated():
                self.validated[event.submission_id] = event.evaluation
            case events.CandidateDropped():
                self.dropped.append(event.submission_id)
            case events.CandidateSelected():
                self.final_submission_id = event.submission_id
            case events.ProgramAssessed():
                self.assessment = event.evaluation
            case events.ReferenceAssessed() if event.evaluation:
                self.references[event.name] = event.evaluation
            case events.RunMeasured():
                self.figures = event.figures
            case events.RunEnded():
                self.ended = event
        if self._agent_is_working:
            self.attempts[-1].seconds = self.attempts[-1].seconds_at(event.monotonic_ns)

    @property
    def config(self) -> RunConfig:
        return self.started.config

    @property
    def seed(self) -> int:
        assert self.config.seed is not None
        return self.config.seed

    @property
    def sign(self) -> int:
        return sign(self.started.benchmark.score_direction)

    @property
    def episodes_remaining(self) -> int:
        return self.config.episode_budget - self.episodes_spent

    @property
    def next_submission_id(self) -> str:
        return f"submission-{len(self.submissions) + 1:06}"

    @property
    def same_episode(self) -> bool:
        return bool(self.checked and self.checked.same_episode)

    @property
    def repeats(self) -> bool:
        return not self.checked or self.checked.repeats

    @property
    def driven(self) -> bool:
        return self.started.driven

    def agent_seconds_left(self) -> float:
        """By this machine's clock, so only for the Run's Host. Infinite where there is no limit."""
        used = self.agent_seconds
        if self._agent_is_working:
            used += self.attempts[-1].seconds_at(time.monotonic_ns()) - self.attempts[-1].seconds
        return (self.config.agent_timeout_seconds or math.inf) - used

    @property
    def agent_seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def last_exit(self) -> events.AgentEnded | None:
        return self.attempts[-1].ended if self.attempts else None

    @property
    def usage(self) -> Usage:
        """The sum over all starts of the Agent. Where one start's part is unknown, so is the sum."""
        return total(attempt.ended.report.usage if attempt.ended else Usage() for attempt in self.attempts)

    @property
    def enforced(self) -> tuple[str, ...]:
        """The promises that held under every Host of this Run."""
        return tuple(
            name for name in self.executions[0].enforced if all(name in e.enforced for e in self.executions)
        )

    @property
    def complete(self) -> bool:
        """Whether nothing is left for `resume` to do."""
        return self.ended is not None and not self.ended.resumable

    @property
    def needs_agent(self) -> bool:
        """Whether the Agent has yet to have its full chance."""
        if self.candidates or self.complete:
            return False
        last = self.last_exit
        return not last or last.reason in (None, "evaluation_failed") or last.report.failure is not None
