"""A Trace: a seed, the actions played from it, and all that was observed."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from .._base.fields import Checked, Count, Positive, Seconds, Seed
from ..errors import ConfigError
from .adapter.actions import Call, Move, NamedMove, name_move
from .adapter.contract import Action, Fields, Observation
from .versioned import SeedText, Versioned


class Route(NamedTuple):
    """The way to a state, in a form that another environment object can follow."""

    seed: int
    script: tuple[NamedMove, ...]


@dataclass(frozen=True)
class TraceStep(Checked):
    action: Action
    observation: Observation
    argument: str | int | None = None

    @property
    def move(self) -> Move:
        return self.action if self.argument is None else Call(self.action, self.argument)


@dataclass(frozen=True)
class Trace(Checked, Versioned):
    """One Episode. Each action is legal in the observation before it."""

    schema: ClassVar[str] = "evopolicygym/trace/v2"
    older_schemas: ClassVar[tuple[str, ...]] = ("evopolicygym/trace/v1",)  # it has only fewer fields

    environment_seed: Seed
    dt: Seconds
    initial: Observation
    steps: tuple[TraceStep, ...] = ()
    action_names: tuple[str, ...] = field(default=(), compare=False)  # what the ids meant at the time
    # In how many of how many replays the finding came again; None until it has been shrunk and replayed.
    reproduced: tuple[Count, Positive] | None = field(default=None, compare=False)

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
    def script(self) -> tuple[NamedMove, ...]:
        """What `play` takes: each action's name, or else its id, paired with its argument if any."""
        return tuple(name_move(step.move, self.action_names) for step in self.steps)

    @property
    def route(self) -> Route:
        return Route(self.environment_seed, self.script)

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
    def detail(self) -> str:
        return self.final.detail

    @property
    def flaky(self) -> bool:
        """Whether some replay did not show the finding."""
        return self.reproduced is not None and self.reproduced[0] < self.reproduced[1]

    @property
    def total_reward(self) -> float:
        return sum((step.observation.reward for step in self.steps), 0.0)

    def _to_document(self) -> dict[str, Any]:
        return vars(self) | {"environment_seed": str(self.environment_seed)}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        stored = msgspec.convert(document, _StoredTrace)
        steps = tuple(TraceStep(s.action, s.observation.restore(), s.argument) for s in stored.steps)
        seed, initial = int(stored.environment_seed), stored.initial.restore()
        return cls(seed, stored.dt, initial, steps, stored.action_names, stored.reproduced)


class _StoredObservation(Fields, array_like=False, forbid_unknown_fields=True):
    def restore(self) -> Observation:
        return Observation(*msgspec.structs.astuple(self))


class _StoredStep(msgspec.Struct, forbid_unknown_fields=True):
    action: int
    observation: _StoredObservation
    argument: str | int | None = None


class _StoredTrace(msgspec.Struct, forbid_unknown_fields=True):
    environment_seed: SeedText
    dt: float
    initial: _StoredObservation
    steps: list[_StoredStep]
    action_names: tuple[str, ...] = ()
    reproduced: tuple[int, int] | None = None
