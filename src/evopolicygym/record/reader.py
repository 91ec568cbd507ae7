"""Read a Run's record, finished or not."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .._base.files import StrPath
from .._base.wire import decode, decode_stream
from ..artifacts import Artifact
from ..authoring.contract import EpisodeSpec
from ..errors import RecordError
from ..policy import PolicyValue
from ..program import Program
from ..results import (
    AssessmentResult,
    Feedback,
    RunResult,
    SubmissionResult,
    ValidationCandidateResult,
    ValidationResult,
)
from ..skills import AgentSkill
from . import events
from .journal import read_events
from .state import RunState
from .store import Store

MESSAGES = "messages.jsonl"
"""In the Agent's folder: the chat messages that the caller of a driven Run has attached."""
_ARTIFACT_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Trajectory:
    """Enough to play a recorded Episode again without its Policy."""

    episode: EpisodeSpec
    policy_seed: int
    actions: list[PolicyValue]
    rewards: list[float]


def decode_trajectories(content: bytes) -> Iterator[Trajectory]:
    for seed, scenario, policy_seed, actions, rewards in decode_stream(content):
        yield Trajectory(EpisodeSpec(seed, scenario), policy_seed, list(decode_stream(actions)), rewards)


class _ArtifactOnDisk(Artifact):
    def __init__(self, stored: events.StoredArtifact, store: Store) -> None:
        vars(self).update(name=stored.name, media_type=stored.media_type, retention=stored.retention)
        self._stored, self._store = stored, store

    @property
    def content(self) -> bytes:
        return self._store.get(self._stored.sha256)

    @property
    def size(self) -> int:
        return self._stored.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Artifact) and astuple(self) == astuple(other)

    __hash__ = Artifact.__hash__


class Record:
    """`state` is the journal as it stood when this was opened. Programs and Feedback are read on demand."""

    def __init__(self, path: StrPath, state: RunState | None = None) -> None:
        self.path = Path(path).resolve()
        self.objects = Store(self.path / "objects")
        self.state = state or _fold(self.path)

    def bulk(self, submission_id: str) -> Store:
        """Each Submission's bulk artifacts have a folder, which goes as a whole."""
        return Store(self.path / "bulk" / submission_id)

    def store_of(self, submission_id: str, artifact: events.StoredArtifact) -> Store:
        return self.bulk(submission_id) if artifact.retention == "bulk" else self.objects

    def retained(self, submission: events.SubmissionPublished) -> list[events.StoredArtifact]:
        return [artifact for artifact in submission.artifacts if self.has(submission.submission_id, artifact)]

    def has(self, submission_id: str, artifact: events.StoredArtifact) -> bool:
        return artifact.retention != "bulk" or self.bulk(submission_id).path(artifact.sha256).exists()

    def agent_folder(self, attempt: int) -> Path:
        """Holds `task.md`, `stdout.log` and `stderr.log` of the Agent's start number `attempt`, from 1."""
        return self.path / "agent" / str(attempt)

    def program(self, submission_id: str | None = None) -> Program:
        """A Submission's Program, or with no id the initial one."""
        stored = (
            self.state.submissions[submission_id].program
            if submission_id
            else self.state.started.initial_program
        )
        return Program({name: self.objects.get(digest) for name, digest in stored.files.items()})

    def skills(self) -> list[AgentSkill]:
        return [
            AgentSkill(name, {path: self.objects.get(digest) for path, digest in stored.files.items()})
            for name, stored in self.state.started.skills.items()
        ]

    def content(self, evaluation: events.StoredEvaluation) -> Any:
        return decode(self.objects.get(evaluation.content))

    def trajectories(self, evaluation: events.StoredEvaluation) -> Iterator[Trajectory]:
        """One for each of `evaluation.episodes`."""
        return decode_trajectories(self.objects.get(evaluation.trajectories))

    def result(self, artifact_bytes: float = _ARTIFACT_BYTES) -> RunResult:
        """The newest `artifact_bytes` of artifacts are in memory. Older ones are read from here when used."""
        if not (ended := (state := self.state).ended):
            raise RecordError(f"the Run in {self.path} has not ended; resume it")
        submissions = self._submissions(artifact_bytes)
        final = state.final_submission_id
        return RunResult(
            submissions[final].program if final else None,
            final,
            tuple(submissions.values()),
            ended.terminal_reason,
            state.candidates.submission_ids if state.candidates else (),
            self._validation(),
            self._assessment(),
            bool(state.candidates and state.candidates.host_picked),
            ended.cause,
            state.figures.reward if state.figures else None,
        )

    def submission(self, submission_id: str) -> SubmissionResult:
        return self._submission(self.state.submissions[submission_id], self.objects.get, in_memory=True)

    def _submissions(self, room: float) -> dict[str, SubmissionResult]:
        get = cache(self.objects.get)  # Programs share their unchanged files in memory too
        results = {}
        for name, entry in reversed(self.state.submissions.items()):
            room -= sum(artifact.size for artifact in entry.artifacts)
            results[name] = self._submission(entry, get, in_memory=room >= 0)
        return dict(reversed(results.items()))

    def _submission(
        self, entry: events.SubmissionPublished, get: Callable[[str], bytes], in_memory: bool
    ) -> SubmissionResult:
        name = entry.submission_id
        artifacts: list[Artifact] = [_ArtifactOnDisk(a, self.store_of(name, a)) for a in self.retained(entry)]
        if in_memory:
            artifacts = [Artifact(*astuple(artifact)) for artifact in artifacts]
        return SubmissionResult(
            name,
            Program({path: get(digest) for path, digest in entry.program.files.items()}),
            entry.episode_indices,
            len(entry.episode_indices),
            entry.episodes_remaining,
            Feedback(entry.evaluation.score, self.content(entry.evaluation), tuple(artifacts)),
            entry.evaluation.episodes,
        )

    def _scored(self, submission_id: str, evaluation: events.StoredEvaluation) -> dict[str, Any]:
        return {
            "submission_id": submission_id,
            "program_digest": self.state.submissions[submission_id].program.digest,
            "score": evaluation.score,
            "episodes": len(evaluation.episodes),
            "policy_failures": evaluation.policy_failures,
            "feedback_content": self.content(evaluation),
        }

    def _validation(self) -> ValidationResult | None:
        state, spec = self.state, self.state.started.benchmark
        if not (config := state.config.validation) or not state.final_submission_id:
            return None
        candidates = tuple(
            ValidationCandidateResult(**self._scored(*entry)) for entry in state.validated.items()
        )
        return ValidationResult(
            config.split,
            config.episodes_per_candidate,
            spec.primary_metric,
            spec.score_direction,
            candidates,
            state.final_submission_id,
        )

    def _assessment(self) -> AssessmentResult | None:
        state, spec = self.state, self.state.started.benchmark
        if not (state.config.assessment and state.assessment and state.final_submission_id):
            return None
        return AssessmentResult(
            split=state.config.assessment.split,
            primary_metric=spec.primary_metric,
            score_direction=spec.score_direction,
            **self._scored(state.final_submission_id, state.assessment),
        )


def _fold(path: Path) -> RunState:
    lines = read_events(path)
    if not isinstance(first := next(lines, None), events.RunStarted):
        raise RecordError(f"the Run in {path} was stopped before it began; start it again")
    state = RunState(first)
    for event in lines:
        state.apply(event)
    return state
