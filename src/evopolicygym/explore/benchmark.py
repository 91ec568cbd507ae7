"""Any resettable environment as a Benchmark, on which a coding Agent can evolve a Policy."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from ..authoring import InvalidAction, SimpleBenchmark, Step
from ..errors import ConfigError
from ..policy import PolicyValue
from .adapter.actions import count_actions
from .adapter.contract import Observation, Resettable
from .config import DT, HORIZON, ExploreConfig
from .errors import AdapterError
from .playing.runner import Runner


class ExploreBenchmark(SimpleBenchmark):
    """Scores the mean total reward on environments from `factory()`, a fresh one for each Episode.

    `settings` go to `SimpleBenchmark`: give `failure_score`, and a `description` of the game's rules.
    """

    def __init__(
        self,
        factory: Callable[[], Resettable],
        *,
        id: str,
        action_count: int | None = None,
        horizon: int = HORIZON,
        dt: float = DT,
        **settings: Any,
    ) -> None:
        if not callable(factory):
            raise ConfigError("ExploreBenchmark takes a class or function that builds the environment")
        with closing(_Environment(factory, dt, 0)) as probe:
            if probe.runner.actions.take_arguments:
                raise ConfigError("a Policy's Action is an int, so a Benchmark cannot have action_arguments")
            if not (count := count_actions(probe.game) if action_count is None else action_count):
                raise ConfigError("give action_count, or give the environment action_names or action_count")
            ExploreConfig(action_count=int(count), horizon=horizon, dt=dt)  # checks them
            own = getattr(probe.game, "action_names", ())[:count]
            names = [*own, *map(str, range(len(own), count))]
            feature_count = len(probe.runner.reset(0).features)
        defaults: dict[str, Any] = {
            "description": "Earn the most reward. Each Action is one of the observation's legal_actions.",
            "observation_space": {
                "type": "dict",
                "spaces": {
                    "features": {"type": "box", "shape": [feature_count], "low": None, "high": None},
                    "legal_actions": "a list of the ints that are valid Actions now",
                    "coverage": "a list of labels that describe the state",
                },
            },
            # "legal" names the key of the observation that narrows this space at each step.
            "action_space": {
                "type": "discrete",
                "n": len(names),
                "names": names,
                "legal": "legal_actions",
            },
            "success": "The environment ended the Episode with the outcome 'success'.",
        }
        parameters = {"horizon": horizon, "dt": float(dt), **settings.pop("environment_parameters", {})}
        super().__init__(
            partial(_Environment, factory, dt),
            id=id,
            max_episode_steps=horizon,
            environment_parameters=parameters,
            **defaults | settings,
        )


class _Environment:
    def __init__(self, factory: Callable[[], Resettable], dt: float, seed: int) -> None:
        self.game, self._seed = factory(), seed
        self.runner = Runner(self.game, dt)

    def reset(self) -> PolicyValue:
        observation = self.runner.reset(self._seed)
        if observation.outcome != "running":  # no Action could be valid, and that is not the Policy's fault
            raise AdapterError(f"reset({self._seed}) ended the Episode with {observation.outcome!r}")
        return _shown(observation)

    def step(self, action: PolicyValue) -> Step:
        legal = self.runner.observations[-1].legal_actions
        if type(action) is not int or action not in legal:
            raise InvalidAction(f"the Action must be an int among the legal actions {list(legal)!r:.200}")
        seen = self.runner.step(action)
        ended = seen.outcome != "running"
        metrics = {"success": seen.outcome == "success", "finding": seen.finding} if ended else None
        return Step(_shown(seen), seen.reward, ended, metrics=metrics)

    def close(self) -> None:
        if close := getattr(self.game, "close", None):
            close()


def _shown(observation: Observation) -> PolicyValue:
    return {name: list(getattr(observation, name)) for name in ("features", "legal_actions", "coverage")}
