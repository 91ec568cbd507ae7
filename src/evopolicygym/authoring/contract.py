"""What a Benchmark and its Environments promise, and the values that they exchange with the Host."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Protocol, TypeGuard, runtime_checkable

from .._base.digests import canonical, digest
from .._base.fields import Checked, Positive, Seed, Text, Value, Values, finite, tuple_of
from ..errors import ConfigError
from ..policy import PolicyValue, copy_policy_value, detaching
from ..results import Feedback, PolicyFailureCode, ScoreDirection

SPLITS = ("train", "validation", "test")


class InvalidAction(Exception):
    """Raised by `Environment.step` to refuse an Action. The Agent may read the optional reason."""


@detaching("observation_space", "action_space", "metadata", "environment_parameters")
@dataclass(frozen=True)
class BenchmarkSpec(Checked):
    """The public description of a Benchmark. Agents read all of it."""

    id: Text
    description: Text
    observation_space: Value
    action_space: Value
    metadata: Values
    max_episode_steps: Positive
    primary_metric: Text
    score_direction: ScoreDirection
    environment_parameters: Values = field(default_factory=dict)

    @cached_property
    def environment_digest(self) -> str:
        return digest("environment-parameters/v1", canonical(self.environment_parameters))

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain PolicyValues."""
        fields = {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}
        return fields | {name: dict(fields[name]) for name in ("metadata", "environment_parameters")}

    def __reduce__(self) -> tuple[Any, ...]:
        return BenchmarkSpec, tuple(self.as_dict().values())  # read-only mappings do not pickle


@detaching("scenario")
@dataclass(frozen=True)
class EpisodeSpec(Checked):
    """One trusted scenario. Neither the Policy nor the Agent ever sees it."""

    environment_seed: Seed
    scenario: Value = None


@detaching("observation", "metrics")
@dataclass(frozen=True, init=False)
class Step:
    """What one Action led to. `metrics` goes to `Benchmark.feedback`, not to the Policy."""

    observation: PolicyValue
    reward: float
    terminated: bool
    truncated: bool = False
    metrics: PolicyValue = None

    def __init__(
        self,
        observation: object,
        reward: float,
        terminated: bool,
        truncated: bool = False,
        metrics: object = None,
    ) -> None:
        if type(terminated) is not bool or type(truncated) is not bool:
            raise ConfigError("Step.terminated and Step.truncated must be plain bools; convert with bool()")
        fields = self.__dict__  # built on every step: this is the quickest way past `frozen`
        fields["observation"] = copy_policy_value(observation, "Step.observation")
        fields["reward"] = finite(reward, "Step.reward")
        fields["terminated"] = terminated
        fields["truncated"] = truncated
        fields["metrics"] = None if metrics is None else copy_policy_value(metrics, "Step.metrics")

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated


def not_a_step(value: object) -> str:
    """What to tell an author whose `step` returned `value`."""
    return f"step() returned a {type(value).__name__}; return Step(observation, reward, terminated)"


@detaching("action")
@dataclass(frozen=True)
class Transition(Checked):
    action: Value
    step: Step


@detaching("initial_observation")
@dataclass(frozen=True)
class EpisodeRecord(Checked):
    """One Episode as it was played. In records from the Host, `transitions` is read from disk on use."""

    episode: EpisodeSpec
    policy_seed: Seed
    initial_observation: Value
    transitions: Annotated[Sequence[Transition], tuple_of(Transition)]
    policy_failure: PolicyFailureCode | None = None

    @cached_property
    def total_reward(self) -> float:
        return math.fsum(self.rewards)  # `sum` rounds otherwise from one Python to the next

    @property
    def steps(self) -> int:
        return len(self.transitions)

    @property
    def actions(self) -> list[PolicyValue]:
        if isinstance(self.transitions, Columns):
            return self.transitions.actions()
        return [transition.action for transition in self.transitions]

    @property
    def rewards(self) -> list[float]:
        if isinstance(self.transitions, Columns):
            return self.transitions.rewards()
        return [transition.step.reward for transition in self.transitions]

    def observations(self, steps: Iterable[int], *, packed: bool = False) -> list[PolicyValue]:
        """What the Policy saw after each of these numbers of Actions; 0 is the initial observation.

        With `packed`, a list of floats may come as an `array.array`, which NumPy reads far sooner.
        """
        if isinstance(self.transitions, Columns):
            return [self.transitions.observation(step, packed) for step in steps]
        return [self.transitions[n - 1].step.observation if n else self.initial_observation for n in steps]

    def __getattr__(self, name: str) -> PolicyValue:
        if name != "initial_observation":
            raise AttributeError(f"an EpisodeRecord has no {name!r}")
        return self.observations([0])[0]  # the Host leaves that on disk too

    def __reduce__(self) -> tuple[Any, ...]:
        return EpisodeRecord, tuple(getattr(self, item.name) for item in dataclasses.fields(self))


class Columns(ABC):
    """An Episode by column, which on disk is several times quicker to read than by Transition."""

    @abstractmethod
    def actions(self) -> list[PolicyValue]: ...
    @abstractmethod
    def rewards(self) -> list[float]: ...
    @abstractmethod
    def observation(self, step: int, packed: bool) -> PolicyValue: ...


@runtime_checkable
class Environment(Protocol):
    """One Episode's world. The Host resets it once, and closes it on every path."""

    def reset(self) -> PolicyValue:
        """Return the first observation."""

    def step(self, action: PolicyValue) -> Step:
        """Apply the Action as it is, or raise `InvalidAction`. End by `max_episode_steps`."""

    def close(self) -> None:
        """Release what the Environment holds."""


@runtime_checkable
class Benchmark(Protocol):
    """Plans Episodes, builds their Environments and scores them.

    Set `parallel_safe = True` on a Benchmark whose Episodes share no state and need no particular
    thread: the Host may then play them in worker processes, on pickled copies of the Benchmark.

    These are optional too, and none of them reaches the Agent:

    - `target`: the score that stands for the top of the scale, or None.
    - `score_range`: (low, high), true bounds of an Episode's score, failed or not; infinite where unknown.
    - `expert()`: a Program that plays well. Its score stands for the top in place of `target`.
    - `private_options`: a mapping of integer options, given or drawn, that rebuild this Benchmark. The
      Host keeps them like seeds.
    - `label`: what the operator's records and reports call it, where `spec.id` does not tell.
    """

    @property
    def spec(self) -> BenchmarkSpec:
        """The public description."""

    def episodes(self, split: str, *, seed: int, count: int) -> Sequence[EpisodeSpec]:
        """Plan exactly `count` Episodes. Equal inputs give equal plans; splits do not overlap."""

    def make_environment(self, episode: EpisodeSpec) -> Environment:
        """Build a fresh Environment that depends on `episode` alone."""

    def feedback(self, episodes: Sequence[EpisodeRecord]) -> Feedback:
        """Score the Episodes, failed ones included, without giving away a seed or a scenario."""


def is_benchmark(value: object) -> TypeGuard[Benchmark]:
    """Unlike `isinstance` since Python 3.12, this accepts a wrapper that delegates with `__getattr__`."""
    members = ("spec", "episodes", "make_environment", "feedback")
    return not isinstance(value, type) and all(hasattr(value, name) for name in members)
