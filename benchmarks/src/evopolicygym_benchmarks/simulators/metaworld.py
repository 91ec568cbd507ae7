"""Meta-World's 50 tasks with the goal in view. Its own ids have 50 fixed goals and ignore reset's seed."""

from typing import Any

import gymnasium
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

from . import mujoco as _quiet_mujoco  # noqa: F401


class MetaWorld(gymnasium.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None) -> None:
        self.task, self.render_mode = task, render_mode
        env = self._env = ALL_V3_ENVIRONMENTS[task](render_mode=render_mode, camera_name="corner3")
        env._partially_observable = env._freeze_rand_vec = False
        env._set_task_called = env.seeded_rand_vec = True
        del env.sawyer_observation_space  # cached for a hidden goal
        self.observation_space, self.action_space = env.sawyer_observation_space, env.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._solved = False
        self._env.seed(seed)
        return self._env.reset()

    def step(self, action: Any) -> Any:
        *step, info = self._env.step(action)
        self._solved |= bool(info["success"])
        return *step, {"success": self._solved}

    def render(self) -> Any:
        return self._env.render()[::-1, ::-1]  # the camera hangs upside down

    def close(self) -> None:
        self._env.close()


for _task in ALL_V3_ENVIRONMENTS:
    gymnasium.register(
        f"Meta-World/{_task}", f"{__name__}:MetaWorld", max_episode_steps=500, kwargs={"task": _task}
    )
