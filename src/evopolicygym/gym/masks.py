"""An environment's action mask, delivered as a list of the legal Actions."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..errors import BenchmarkError, ConfigError
from .environment import GymEnv

LEGAL = "legal_actions"
ABOUT = (
    f'The Policy gets a dict: "observation" is the observation, and "{LEGAL}" lists the Actions that the '
    "environment allows now."
)


class WithLegalActions(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: GymEnv) -> None:
        super().__init__(env)
        if not isinstance(actions := env.action_space, spaces.Discrete):
            raise ConfigError(f"action_mask needs Discrete Actions, not {actions}")
        self._start, self._count = int(actions.start), int(actions.n)
        parts = [("observation", env.observation_space), (LEGAL, spaces.Sequence(actions))]
        self.observation_space = spaces.Dict(parts)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return {"observation": observation, LEGAL: self._legal(observation, info)}, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        legal = [] if terminated or truncated else self._legal(observation, info)
        return {"observation": observation, LEGAL: legal}, reward, terminated, truncated, info

    def _legal(self, observation: Any, info: Mapping[str, Any]) -> list[int]:
        mask = find_mask(self.env, observation, info)
        if mask is None:
            raise BenchmarkError(
                'action_mask needs an "action_mask" in info or in the observation, or a method action_masks()'
            )
        if np.shape(mask) != (self._count,):
            raise BenchmarkError(f"the action mask has the shape {np.shape(mask)}, for {self._count} Actions")
        return [self._start + place for place in np.flatnonzero(mask).tolist()]


def find_mask(env: GymEnv, observation: Any, info: Mapping[str, Any]) -> Any:
    """Where Gymnasium, PettingZoo or Stable-Baselines3 would have it; else None."""
    for holder in (info, observation):
        if isinstance(holder, Mapping) and "action_mask" in holder:
            return holder["action_mask"]
    return env.get_wrapper_attr("action_masks")() if env.has_wrapper_attr("action_masks") else None
