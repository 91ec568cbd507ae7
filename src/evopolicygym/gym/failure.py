"""Failure scores for environments whose rewards are known: just under the worst legal return."""

import math
from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec

from .environment import GymEnv

# Gymnasium's own environments, by class: (the worst reward of a step, what can be lost on top of that).
# MuJoCo's rewards have no exact bound: theirs allow for the full control cost at a top speed backwards.
# LunarLander's allows for flying straight up for the whole Episode.
_LOSSES: dict[str, tuple[float, float]] = {
    "CartPoleEnv": (0, 0),
    "AcrobotEnv": (-1, 0),
    "MountainCarEnv": (-1, 0),
    "Continuous_MountainCarEnv": (-0.1, 0),
    "PendulumEnv": (-16.28, 0),
    "BlackjackEnv": (0, -1),
    "FrozenLakeEnv": (0, 0),
    "CliffWalkingEnv": (-100, 0),
    "TaxiEnv": (-10, 0),
    "LunarLander": (-0.33, -35_000),
    "BipedalWalker": (-0.112, -150),
    "CarRacing": (-0.1, -100),
    "InvertedPendulumEnv": (0, 0),
    "InvertedDoublePendulumEnv": (0, -10),
    "ReacherEnv": (-2.42, 0),
    "PusherEnv": (-31, 0),
    "HalfCheetahEnv": (-20, 0),
    "HopperEnv": (-10, 0),
    "Walker2dEnv": (-10, 0),
    "SwimmerEnv": (-2, 0),
    "AntEnv": (-15, 0),
    "HumanoidEnv": (-20, 0),
    "HumanoidStandupEnv": (-10, 0),
}
# Arguments that leave the bounds above as they are.
_HARMLESS = {"continuous", "is_slippery", "map_name", "desc", "natural", "sab", "is_rainy", "render_mode"}
_HARMLESS |= {"hardcore", "domain_randomize", "lap_complete_percent", "goal_velocity", "g"}


def is_builtin(spec: EnvSpec) -> bool:
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith("gymnasium.envs.")


def known_worst_return(spec: EnvSpec, options: Mapping[str, Any], env: GymEnv, limit: int) -> float:
    """From the table above, or from a `reward_range` that the environment declares; else minus infinity."""
    losses = _LOSSES.get(type(env.unwrapped).__name__)
    unchanged = _HARMLESS.issuperset({*spec.kwargs, *options}) and not spec.additional_wrappers
    if losses and is_builtin(spec) and unchanged:
        return losses[0] * limit + losses[1]
    declared = getattr(env, "reward_range", None)
    return min(0.0, float(declared[0])) * limit if declared is not None else -math.inf


def just_under(worst_return: float) -> float | None:
    """The failure score for that return. Where nothing can be lost it is 0, as is usual for a miss."""
    if not math.isfinite(worst_return):
        return None
    return float(math.ceil(worst_return) - 1) if worst_return else 0.0
