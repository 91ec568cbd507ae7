"""Environments that no registry knows: a class, a function that builds one, or one that is built."""

import copy
import functools
import inspect
import re
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from ..errors import ConfigError
from .arguments import fresh
from .environment import GymEnv, layers


def spec_of(source: Any, options: Mapping[str, Any]) -> EnvSpec:
    if isinstance(source, type):
        return EnvSpec(source.__name__, source)  # type: ignore[arg-type]
    build: Any = (lambda: source) if isinstance(source, gymnasium.Env) else source
    if not callable(build):
        raise ConfigError(f"GymBenchmark takes an id, or what builds an environment, not {source!r:.60}")
    one, other = (build(**fresh(dict(options))) for _ in range(2))
    if not isinstance(one, gymnasium.Env):
        raise ConfigError(f"the function returns a {type(one).__name__}, not a gymnasium.Env")
    if not (shared := one.unwrapped is other.unwrapped):
        one.close()
        other.close()

    @functools.wraps(build, updated=())
    def entry_point(**arguments: Any) -> GymEnv:
        takes_mode = "render_mode" in inspect.signature(build).parameters
        mode = None if takes_mode else arguments.pop("render_mode", None)
        env: GymEnv = copy.deepcopy(build(**arguments)) if shared else build(**arguments)
        if mode:
            env.unwrapped.render_mode = mode
        return env

    # Not the id that it may have in the registry: wrapped, it is another task.
    name = getattr(build, "__name__", "")
    name = name if re.fullmatch(r"\w+", name) else type(one.unwrapped).__name__
    limits = [layer._max_episode_steps for layer in layers(one) if isinstance(layer, TimeLimit)]
    return EnvSpec(name, entry_point, max_episode_steps=min(limits, default=None))
