"""A Benchmark from an Environment and its description: seeds, splits, scoring and traces are supplied."""

import dataclasses
import hashlib
import itertools
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base.fields import finite
from ..errors import BenchmarkError, ConfigError, suggestion
from ..policy import PolicyValue, copy_policy_value
from ..results import Feedback
from ..spaces import parse
from . import failure
from .contract import SPLITS, BenchmarkSpec, Environment, EpisodeRecord, EpisodeSpec, Step, not_a_step
from .generators import seed_spaces
from .opening import open_environment
from .pictures import (
    ABOUT_OBSERVATION_SHEETS,
    contact_sheets,
    describe_contact_sheets,
    image_place,
    observation_sheets,
)

_FAILURE_RULE = (
    "The score is the mean over all Episodes. A completed Episode counts with its return. A failed one "
    "counts with failure_score, or with the lowest return in its Evaluation if that is lower still."
)
_TRACES = (
    "Feedback has a file artifacts/traces/NNNN.npz for each Episode, numbered by position in the "
    "Submission. numpy.load(path) gives 'observations' (the first is from reset), 'actions' and 'rewards'. "
    "Dicts and tuples are split into arrays such as 'observations.key'. Large observations are thinned out, "
    "though the first trace keeps all of its first 16 MiB: 'observation_steps' says after how many Actions "
    "each was seen."
)


