"""Where a simulator needs more than a row of data."""

import importlib
import inspect
import math
import os
from collections.abc import Callable
from typing import Any

import gymnasium

from evopolicygym.gym import GymEnv

Make = Callable[..., GymEnv]


def _numbered(names: Any) -> str:
    return ", ".join(f"{number} {name}" for number, name in enumerate(names))


def babyai_limit(env: Any) -> int:
    """BabyAI sets its limit for each mission. The longest missions count as eight walks of the maze."""
    return int(env.max_steps if env.fixed_max_steps else 8 * env.room_size**2 * env.num_rows * env.num_cols)


def highway_limit(env: Any) -> int | None:
    steps = env.config.get("duration", math.inf) * env.config["policy_frequency"]
    return math.ceil(steps) if math.isfinite(steps) else None


def highway_facts(env: Any) -> dict[str, object]:
    drawing = ("screen", "render", "scaling", "centering", "show_", "manual")
    facts = {key: value for key, value in env.config.items() if not any(word in key for word in drawing)}
    if features := getattr(env.observation_type, "features", None):
        facts["observed features"] = list(features)
    if actions := getattr(env.action_type, "actions", None):
        facts["Actions"] = _numbered(actions.values())
    return facts


def make_maze(make: Make, seed: int, **arguments: Any) -> GymEnv:
    """A maze writes its model to a temporary file, loads it, and would leave it there."""
    env = make(**arguments)
    os.unlink(env.get_wrapper_attr("tmp_xml_file_path"))
    return env


def make_ale(make: Make, seed: int, **arguments: Any) -> GymEnv:
    """The emulator would announce itself on every Episode."""
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    return make(**arguments)


def ale_facts(env: Any) -> dict[str, object]:
    return {"game": env.spec.kwargs["game"], "Actions": _numbered(env.get_action_meanings())}


def dm_control_facts(env: Any) -> dict[str, object]:
    model, task = env._env.physics.model, env._env.task
    return {
        "domain and task": env.spec.id.removeprefix("dm_control/").removesuffix("-v0"),
        "about the task": " ".join((inspect.getdoc(task) or "").split()),
        "seconds in a step": env._env.control_timestep(),
        "Action entries": _numbered(model.id2name(number, "actuator") for number in range(model.nu)),
        "joints": _numbered(model.id2name(number, "joint") for number in range(model.njnt)),
    }


def make_vizdoom(make: Make, seed: int, **arguments: Any) -> GymEnv:
    """The engine would leave its settings in the working directory, and read them in the next Episode."""
    env: Any = make(**arguments)
    env.unwrapped.game.set_doom_config_path(os.devnull)
    return env  # type: ignore[no-any-return]


def vizdoom_facts(env: Any) -> dict[str, object]:
    game = env.game
    buttons = [button.name for button in game.get_available_buttons()]
    facts = {
        "scenario": env.spec.id,
        "buttons": _numbered(buttons),
        "gamevariables": _numbered(variable.name for variable in game.get_available_game_variables()),
        "reward for each tic alive": game.get_living_reward(),
        "penalty for dying": game.get_death_penalty(),
    }
    if getattr(env, "button_map", None) is not None:
        binary = buttons[env.num_delta_buttons :]
        pressed = ([name for name, down in zip(binary, row, strict=True) if down] for row in env.button_map)
        facts["discrete Actions"] = _numbered("+".join(names) or "nothing" for names in pressed)
    return facts


class _SeededNetHack(gymnasium.Wrapper[Any, Any, Any, Any]):
    """NetHack takes its seeds through a method of its own, and would otherwise renew them as it goes."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.env.get_wrapper_attr("seed")(seed, seed, False)
        return self.env.reset(seed=seed, options=options)


def make_nethack(make: Make, seed: int, **arguments: Any) -> GymEnv:
    if arguments.get("render_mode") == "rgb_array":
        arguments["render_mode"] = "pixel"
    return _SeededNetHack(make(**{"fix_moon_phase": True, **arguments}))


def nethack_facts(env: Any) -> dict[str, object]:
    return {"Actions": _numbered(f"{type(action).__name__}.{action.name}" for action in env.actions)}
