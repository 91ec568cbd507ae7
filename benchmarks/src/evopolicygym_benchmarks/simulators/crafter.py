"""Crafter, which comes with the old Gym interface."""

from typing import Any

import crafter
import gymnasium
import numpy as np

_LENGTH = 10_000


class _World(crafter.Env):  # type: ignore[misc]
    def _balance_chunk(self, chunk: Any, objects: Any) -> None:
        # Crafter picks creatures from a set, whose order depends on their addresses in memory.
        super()._balance_chunk(chunk, sorted(objects, key=lambda thing: tuple(thing.pos)))


class Crafter(gymnasium.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(crafter.constants.actions))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._world = _World(length=None, seed=seed)
        self._frame = self._world.reset()
        return self._frame, {}

    def step(self, action: Any) -> Any:
        self._frame, reward, dead, info = self._world.step(action)
        return self._frame, reward, dead, False, info

    def render(self) -> Any:
        # Crafter's own render() draws the night's noise from the world's generator, and so changes the game.
        return self._frame.repeat(8, axis=0).repeat(8, axis=1)


gymnasium.register("CrafterReward-v1", f"{__name__}:Crafter", max_episode_steps=_LENGTH)
