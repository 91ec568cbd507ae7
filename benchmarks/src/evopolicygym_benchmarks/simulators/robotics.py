"""Gymnasium-Robotics, made to run on today's MuJoCo."""

from enum import IntEnum
from types import SimpleNamespace

import mujoco
from gymnasium_robotics.utils import mujoco_utils

from . import mujoco as _quiet_mujoco  # noqa: F401

# Its helpers compare NumPy integers with MuJoCo's joint types, which since MuJoCo 3.12 never equal them.
# So they, and nobody else, get a MuJoCo whose joint types are integers.
_JointType = IntEnum("_JointType", {name: int(kind) for name, kind in mujoco.mjtJoint.__members__.items()})  # type: ignore[misc]
mujoco_utils.mujoco = SimpleNamespace(**vars(mujoco) | {"mjtJoint": _JointType})