class SimpleBenchmark:
    """Scores the mean return of the Environments that `environment(seed)` builds.

    `failure_score` is what a failed Episode scores: give the lowest return that legal play can reach.
    It defaults to the low end of `score_range`; without that, poor play is measured when an Episode fails.
    `target` and `score_range` are as in the `Benchmark` protocol.
    `success` says in words what counts as one; the last Step then reports `metrics={"success": bool}`.
    `contact_sheet` adds pictures of that many Episodes to Feedback; the Environment needs `render()`.
    `seed_bits` is for simulators that take only small seeds.
    """

    target: float | None = None
    score_range = (-math.inf, math.inf)

    def __init__(
        self,
        environment: Callable[[int], Environment],
        *,
        id: str,
        description: str,
        observation_space: PolicyValue,
        action_space: PolicyValue,
        max_episode_steps: int,
        failure_score: float | None = None,
        success: str | None = None,
        metadata: Mapping[str, PolicyValue] | None = None,
        environment_parameters: Mapping[str, PolicyValue] | None = None,
        contact_sheet: int = 0,
        parallel_safe: bool = False,
        seed_bits: int = 64,
        target: float | None = None,
        score_range: tuple[float, float] | None = None,
    ) -> None:
        if not callable(environment):
            kind = type(environment).__name__
            raise ConfigError(f"environment is a {kind}; pass the class, or a function that takes the seed")
        _refuse_gymnasium(observation_space=observation_space, action_space=action_space)
        if seed_bits not in range(31, 65):
            raise ConfigError(f"seed_bits must be from 31 to 64, not {seed_bits!r}")
        if target is not None:
            self.target = finite(target, "target")
        self.failure_score = None if failure_score is None else finite(failure_score, "failure_score")
        if score_range is not None:
            low, high = _bounds(score_range)
            if self.failure_score is None and math.isfinite(low):
                self.failure_score = low
            self.score_range = (low if self.failure_score is None else min(low, self.failure_score), high)
        self._image = image_place(parse(observation_space))
        notes = {
            "failure_rule": failure.RULE if self.failure_score is None else _FAILURE_RULE,
            "success": success,
            "traces": _TRACES,
            "contact_sheets": describe_contact_sheets(contact_sheet),
            "observation_sheets": None if self._image is None else ABOUT_OBSERVATION_SHEETS,
        }
        stated = {key: note for key, note in notes.items() if note is not None}
        self.spec = BenchmarkSpec(
            id=id,
            description=description,
            observation_space=observation_space,
            action_space=action_space,
            metadata={**(metadata or {}), "failure_score": self.failure_score, **stated},
            max_episode_steps=max_episode_steps,
            primary_metric="mean_return",
            score_direction="maximize",
            environment_parameters=environment_parameters or {},
        )
        self._measured_failure = failure.MeasuredFailure(self)
        self.parallel_safe = parallel_safe
        self._environment, self._contact_sheet, self._seed_bits = environment, contact_sheet, seed_bits
        if contact_sheet:  # fail now, and not in the Feedback of a Submission that is already paid for
            with open_environment(self.make_rendered_environment, EpisodeSpec(0)) as drawn:
                drawn.reset()
                drawn.render()

    def episodes(self, split: str, *, seed: int, count: int) -> list[EpisodeSpec]:
        """Distinct seeds. Their two low bits name the split, so that splits cannot overlap.

        The other bits are a hash, so that no seed leads to another.
        """
        if split not in SPLITS:
            known = ", ".join(SPLITS)
            raise ConfigError(f"there is no split {split!r}, only {known}.{suggestion(split, SPLITS)}")
        seeds: dict[int, None] = {}
        draws = itertools.count()
        while len(seeds) < count:
            hashed = hashlib.sha256(f"evopolicygym/episode-seed/v1/{split}/{seed}/{next(draws)}".encode())
            bits = int.from_bytes(hashed.digest()) >> (256 - self._seed_bits + 2)
            seeds[bits << 2 | SPLITS.index(split)] = None
        return [EpisodeSpec(environment_seed) for environment_seed in seeds]

    def make_environment(self, episode: EpisodeSpec) -> Environment:
        environment = self._environment(episode.environment_seed)
        seed_spaces([environment], episode.environment_seed)
        return _StepLimit(environment, self.spec)

    def make_rendered_environment(self, episode: EpisodeSpec) -> Any:
        """An Environment that plays like the scoring one, and whose `render()` gives an RGB array."""
        environment = self.make_environment(episode)
        if not hasattr(environment, "render"):
            environment.close()
            raise BenchmarkError(f"{self.spec.id} has no pictures: its Environment needs a render() method")
        return environment

    def feedback(self, episodes: Sequence[EpisodeRecord]) -> Feedback:
        from .traces import traces

        failed = self._failed_score(episodes) if any(record.policy_failure for record in episodes) else 0.0
        scores = [failed if record.policy_failure else record.total_reward for record in episodes]
        completed = [record.total_reward for record in episodes if not record.policy_failure]
        arrays, figures = self._extras(episodes)
        files = traces(episodes, arrays)
        content: dict[str, Any] = {
            "episodes": len(episodes),
            "policy_failures": len(episodes) - len(completed),
            "completed_mean_return": statistics.fmean(completed) if completed else None,
            "traced_episodes": len(files),
            "scores": scores,
            "steps": [record.steps for record in episodes],
            **figures,
        }
        if "success" in self.spec.metadata:
            successes = [_succeeded(record) for record in episodes]
            content |= {"success_rate": statistics.fmean(successes), "successes": successes}
        files += contact_sheets(self.make_rendered_environment, episodes[: self._contact_sheet])
        if self._image is not None:
            files += observation_sheets(self._image, episodes)
        return Feedback(statistics.fmean(scores), content, tuple(files))

    def _extras(self, episodes: Sequence[EpisodeRecord]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """More arrays for each Episode's trace, and more of Feedback's content."""
        return [], {}

    def _failed_score(self, episodes: Sequence[EpisodeRecord]) -> float:
        space = parse(self.spec.observation_space)
        for record in episodes:
            # Checking every step would slow them all, so only the observation that a Policy failed on is.
            if record.policy_failure and record.steps:
                (last,) = record.observations([record.steps])
                if problem := space.mismatch(last, f"the observation of step {record.steps}"):
                    raise BenchmarkError(problem)
        score = self._measured_failure.score(episodes) if self.failure_score is None else self.failure_score
        return min(score, *(record.total_reward for record in episodes))


def _bounds(score_range: object) -> tuple[float, float]:
    match score_range:
        case [int() | float() as low, int() | float() as high] if low <= high:
            return float(low), float(high)
    raise ConfigError(f"score_range must be two numbers, (low, high), not {score_range!r:.60}")


def _refuse_gymnasium(**spaces: object) -> None:
    for name, space in spaces.items():
        if type(space).__module__.startswith(("gymnasium.", "gym.")):
            raise ConfigError(
                f'{name} is a Gymnasium space; write a dict, such as {{"type": "discrete", "n": 2}} or '
                '{"type": "box", "shape": [3], "low": -1, "high": 1}. See Spaces in docs/gymnasium.md'
            )


def _succeeded(record: EpisodeRecord) -> bool:
    if record.policy_failure or not record.steps:
        return False
    metrics = record.transitions[-1].step.metrics
    return isinstance(metrics, dict) and bool(metrics.get("success"))


class _StepLimit:
    """Truncates an Episode at the limit, so that the author's Environment need not count."""

    def __init__(self, environment: Environment, spec: BenchmarkSpec) -> None:
        self._environment, self._left = environment, spec.max_episode_steps
        self._step, self._space = environment.step, parse(spec.observation_space)

    def reset(self) -> PolicyValue:
        observation = self._environment.reset()
        if problem := self._space.mismatch(observation, "the first observation"):
            copy_policy_value(observation, "the first observation")  # has better words for a NumPy value
            if type(observation) is tuple and len(observation) == 2 and type(observation[1]) is dict:
                problem += ". Return the observation alone, with no info"
            raise BenchmarkError(problem)
        return observation

    def step(self, action: PolicyValue) -> Step:
        if not isinstance(step := self._step(action), Step):
            raise BenchmarkError(not_a_step(step))
        self._left -= 1
        return step if self._left or step.done else dataclasses.replace(step, truncated=True)

    def close(self) -> None:
        if close := getattr(self._environment, "close", None):
            close()

    @property
    def render(self) -> Any:
        return self._environment.render  # type: ignore[attr-defined]
