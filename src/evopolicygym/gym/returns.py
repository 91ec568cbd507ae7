"""The least and the most that an Episode can earn, where the rewards are known."""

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
# Those above that follow from the rules; the others are estimates.
_EXACT_LOSSES = {"CartPoleEnv", "AcrobotEnv", "MountainCarEnv", "Continuous_MountainCarEnv", "PendulumEnv"}
_EXACT_LOSSES |= {"BlackjackEnv", "FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv", "CarRacing"}
_EXACT_LOSSES |= {"InvertedPendulumEnv", "ReacherEnv"}
# Where the rules give them: (the best reward of a step, what can be gained on top of that).
_GAINS: dict[str, tuple[float, float]] = {
    "CartPoleEnv": (1, 0),
    "AcrobotEnv": (0, 0),
    "MountainCarEnv": (0, 0),
    "Continuous_MountainCarEnv": (0, 100),
    "PendulumEnv": (0, 0),
    "BlackjackEnv": (0, 1),
    "FrozenLakeEnv": (0, 1),
    "CliffWalkingEnv": (0, 0),
    "TaxiEnv": (0, 20),
    "CarRacing": (0, 1000),
    "InvertedPendulumEnv": (1, 0),
    "InvertedDoublePendulumEnv": (10, 0),
    "ReacherEnv": (0, 0),
    "PusherEnv": (0, 0),
}
_NATURAL_BLACKJACK = 1.5
# Arguments that leave the bounds above as they are.
_HARMLESS = {"continuous", "is_slippery", "map_name", "desc", "natural", "sab", "is_rainy", "render_mode"}
_HARMLESS |= {"hardcore", "domain_randomize", "lap_complete_percent", "goal_velocity", "g"}


def is_builtin(spec: EnvSpec) -> bool:
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith("gymnasium.envs.")


def known_worst_return(spec: EnvSpec, options: Mapping[str, Any], env: GymEnv, limit: int) -> float:
    """From the table above, or from a `reward_range` that the environment declares; else minus infinity."""
    if losses := _LOSSES.get(_known_class(spec, options, env)):
        return losses[0] * limit + losses[1]
    return _declared_range(env, limit)[0]


def known_range(spec: EnvSpec, options: Mapping[str, Any], env: GymEnv, limit: int) -> tuple[float, float]:
    """True bounds of a return, infinite where the rules give none."""
    low, high = _declared_range(env, limit)
    name = _known_class(spec, options, env) if env is env.unwrapped else ""  # a wrapper may change rewards
    if name in _EXACT_LOSSES:
        low = _LOSSES[name][0] * limit + _LOSSES[name][1]
    if name in _GAINS:
        high = _GAINS[name][0] * limit + _GAINS[name][1]
    if name == "BlackjackEnv" and options.get("natural"):
        high = _NATURAL_BLACKJACK
    return float(low), float(high)


def _known_class(spec: EnvSpec, options: Mapping[str, Any], env: GymEnv) -> str:
    """The name under which the tables hold for this environment, or ""."""
    given = {*spec.kwargs, *options}
    unchanged = _HARMLESS.issuperset(given) and not spec.additional_wrappers
    return type(env.unwrapped).__name__ if is_builtin(spec) and unchanged else ""


def _declared_range(env: GymEnv, limit: int) -> tuple[float, float]:
    if (declared := getattr(env, "reward_range", None)) is None:
        return -math.inf, math.inf
    return min(0.0, float(declared[0])) * limit, max(0.0, float(declared[1])) * limit


def just_under(worst_return: float) -> float | None:
    """The failure score for that return. Where nothing can be lost it is 0, as is usual for a miss."""
    if not math.isfinite(worst_return):
        return None
    return float(math.ceil(worst_return) - 1) if worst_return else 0.0
