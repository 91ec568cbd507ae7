"""The lines of a Run's journal.

A new field has a default, which stands for what older records left unsaid. Anything else that older lines
need is made up for in `migrations.py`.
"""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from .._base.intervals import Bounds, Estimate
from ..artifacts import ArtifactRetention
from ..results import EpisodeSummary, RunTerminalReason, ScoreDirection
from .config import RunConfig
from .usage import AgentReport

FORMAT = "evopolicygym/record/v1"
RANDOM_PLAY, EXPERT = "random", "expert"  # the references that are no Submission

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

    @property
    def has_stand_in_failure_score(self) -> bool:
        """Before an unknown failure score was measured, a billion for each step stood in for it."""
        return bool(self.metadata.get("failure_score") == -1e9 * self.max_episode_steps)

    def essentials(self) -> dict[str, Any]:
        """All that changes play or score. Prose, which may be reworded, is left out."""
        fields = structs.asdict(self)
        del fields["description"]
        if self.has_stand_in_failure_score:
            fields["metadata"] = self.metadata | {"failure_score": None}
        described = ("observation_space", "action_space", "metadata")
        return fields | {name: _without_prose(fields[name]) for name in described}


def _without_prose(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_prose(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_prose(item) for key, item in value.items() if not is_prose(item)}
    return None if is_prose(value) else value


def is_prose(value: Any) -> bool:
    """Two words in a row. A name, or a text space's characters, has none."""
    return isinstance(value, str) and bool(re.search(r"\w[,.:;]? +\w", value))


class Origin(Struct, frozen=True, kw_only=True):
    """The names by which the command line finds the Benchmark and the Agent again."""

    benchmark: str | None = None
    options: dict[str, Any] = {}
    agent: str | None = None
    agent_options: dict[str, Any] = {}
    command: str | None = None


class Confined(Struct, frozen=True):
    sandbox: dict[str, Any] | None
    """The back end's settings; None if it confines nothing."""
    enforced: tuple[str, ...]
    backend: str = ""
    defaults: tuple[str, ...] = ()
    """The settings that the operator left as they were."""


class Provenance(Struct, frozen=True):
    """Where a Host ran. A difference in any of it can change an Episode."""

    python: str
    processor: str
    packages: dict[str, str]
    """The versions of NumPy, the Benchmark's package and its simulator."""

    def by_name(self) -> dict[str, str]:
        return {"Python": self.python, **self.packages, "processor": self.processor}

    def differences(self, now: Provenance) -> list[str]:
        before, after = self.by_name(), now.by_name()
        return [
            f"{name} was {was} and is {after[name]}"
            for name, was in before.items()
            if after.get(name, was) != was
        ]


class CurvePoint(Struct, frozen=True):
    episodes_spent: int
    submission_id: SubmissionId
    score: float


class Figures(Struct, frozen=True):
    """What Feedback added, on the held-out Episodes. None: it is unknown, or there is no such thing."""

    first_score: float | None = None
    random_score: float | None = None
    top_score: float | None = None
    gain: Estimate | None = None
    reward: float | None = None
    curve: tuple[CurvePoint, ...] | None = None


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
    provenance: Provenance | None = None
    label: str | None = None
    """The operator's name for a Benchmark whose id tells the Agent less."""
    private_options: dict[str, int] = {}
    """Such as a World's task number. They are kept like the seed."""
    target: float | None = None
    score_range: Bounds = (None, None)
    driven: bool = False
    """Whether the Agent was the caller's own code, which nothing confined."""


class RunResumed(Event):
    version: str
    execution: Confined
    provenance: Provenance | None = None


class BenchmarkChecked(Event):
    repeats: bool
    """False if one Episode came out differently when it was played twice."""
    same_episode: bool
    """Whether every seed played the same Episode, so that nothing is held out."""


class AgentStarted(Event):
    identity: dict[str, str]
    command: tuple[str, ...]
    stdout_media_type: str
    hosts: tuple[str, ...]
    paths: tuple[str, ...]


class AgentWorking(Event):
    """Marks the time, so that a killed Host does not give the Agent its time again."""

    cost_usd: float | None = None
    """So far, where its tool tells that as it goes."""


class AgentPaused(Event):
    """The Host stood still, as after Ctrl-Z, and so did the Agent. That is nobody's time."""

    seconds: float


class HostRefused(Event):
    host: str


class EvaluationProgressed(Event):
    stage: Stage
    submission_id: str
    """Or the name of a reference, such as "random"."""
    done: int
    total: int
    failures: int = 0
    seconds_left: float | None = None
    """An estimate: for a Submission, of itself; for the other stages, of all that the Run has left."""


class SubmissionPublished(Event):
    """This one line commits a Submission and charges for it."""

    submission_id: SubmissionId
    program: StoredSnapshot
    episode_indices: tuple[int, ...]
    episodes_remaining: int
    evaluation: StoredEvaluation
    artifacts: tuple[StoredArtifact, ...]
    note: str = ""
    """The Agent's own reason for it."""
    logs: tuple[StoredArtifact, ...] = ()
    """What the Policy printed, for each Episode in which it did."""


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


class CandidateDropped(Event):
    """Its Validation ended in a fault of the Benchmark, and the Run was closed without it."""

    submission_id: SubmissionId
    cause: str


class CandidateSelected(Event):
    submission_id: SubmissionId


class ProgramAssessed(Event):
    submission_id: SubmissionId
    evaluation: StoredEvaluation


class ReferenceAssessed(Event):
    """`name` is "random", "expert" or a Submission's id. A fault leaves a `cause` and no `evaluation`."""

    name: str
    evaluation: StoredEvaluation | None
    cause: str | None = None


class RunMeasured(Event):
    figures: Figures


class RunEnded(Event):
    terminal_reason: RunTerminalReason
    cause: str | None
    resumable: bool


type AnyEvent = (
    RunStarted
    | RunResumed
    | BenchmarkChecked
    | AgentStarted
    | AgentWorking
    | AgentPaused
    | HostRefused
    | EvaluationProgressed
    | SubmissionPublished
    | CandidatesNamed
    | AgentEnded
    | CandidateValidated
    | CandidateDropped
    | CandidateSelected
    | ProgramAssessed
    | ReferenceAssessed
    | RunMeasured
    | RunEnded
)
