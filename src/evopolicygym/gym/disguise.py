"""A known task with its entries shuffled, flipped and rescaled, so that recalling it does not help."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..authoring import InvalidAction
from ..errors import ConfigError
from .environment import GymEnv
from .masks import find_mask
from .spaces import wrap_space

ID = "Disguised-v1"
DESCRIPTION = (
    "A control task whose name and rules are withheld. The entries of its observations and Actions come in "
    "an arbitrary order, with arbitrary signs and units, and its discrete values are numbered arbitrarily. "
    "All of that is the same in every Episode. Earn as much reward as you can; Feedback's traces show what "
    "each entry does."
)
FAILURE_RULE = (
    "The score is the mean over all Episodes. A completed Episode counts with its return. A failed one "
    "counts with no more than the poorest legal play earns."
)
SUCCESS = "The task's own goal is met."

_NUMBERS = 2**63
_MOST_ENTRIES = 4096
_HUGE = 1e30  # a bound past this stands for none


def disguise_number(given: object) -> int | None:
    if given is None or given is False:
        return None
    if given is True:
        return secrets.randbelow(_NUMBERS)
    if type(given) is not int or not 0 <= given < _NUMBERS:  # the message shows no value, as that is private
        raise ConfigError("disguise must be an integer from 0 to 2**63 - 1, or true for a secret one")
    return given


@dataclass(frozen=True)
class _Mixing:
    """Entry `i` of the disguise is entry `order[i]` of the task, times `factors[i]`."""

    order: NDArray[np.int64]
    factors: NDArray[np.float64]


def _mixing(key: str, count: int) -> _Mixing:
    """From a hash and exact arithmetic alone, so that every machine draws the same."""
    draws = [hashlib.sha256(f"evopolicygym/disguise/v1/{key}/{n}".encode()).digest() for n in range(count)]
    order = sorted(range(count), key=draws.__getitem__)
    factors = []
    for *_, sign, octave, step in draws:
        size = (16 + step % 16) * 2 ** (octave % 4) / 64  # from 1/4 to nearly 4
        factors.append(size if sign % 2 else -size)
    return _Mixing(np.array(order), np.array(factors))


class Disguise:
    """The spaces that the Agent is shown, and the ways between them and the task's own."""

    def __init__(self, id: str, number: int, observations: spaces.Space[Any], actions: spaces.Space[Any]):
        self._observations, self._actions = observations, actions
        self._check = wrap_space(observations, "the observation").to_policy
        floats = isinstance(actions, spaces.Box) and actions.low.dtype.kind == "f"
        if not _is_vector(observations) or not (floats or isinstance(actions, spaces.Discrete)):
            raise ConfigError(
                f"{id} cannot be disguised: that needs observations of at most {_MOST_ENTRIES:,} numbers and "
                "no picture or text, and Actions that are Discrete or a Box of floats"
            )
        seen, done = spaces.flatdim(observations), spaces.flatdim(actions)
        self._seen, self._done = _mixing(f"{id}/{number}/seen", seen), _mixing(f"{id}/{number}/done", done)
        self._numbering = np.argsort(self._seen.order)

        # The task's own bounds would name it.
        self.observation_space: spaces.Space[Any] = spaces.Box(-np.inf, np.inf, (seen,), np.float64)
        if isinstance(observations, spaces.Discrete):
            self.observation_space = spaces.Discrete(seen)
        self.action_space: spaces.Space[Any] = spaces.Discrete(done)
        if isinstance(actions, spaces.Box):
            self.action_space = self._disguised_box(actions)

    def _disguised_box(self, actions: spaces.Box) -> spaces.Box:
        """Each entry is first brought to the range from -1 to 1, or to start at 0 if it has one bound."""
        low, high = (bound.astype(float).ravel()[self._done.order] for bound in (actions.low, actions.high))
        has_low, has_high = low > -_HUGE, high < _HUGE
        low, high = np.where(has_low, low, 0), np.where(has_high, high, 0)
        both = has_low & has_high
        self._centre = np.where(both, (low + high) / 2, low + high)
        self._radius = np.where(both, (high - low) / 2, 1)
        least = np.where(has_low, np.where(both, -1, 0), -np.inf) * self._done.factors
        most = np.where(has_high, np.where(both, 1, 0), np.inf) * self._done.factors
        return spaces.Box(np.minimum(least, most), np.maximum(least, most), dtype=np.float64)

    def observation(self, plain: Any) -> Any:
        self._check(plain)
        space = self._observations
        if isinstance(space, spaces.Discrete):
            return int(self._numbering[int(plain) - space.start])
        entries = np.asarray(spaces.flatten(space, plain), float)
        return entries[self._seen.order] * self._seen.factors

    def action(self, disguised: Any) -> Any:
        space: Any = self._actions
        if isinstance(space, spaces.Discrete):
            return int(space.start + self._done.order[disguised])
        entries = np.empty(len(disguised))
        entries[self._done.order] = self._centre + disguised / self._done.factors * self._radius
        # The Action was within its bounds, so this undoes only rounding.
        bounds = np.nan_to_num(space.low), np.nan_to_num(space.high)
        return np.clip(entries.reshape(space.shape), *bounds).astype(space.dtype)

    def mask(self, plain: Any) -> NDArray[Any]:
        return np.asarray(plain)[self._done.order]


def _is_vector(space: spaces.Space[Any]) -> bool:
    def numeric(part: Any) -> bool:
        if isinstance(part, spaces.Dict | spaces.Tuple):
            return all(map(numeric, part.values() if isinstance(part, spaces.Dict) else part))
        kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
        return isinstance(part, kinds) and len(part.shape or ()) < 3

    return numeric(space) and spaces.flatdim(space) <= _MOST_ENTRIES


class Disguised(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: GymEnv, disguise: Disguise, masked: bool) -> None:
        super().__init__(env)
        self._disguise, self._masked = disguise, masked
        self.observation_space, self.action_space = disguise.observation_space, disguise.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._disguise.observation(observation), self._info(observation, info)

    def step(self, action: Any) -> Any:
        try:
            observation, reward, terminated, truncated, info = self.env.step(self._disguise.action(action))
        except InvalidAction as refusal:  # its reason is in the task's own words
            raise InvalidAction("the environment does not allow it now") from refusal
        info = self._info(observation, info)
        return self._disguise.observation(observation), reward, terminated, truncated, info

    def _info(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        if not self._masked or (mask := find_mask(self.env, observation, info)) is None:
            return info
        return info | {"action_mask": self._disguise.mask(mask)}
