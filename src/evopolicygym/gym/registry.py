"""Finding and building registered environments, with errors that say what to do next."""

import importlib.util
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from .._base.names import only_match
from ..authoring.opening import give_words
from ..errors import BenchmarkError, ConfigError, EvoPolicyGymError, suggestion

# Simulators that register their ids only when they are imported.
_MODULES = {
    r"(MiniGrid|BabyAI)-": "minigrid",
    r"ALE/": "ale_py",
    r"(highway|merge|roundabout|parking|intersection|racetrack)-": "highway_env",
    r"(Fetch|Hand|AdroitHand|PointMaze|AntMaze|FrankaKitchen)\w*-v": "gymnasium_robotics",
}
_REQUIREMENTS = {
    "box2d": '"./benchmarks[box2d]" (in a clone of evopolicygym)',
    "mujoco": '"gymnasium[mujoco]"',
    "pygame": "pygame-ce",
    "jax": '"gymnasium[jax]"',
    "flax": '"gymnasium[jax]"',
    "minigrid": "minigrid",
    "ale_py": "ale-py",
    "highway_env": "highway-env",
    "gymnasium_robotics": '"./benchmarks[robotics]" (in a clone of evopolicygym)',
}


class UnknownEnvironment(BenchmarkError):
    """No environment is registered under the id."""


def find_spec(id: str, *, exact: bool = False) -> EnvSpec:
    """The registry's entry for `Name-v0`, or for `module:Name-v0` once the module is imported.

    Unless it must be `exact`, an id that can mean only one entry is taken for it.
    """
    module, _, name = id.rpartition(":")
    if not module and name not in gymnasium.registry:
        module = next((module for pattern, module in _MODULES.items() if re.match(pattern, name, re.I)), "")
    if module:
        with explained(name):
            importlib.import_module(module)
    if name not in gymnasium.registry and not exact:
        name = only_match(name, gymnasium.registry) or name
    if name not in gymnasium.registry:
        hint = suggestion(name, gymnasium.registry)
        raise UnknownEnvironment(f"Gymnasium has no environment {name!r}.{hint}")
    return gymnasium.registry[name]


@contextmanager
def explained(id: str) -> Iterator[None]:
    """Turn whatever goes wrong in building an environment into a `BenchmarkError`."""
    try:
        yield
    except EvoPolicyGymError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ModuleNotFoundError):
            cause = cause.__cause__
        module = (cause.name or "").partition(".")[0] if isinstance(cause, ModuleNotFoundError) else ""
        if requirement := _REQUIREMENTS.get(module.lower()):
            raise BenchmarkError(
                f"{id} needs {module}. Install it with: pip install {requirement}"
            ) from error
        give_words(error)
        reason = str(error).partition(" was raised from the environment creator")[0]
        raise BenchmarkError(f"cannot build {id}: {type(error).__name__}: {reason}") from error


def refuse_text_for_flags(spec: EnvSpec, options: Mapping[str, Any]) -> None:
    """Any text counts as true, "no" too, so `hardcore="no"` would quietly give the opposite."""
    for name, value in options.items():
        if isinstance(value, str) and isinstance(getattr(parameter(spec, name), "default", None), bool):
            raise ConfigError(f"{name} of {spec.id} is the text {value!r}; write true or false")


def parameter(source: object, name: str) -> inspect.Parameter | None:
    """The environment's own parameter of that name."""
    creator: Any = source.entry_point if isinstance(source, EnvSpec) else source
    creator = load_env_creator(creator) if isinstance(creator, str) else creator
    for maker in getattr(creator, "__mro__", [creator]):  # a class may hand **kwargs on to its base
        with suppress(KeyError, TypeError, ValueError):
            return inspect.signature(maker).parameters[name]
    return None


def usable_ids(*, installable: bool = False) -> list[str]:
    """The registered ids, less Gymnasium's that are retired or, unless `installable`, lack a simulator."""
    needs = {"box2d": "Box2D", "mujoco": "mujoco", "phys2d": "flax", "tabular": "flax"}

    def usable(spec: EnvSpec) -> bool:
        if not isinstance(spec.entry_point, str):
            return not getattr(spec.entry_point, "__module__", "gymnasium.").startswith("gymnasium.")
        family = re.match(r"gymnasium\.envs\.(\w+)", spec.entry_point)
        needed = family and needs.get(family[1])
        return installable or not needed or bool(importlib.util.find_spec(needed))

    return [id for id, spec in gymnasium.registry.items() if usable(spec)]
