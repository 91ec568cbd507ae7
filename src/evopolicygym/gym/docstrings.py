"""An environment's docstring, made true of what a Policy sees: plain values, and no `info`."""

import inspect
import re

import gymnasium

from .environment import GymEnv, layers

_UNHELPFUL_SECTION = re.compile(
    r"^## (Version History|References|Credits|Vectori[sz]ed|Information\b).*?(?=^## |\Z)", re.M | re.S
)
_INFO = re.compile(r"`info\b|\binfos?\[|\binfo(rmation)? dict|\bin (the )?info\b")
_ARRAY = r"`*\b(?:(?:np|numpy)\.(?:nd)?array|ndarray|(?i:numpy) array)\b(?!\()`*"
_ONE_ACTION = re.compile(
    rf"(?<=[Tt]he action )(is an? {_ARRAY}( (with|of) shape `?\(1,\)`?)?|shape is `\(1,\)`)"
)
_PLAIN_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}


def docstring(env: GymEnv) -> str:
    """That of the environment's own class; "" if it has none."""
    classes = type(env.unwrapped).__mro__
    own = [kind.__doc__ for kind in classes[: classes.index(gymnasium.Env)] if kind.__doc__]
    text = _UNHELPFUL_SECTION.sub("", inspect.cleandoc(own[0])).strip() if own else ""
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        text = _ONE_ACTION.sub("is an int", text)
    text = re.sub(rf"\b([Aa])n(?= {_ARRAY})", r"\1", text)
    text = re.sub(_ARRAY, "list or tensor", text)
    return "\n".join(map(_without_info, text.splitlines())).strip()


def _without_info(line: str) -> str:
    if not _INFO.search(line):
        return line
    return " ".join(sentence for sentence in re.split(r"(?<=\.) +", line) if not _INFO.search(sentence))


def about_wrappers(env: GymEnv) -> str:
    """A docstring knows nothing of them."""
    names = [type(layer).__name__ for layer in layers(env)[:-1]]
    if changing := [name for name in names if name not in _PLAIN_WRAPPERS]:
        return f"These wrappers may change the above: {', '.join(changing)}. The spaces are those after them."
    return ""
