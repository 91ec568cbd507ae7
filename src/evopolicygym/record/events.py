"""The lines of a Run's journal.

A change after which stored lines no longer read needs a new `FORMAT` and a migration.
"""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ..artifacts import ArtifactRetention
from ..results import EpisodeSummary, RunTerminalReason, ScoreDirection
from .config import RunConfig
from .usage import AgentReport

FORMAT = "evopolicygym/record/v1"

# Both become file names.
Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
SubmissionId = Annotated[str, Meta(pattern=r"^submission-[0-9]{6,}\Z")]
type Stage = Literal["submission", "validation", "assessment"]


class StoredSnapshot(Struct, frozen=True):
    digest: Digest
    files: dict[str, Digest]


class StoredArtifact(Struct, frozen=True):
    name: str
    media_type: str
    retention: ArtifactRetention
    sha256: Digest
    size: int


class StoredEvaluation(Struct, frozen=True):
    score: float
    episodes: tuple[EpisodeSummary, ...]
    content: Digest
    trajectories: Digest

    @property
    def policy_failures(self) -> int:
        return sum(episode.failure is not None for episode in self.episodes)


class StoredBenchmark(Struct, frozen=True):
    """A BenchmarkSpec, its values in JSON form."""

    id: str
    description: str
    observation_space: Any
    action_space: Any
    metadata: dict[str, Any]
    max_episode_steps: int
    primary_metric: str
    score_direction: ScoreDirection
    environment_parameters: dict[str, Any]
    environment_digest: Digest


class Origin(Struct, frozen=True, kw_only=True):
    """The names by which the command line finds the Benchmark and the Agent again."""

    benchmark: str | None = None
    options: dict[str, Any] = {}
    agent: str | None = None
    agent_options: dict[str, Any] = {}
    command: str | None = None


class Confined(Struct, frozen=True):
    """`sandbox` holds the fields of a SandboxExecution, or None for the unsafe mode."""

    sandbox: dict[str, Any] | None
    enforced: tuple[str, ...]


def _name(class_name: str) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", class_name).lower()


class Event(Struct, kw_only=True, tag_field="event", tag=_name):
    time_unix_ns: int = 0  # the journal sets both
    monotonic_ns: int = 0


class RunStarted(Event):
    format: str
    version: str
    config: RunConfig
    benchmark: StoredBenchmark
    pool_digest: Digest
    initial_program: StoredSnapshot
    skills: dict[str, StoredSnapshot]
    execution: Confined
    origin: Origin


class RunResumed(Event):
    version: str
    execution: Confined


class AgentStarted(Event):
    identity: dict[str, str]
    command: tuple[str, ...]
    stdout_media_type: str
    hosts: tuple[str, ...]
    paths: tuple[str, ...]


class AgentWorking(Event):
    """Marks the time, so that a killed Host does not give the Agent its time again."""


class HostRefused(Event):
    host: str


class EvaluationProgressed(Event):
    stage: Stage
    submission_id: SubmissionId
    done: int
    total: int


class SubmissionPublished(Event):
    """This one line commits a Submission and charges for it."""

    submission_id: SubmissionId
    program: StoredSnapshot
    episode_indices: tuple[int, ...]
    episodes_remaining: int
    evaluation: StoredEvaluation
    artifacts: tuple[StoredArtifact, ...]


class CandidatesNamed(Event):
    submission_ids: tuple[SubmissionId, ...]
    host_picked: bool


class AgentEnded(Event):
    reason: RunTerminalReason | None  # None: its Host was stopped
    cause: str | None
    exit_status: int | None
    seconds: float
    report: AgentReport


class CandidateValidated(Event):
    submission_id: SubmissionId
    evaluation: StoredEvaluation


class CandidateSelected(Event):
    submission_id: SubmissionId


class ProgramAssessed(Event):
    submission_id: SubmissionId
    evaluation: StoredEvaluation


class RunEnded(Event):
    terminal_reason: RunTerminalReason
    cause: str | None
    resumable: bool


type AnyEvent = (
    RunStarted
    | RunResumed
    | AgentStarted
    | AgentWorking
    | HostRefused
    | EvaluationProgressed
    | SubmissionPublished
    | CandidatesNamed
    | AgentEnded
    | CandidateValidated
    | CandidateSelected
    | ProgramAssessed
    | RunEnded
)
