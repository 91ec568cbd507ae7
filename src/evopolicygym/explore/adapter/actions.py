"""An environment's actions: their names, their arguments, and the moves that are made of them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...errors import ConfigError, suggestion
from .arguments import Argument, Value
from .contract import MAX_ACTIONS


class Call(NamedTuple):
    """An action with its argument."""

    action: int
    argument: Value


type Move = int | Call  # by id, which holds for one environment object
type NamedMove = int | str | tuple[int | str, Value]  # by name where there is one, which outlasts edits


def action_of(move: Move) -> int:
    return move if isinstance(move, int) else move.action


def argument_of(move: Move) -> Value | None:
    return None if isinstance(move, int) else move.argument


def name_move(move: Move, names: tuple[str, ...]) -> NamedMove:
    action = action_of(move)
    name = names[action] if action < len(names) else action
    return name if isinstance(move, int) else (name, move.argument)


def distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    """The second "ok" becomes "ok #2", so that a name tells one action."""
    uses: Counter[str] = Counter()
    unique = []
    for name in names:
        uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name} #{uses[name]}")
    return tuple(unique)


def count_actions(environment: object) -> int:
    """How many action ids the environment says that it has; 0 if it does not say."""
    count = getattr(environment, "action_count", len(Actions(environment).names))
    if not isinstance(count, int | np.integer) or not 0 <= count <= MAX_ACTIONS:
        raise ConfigError(f"action_count must be an int from 1 to {MAX_ACTIONS}, not {count!r:.60}")
    return int(count)


class Actions:
    """Reads the declarations anew when asked, since an environment may learn its actions as it goes."""

    def __init__(self, environment: object) -> None:
        self._environment = environment
        self._declared: tuple[str, ...] = ()
        self._names: tuple[str, ...] = ()
        self._ids: dict[str, int] = {}
        self.take_arguments = hasattr(environment, "action_arguments")
        self._read_names()
        self._check_arguments()

    @property
    def names(self) -> tuple[str, ...]:
        self._read_names()
        return self._names

    def argument(self, action: int) -> Argument | None:
        if not self.take_arguments:
            return None
        declared: Mapping[int | str, Argument] = self._environment.action_arguments  # type: ignore[attr-defined]
        names = self._environment_names()
        return (
            declared.get(names[action], declared.get(action)) if action < len(names) else declared.get(action)
        )

    def find(self, named: NamedMove) -> Move | None:
        """The move by its id, or None if no action has that name."""
        action, argument = named if isinstance(named, tuple | list) else (named, None)
        if isinstance(action, str):
            self._read_names()
            if action not in self._ids:
                return None
            action = self._ids[action]
        return int(action) if argument is None else Call(int(action), argument)

    def require(self, named: NamedMove) -> Move:
        """Like `find`, but an action that is gone or has changed its form must not pass for a fixed bug."""
        name = named[0] if isinstance(named, tuple | list) else named
        if (move := self.find(named)) is None:
            raise self._unknown(str(name))
        kind = self.argument(action_of(move))
        if isinstance(move, Call) and not kind:
            raise ConfigError(f"the action {name!r} takes no argument")
        if kind and not isinstance(move, Call):
            raise ConfigError(f"the action {name!r} takes an argument, as in {(name, kind.simplest)!r}")
        return move

    def _environment_names(self) -> list[str] | tuple[str, ...]:
        names = getattr(self._environment, "action_names", ())
        if not isinstance(names, list | tuple):
            raise ConfigError(f"action_names must be a list or tuple of str, not {names!r:.60}")
        return names

    def _read_names(self) -> None:
        declared = tuple(self._environment_names())
        if declared is self._declared or declared == self._declared:
            return
        if not all(isinstance(name, str) for name in declared):
            raise ConfigError(f"action_names must be a list or tuple of str, not {declared!r:.60}")
        self._declared, self._names = declared, distinct(tuple(map(str, declared)))
        self._ids = {name: action for action, name in enumerate(self._names)}

    def _check_arguments(self) -> None:
        declared = getattr(self._environment, "action_arguments", {})
        if not isinstance(declared, Mapping) or not all(isinstance(k, Argument) for k in declared.values()):
            raise ConfigError(
                f"action_arguments must map actions to Text(), Integer() or Choice(), not {declared!r:.80}"
            )
        for action in declared:
            if isinstance(action, str) and action not in self._ids:
                raise self._unknown(action)

    def _unknown(self, name: str) -> ConfigError:
        return ConfigError(f"the environment has no action named {name!r}.{suggestion(name, self._names)}")
