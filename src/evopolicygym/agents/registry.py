"""Agents by name."""

import inspect
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from .._base.loading import load_object
from ..errors import ConfigError, suggestion
from .invocation import CodingAgent

_BUILT_IN = {
    "claude-code": "evopolicygym.agents:ClaudeCode",
    "codex": "evopolicygym.agents:Codex",
    "gemini-cli": "evopolicygym.agents:GeminiCli",
    "kimi-code": "evopolicygym.agents:KimiCode",
    "mini-swe-agent": "evopolicygym.agents:MiniSweAgent",
    "opencode": "evopolicygym.agents:OpenCode",
    "optimizer": "evopolicygym.agents:Optimizer",
    "qoder": "evopolicygym.agents:Qoder",
}


def agent_names() -> dict[str, str]:
    """Each name with its `module:name`. A package adds one by the entry point group `evopolicygym.agents`."""
    return {point.name: point.value for point in entry_points(group="evopolicygym.agents")} | _BUILT_IN


def load_agent(name: str, options: Mapping[str, Any] | None = None) -> CodingAgent:
    """Build the Agent `NAME` or `NAME:MODEL`, with `options` as its constructor's arguments."""
    name, _, model = name.partition(":")
    known = agent_names()
    if name not in known:
        name = next((each for each in known if each.casefold() == name.casefold()), name)
    if name not in known:
        hint = suggestion(name, known) or " A script of your own goes with --command."
        raise ConfigError(f"there is no Agent {name!r}.{hint} Agents: {', '.join(sorted(known))}.")
    adapter = load_object(known[name])
    arguments = {**({"model": model} if model else {}), **(options or {})}
    signature = inspect.signature(adapter)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    for key in arguments:
        if key not in signature.parameters and not takes_any:
            hint = suggestion(key, signature.parameters)
            raise ConfigError(f"the Agent {name} has no option {key!r}.{hint}")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        hint = f"; write it as {name}:MODEL" if "'model'" in str(error) else ""
        raise ConfigError(f"the Agent {name} is {error}{hint}") from error
    agent: CodingAgent = adapter(**arguments)
    return agent
