"""One Episode of a Gymnasium environment."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from ctypes.util import find_library
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..authoring import Step
from ..errors import BenchmarkError
from ..policy import PolicyValue
from .info import kept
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


@dataclass(frozen=True)
class Reading:
    """How every Episode of a Benchmark is read."""

    observations: Space
    actions: Space
    limit: int
    succeeded: SuccessTest | None
    info_keys: Sequence[str]


class GymEnvironment:
    _half_drawn = False

    def __init__(self, env: GymEnv, seed: int, reading: Reading) -> None:
        self._env, self._seed, self._left = env, seed, reading.limit
        self._succeeded, self._info_keys = reading.succeeded, reading.info_keys
        self._step, self._observe = env.step, reading.observations.to_policy
        self._act, self._packed = reading.actions.to_gymnasium, reading.observations.packed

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
        try:
            reward = float(reward) if isinstance(reward, float) else float(np.asarray(reward).item())
        except TypeError, ValueError:
            raise BenchmarkError(f"the reward must be one number, not {reward!r:.80}") from None
        try:
            terminated, truncated = bool(terminated), bool(truncated) or not self._left
        except ValueError:
            ends = f"{terminated!r:.40} and {truncated!r:.40}"
            raise BenchmarkError(f"terminated and truncated must each be one bool, not {ends}") from None
        if not (terminated or truncated or self._info_keys):
            if packed := self._packed(observation):
                step = Step(0, reward, False)
                step.__dict__["observation"] = packed  # it is checked, and reads as a list
                return step
            return Step(self._observe(observation), reward, False)
        metrics: dict[str, Any] = {"info": kept(info, self._info_keys)} if self._info_keys else {}
        if self._succeeded and (terminated or truncated):
            metrics["success"] = bool(self._succeeded(reward, terminated, info))
        return Step(self._observe(observation), reward, terminated, truncated, metrics or None)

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


def layers(env: GymEnv) -> list[GymEnv]:
    """The wrappers from the outermost on, and last the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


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
