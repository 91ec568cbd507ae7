"""A Trace: a seed, the actions played from it, and all that was observed."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import msgspec

from .._fields import Checked, Seconds, Seed, instance_of, tuple_of
from ..errors import ConfigError
from .adapter.contract import Action, Fields, Observation
from .versioned import Versioned


@dataclass(frozen=True)
class TraceStep(Checked):
    action: Action
    observation: Annotated[Observation, instance_of(Observation)]


@dataclass(frozen=True)
class Trace(Checked, Versioned):
    """One Episode. Each action is legal in the observation before it."""

    schema: ClassVar[str] = "evopolicygym/trace/v1"

    environment_seed: Seed
    dt: Seconds
    initial: Annotated[Observation, instance_of(Observation)]
    steps: Annotated[tuple[TraceStep, ...], tuple_of(TraceStep)] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for number, (before, step) in enumerate(zip(self.observations, self.steps, strict=False), 1):
            if before.outcome != "running" or step.action not in before.legal_actions:
                raise ConfigError(f"action {step.action} is not legal at step {number}")
            if len(step.observation.features) != len(before.features):
                raise ConfigError(f"the number of features changes at step {number}")

    @property
    def actions(self) -> tuple[int, ...]:
        return tuple(step.action for step in self.steps)

    @property
    def observations(self) -> tuple[Observation, ...]:
        """`initial`, then the observation after each action."""
        return (self.initial, *(step.observation for step in self.steps))

    @property
    def final(self) -> Observation:
        return self.steps[-1].observation if self.steps else self.initial

    @property
    def finding(self) -> str:
        """The text of the failure that ends the Trace, or ""."""
        return self.final.finding

    @property
    def total_reward(self) -> float:
        return sum((step.observation.reward for step in self.steps), 0.0)

    def _to_document(self) -> dict[str, Any]:
        # As a JSON number, a 64-bit seed would be rounded by JavaScript and Lua.
        return vars(self) | {"environment_seed": str(self.environment_seed)}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        stored = msgspec.convert(document, _StoredTrace)
        steps = tuple(TraceStep(step.action, step.observation.restore()) for step in stored.steps)
        return cls(int(stored.environment_seed), stored.dt, stored.initial.restore(), steps)


class _StoredObservation(Fields, array_like=False, forbid_unknown_fields=True):
    def restore(self) -> Observation:
        return Observation(*msgspec.structs.astuple(self))


class _StoredStep(msgspec.Struct, forbid_unknown_fields=True):
    action: int
    observation: _StoredObservation


class _StoredTrace(msgspec.Struct, forbid_unknown_fields=True):
    environment_seed: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,20}\Z")]
    dt: float
    initial: _StoredObservation
    steps: list[_StoredStep]
