"""Read a Run's record, finished or not."""

from collections.abc import Iterator
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Trajectory:
    """Enough to play a recorded Episode again without its Policy."""

    episode: EpisodeSpec
    policy_seed: int
    actions: list[PolicyValue]
    rewards: list[float]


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
        bulk = self.bulk(submission.submission_id)
        return [a for a in submission.artifacts if a.retention != "bulk" or bulk.path(a.sha256).exists()]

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
        for seed, scenario, policy_seed, actions, rewards in decode_stream(
            self.objects.get(evaluation.trajectories)
        ):
            yield Trajectory(EpisodeSpec(seed, scenario), policy_seed, list(decode_stream(actions)), rewards)

    def result(self) -> RunResult:
        if not (ended := (state := self.state).ended):
            raise RecordError(f"the Run in {self.path} has not ended; resume it")
        submissions = self._submissions()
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

    def _submissions(self) -> dict[str, SubmissionResult]:
        get = cache(self.objects.get)  # Programs share their unchanged files in memory too
        results = {}
        for name, entry in self.state.submissions.items():
            artifacts = [
                Artifact(a.name, a.media_type, self.store_of(name, a).get(a.sha256), a.retention)
                for a in self.retained(entry)
            ]
            results[name] = SubmissionResult(
                name,
                Program({path: get(digest) for path, digest in entry.program.files.items()}),
                entry.episode_indices,
                len(entry.episode_indices),
                entry.episodes_remaining,
                Feedback(entry.evaluation.score, self.content(entry.evaluation), tuple(artifacts)),
                entry.evaluation.episodes,
            )
        return results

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
