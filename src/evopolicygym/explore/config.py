"""The settings of a search."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from .._base.fields import Checked, Count, Finite, Positive, Seconds, Seed
from ..errors import ConfigError
from .adapter.contract import ActionCount

DT = 1 / 60
HORIZON = 32
MAX_STEPS = 100_000
MAX_SHRINK_STEPS = 100_000

Chance = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True, kw_only=True)
class EvolutionConfig(Checked):
    """The `"evolution"` strategy. The last three fields shape the network under every strategy."""

    population: Positive = 24  # Episodes in a generation
    elites: Positive = 6
    random_chance: Chance = 0.2  # at each tick, of a random action in place of the elite's
    network_chance: Chance = 0.2  # likewise, of the network's
    coverage_weight: Finite = 1.0  # fitness for each distinct label of an Episode
    failure_weight: Finite = 10.0  # fitness for ending in a failure
    width: Annotated[int, Meta(ge=1, le=1024)] = 16
    updates: Count = 20  # gradient steps on the elites after each generation
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.elites > self.population:
            raise ConfigError(f"elites ({self.elites}) cannot be more than population ({self.population})")
        if self.random_chance + self.network_chance > 1:
            raise ConfigError("random_chance and network_chance cannot add up to more than 1")


@dataclass(frozen=True, kw_only=True)
class ExploreConfig(Checked):
    action_count: ActionCount | None = None  # ids run from 0 to this, less one; None asks the environment
    horizon: Positive = HORIZON  # most actions in an Episode
    max_steps: Positive | None = MAX_STEPS  # calls of `step` in the search
    max_seconds: Seconds | None = None  # of the search, without shrinking
    max_findings: Positive = 16
    max_shrink_steps: Count = MAX_SHRINK_STEPS  # further calls, for each finding
    dt: Seconds = DT
    environment_seed: Seed = 1
    environment_seed_count: Annotated[int, Meta(ge=1, le=2**20)] = 1  # counting up from environment_seed
    search_seed: Seed = 2
    learning_seed: Seed = 3
    strategy: Literal["coverage", "random", "evolution"] = "coverage"
    cover: tuple[str, ...] = ()  # Python packages whose lines guide the default strategy
    evolution: EvolutionConfig = field(default_factory=EvolutionConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cover and self.strategy != "coverage":
            raise ConfigError(f"cover guides only the 'coverage' strategy, not {self.strategy!r}")
