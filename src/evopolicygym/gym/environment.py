"""One Episode of a Gymnasium environment."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping
from ctypes.util import find_library
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..authoring import Step
from ..errors import BenchmarkError
from ..policy import PolicyValue
from .spaces import Space

type GymEnv = gymnasium.Env[Any, Any]
# Takes the last step's reward, `terminated` and `info`.
type SuccessTest = Callable[[float, bool, dict[str, Any]], Any]

# NumPy 2.6 warns of a line in Gymnasium's Acrobot, which no user can mend.
warnings.filterwarnings("ignore", "np.append converted", FutureWarning, module="gymnasium")

NO_RENDER_MODE = (
    'it has no "rgb_array" render mode. Its __init__ must take render_mode, and its render() must return '
    "a (height, width, 3) array of uint8"
)


class GymEnvironment:
    _half_drawn = False

    def __init__(
        self, env: GymEnv, seed: int, seen: Space, actions: Space, limit: int, succeeded: SuccessTest | None
    ) -> None:
        self._env, self._seed, self._left, self._succeeded = env, seed, limit, succeeded
        self._step, self._observe, self._act = env.step, seen.to_policy, actions.to_gymnasium

    def reset(self) -> PolicyValue:
        result: Any = self._env.reset(seed=self._seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise BenchmarkError(f"reset() must return (observation, info), info a dict, not {result!r:.80}")
        return self._observe(result[0])

    def step(self, action: PolicyValue) -> Step:
        result = self._step(self._act(action))
        try:
            observation, reward, terminated, truncated, info = result
        except TypeError, ValueError:
            wanted = "five values, (observation, reward, terminated, truncated, info)"
            raise BenchmarkError(f"step() must return {wanted}, not {result!r:.80}") from None
        self._left -= 1
        if type(reward) is not float:
            reward = float(np.asarray(reward).item())
        if not (terminated or truncated) and self._left:
            return Step(self._observe(observation), reward, False)
        test = self._succeeded
        metrics = {"success": bool(test(reward, bool(terminated), info))} if test else None
        truncated = bool(truncated) or not self._left
        return Step(self._observe(observation), reward, bool(terminated), truncated, metrics)

    def render(self) -> NDArray[np.uint8]:
        try:
            frame: Any = self._env.render()
        except NotImplementedError:
            frame = None
        except Exception as error:
            self._half_drawn = True
            raise BenchmarkError(f"cannot draw the Environment: {error}.{_drawing_needs(error)}") from error
        if np.ndim(frame) != 3:
            raise BenchmarkError(f"cannot draw the Environment: {NO_RENDER_MODE}")
        return np.ascontiguousarray(frame[..., :3], np.uint8)

    def close(self) -> None:
        try:
            self._env.close()
        except Exception:
            if not self._half_drawn:  # a viewer that did not open cannot close, which would hide the cause
                raise


def prepare_drawing() -> None:
    """Let simulators draw with no screen and no sound card. Settings of the user's own stand."""
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        return
    os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")  # "dummy" would leave some frames blank
    if "MUJOCO_GL" not in os.environ and find_library("EGL"):  # without EGL, this would break the import
        os.environ["MUJOCO_GL"] = "egl"


def _drawing_needs(error: Exception) -> str:
    if isinstance(error, gymnasium.error.DependencyNotInstalled):
        return ""  # its message has the command
    return " A 3D simulator needs OpenGL; on Debian or Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri"
