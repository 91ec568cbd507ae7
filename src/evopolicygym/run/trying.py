"""`try`: would a Program have acted otherwise in a Submission's Episodes?

It meets only observations that the Agent holds already: those of a trace, up to the first that it leaves
out. They are played again rather than read, as a trace does not keep their Python types.
"""

from dataclasses import dataclass

from .._base.wire import encode
from ..authoring.contract import Benchmark
from ..authoring.opening import open_environment
from ..authoring.replay import replay
from ..authoring.traces import trace_name, unbroken_observations
from ..errors import SessionError
from ..policy import PolicyValue
from ..program import Program
from ..record import Record, Trajectory
from ..record.events import SubmissionPublished
from ..results import EpisodeSummary
from .rehearsal import Script, rehearse
from .stages import Stages

_MOST_EPISODES, _MOST_CHANGES, _LONGEST_TEXT = 8, 3, 600


@dataclass(frozen=True)
class Change:
    """`recorded` is None where the Submission's Policy failed, and `action` where this one does."""

    episode_index: int
    step: int
    recorded: str | None
    action: str | None
    failure: str | None = None


@dataclass(frozen=True)
class TryResult:
    submission_id: str
    episode_indices: list[int]
    """Those that were tried: the first few that have a trace."""
    actions_compared: int
    same_actions: bool
    first_differences: list[Change]
    """A few, and at most one for each Episode: after it, the recorded observations no longer apply."""
    output: str


def try_program(
    program: Program, record: Record, submission: SubmissionPublished, stages: Stages
) -> TryResult:
    config = record.state.config
    if not record.state.repeats:
        raise SessionError("invalid_request", "This Benchmark's Episodes cannot be played again alike.")
    if not (episodes := _traced_episodes(record, submission, stages.benchmark)):
        message = f"{submission.submission_id} has no trace with an Episode's first observations unthinned."
        raise SessionError("invalid_request", message)
    summaries = rehearse(program, stages, config, [(e.script, e.trajectory.policy_seed) for e in episodes])
    found = (
        episode.change(now, config.policy_details) for episode, now in zip(episodes, summaries, strict=True)
    )
    changes = [change for change in found if change]
    output = summaries[0].output[-_LONGEST_TEXT:] if config.policy_details else ""
    indices, compared = [e.index for e in episodes], sum(e.compared for e in episodes)
    return TryResult(
        submission.submission_id, indices, compared, not changes, changes[:_MOST_CHANGES], output
    )


@dataclass
class _Episode:
    benchmark: Benchmark
    index: int
    summary: EpisodeSummary
    trajectory: Trajectory
    observations: int
    """How many the Agent holds, from the start."""
    compared: int = 0
    difference: Change | None = None

    def script(self) -> Script:
        actions, self.compared = self.trajectory.actions, 0
        with open_environment(self.benchmark.make_environment, self.trajectory.episode) as environment:
            observation, steps = environment.reset(), replay(environment, actions, self.trajectory.rewards)
            for step, recorded in enumerate(actions[: self.observations]):
                action = yield observation
                self.compared += 1
                if encode(action) != encode(recorded):
                    self.difference = Change(self.index, step, _shown(recorded), _shown(action))
                    return
                observation = next(steps).observation
            if self.summary.failure and self.observations > len(actions):
                # The Environment is not asked whether it would take this one.
                self.difference = Change(self.index, len(actions), None, _shown((yield observation)))

    def change(self, now: EpisodeSummary, details: bool) -> Change | None:
        if not now.failure:
            return self.difference
        actions = self.trajectory.actions
        recorded = _shown(actions[now.steps]) if now.steps < len(actions) else None
        why = f"{now.failure}: {(now.detail or '')[-_LONGEST_TEXT:]}" if details else now.failure
        return Change(self.index, now.steps, recorded, None, why)


def _traced_episodes(record: Record, submission: SubmissionPublished, benchmark: Benchmark) -> list[_Episode]:
    artifacts = {artifact.name: artifact for artifact in record.retained(submission)}
    evaluation, found = submission.evaluation, list[_Episode]()
    recorded = zip(
        submission.episode_indices, evaluation.episodes, record.trajectories(evaluation), strict=True
    )
    for position, (index, summary, trajectory) in enumerate(recorded):
        if (trace := artifacts.get(trace_name(position))) and len(found) < _MOST_EPISODES:
            path = record.store_of(submission.submission_id, trace).path(trace.sha256)
            if (held := unbroken_observations(path)) > min(1, summary.steps):
                found.append(_Episode(benchmark, index, summary, trajectory, held))
    return found


def _shown(action: PolicyValue) -> str:
    return f"{action!r:.200}"
