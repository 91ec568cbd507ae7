"""What a resettable environment promises, and the Observations that it returns."""

import sys
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

import msgspec
import numpy as np
from msgspec import Meta

from ...errors import ConfigError

MAX_ACTIONS = 2**16
MAX_LABELS = 64
MAX_LABEL_LENGTH = 256

Outcome = Literal["running", "success", "failure", "ended"]
Number = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]  # NaN fails both
Action = Annotated[int, Meta(ge=0, lt=MAX_ACTIONS)]
ActionCount = Annotated[int, Meta(ge=1, le=MAX_ACTIONS)]
Label = Annotated[str, Meta(min_length=1, max_length=MAX_LABEL_LENGTH)]


class Fields(msgspec.Struct, array_like=True, gc=False):
    """The types of an Observation's fields, which msgspec checks in a single call."""

    features: tuple[Number, ...]
    legal_actions: tuple[Action, ...]
    coverage: Annotated[tuple[Label, ...], Meta(max_length=MAX_LABELS)]
    reward: Number
    outcome: Outcome
    finding: str
    detail: str = ""


_RULES = {
    "features": "a flat sequence of finite numbers",
    "legal_actions": f"a sequence of ints from 0 to {MAX_ACTIONS - 1}",
    "coverage": f"a sequence of at most {MAX_LABELS} labels, each of 1 to {MAX_LABEL_LENGTH} characters",
    "reward": "a finite number",
    "outcome": "'running', 'success', 'failure' or 'ended'",
    "finding": "text",
    "detail": "text",
}


@dataclass(frozen=True, init=False)
class Observation:
    """What an environment shows after `reset` or `step`. Lists, sets and arrays are copied to tuples."""

    features: tuple[float, ...] = ()
    legal_actions: tuple[int, ...] = ()
    coverage: tuple[str, ...] = ()
    reward: float = 0.0
    outcome: Outcome = "running"
    finding: str = ""  # identifies the bug
    detail: str = ""  # all else about it, which may differ each time

    def __init__(
        self,
        features: Iterable[float] = (),
        legal_actions: Iterable[int] = (),
        coverage: Iterable[str] = (),
        reward: float = 0.0,
        outcome: Outcome = "running",
        finding: str = "",
        detail: str = "",
    ) -> None:
        given = (
            features if type(features) is tuple else _ordered(features),
            legal_actions if type(legal_actions) is tuple else _ordered(legal_actions),
            coverage if type(coverage) is tuple else _ordered(coverage),
            reward,
            outcome,
            "" if finding is None else finding,
            detail,
        )
        try:
            checked = msgspec.convert(given, Fields)
        except msgspec.ValidationError, OverflowError:
            checked = Fields(*map(_convert, _RULES, given, strict=True))
        fields = self.__dict__  # built on every step: this is the quickest way past `frozen`
        fields["features"] = checked.features
        fields["legal_actions"] = legal = checked.legal_actions
        fields["coverage"] = checked.coverage
        fields["reward"] = checked.reward
        fields["outcome"] = outcome = checked.outcome
        fields["finding"] = finding = checked.finding and _storable(checked.finding)
        fields["detail"] = checked.detail and _storable(checked.detail) if finding else ""
        if len(set(legal)) != len(legal):
            raise ConfigError(f"Observation.legal_actions names an action twice: {legal!r:.80}")
        if not legal and outcome == "running":
            raise ConfigError("a running Observation needs a legal action; else end with another outcome")
        if (outcome == "failure") != (finding != ""):
            raise ConfigError("an Observation has a finding text if, and only if, its outcome is 'failure'")


def _storable(text: str) -> str:
    """Half of a surrogate pair has no UTF-8 form, and would keep a finding off the disk."""
    return text.encode(errors="backslashreplace").decode()


def _ordered(items: Any) -> Any:
    if isinstance(items, np.ndarray):
        return items.tolist()
    if isinstance(items, set | frozenset):
        return sorted(items, key=str)  # a set's own order changes from one process to the next
    return items if isinstance(items, str | bytes) or not hasattr(items, "__iter__") else tuple(items)


def _convert(name: str, value: Any) -> Any:
    """The slow path: take NumPy scalars, enums and flags among the features, or say what is wrong."""
    many = isinstance(value, list | tuple)
    items = [_plain(item, name) for item in (value if many else [value])]
    try:
        return msgspec.convert(items if many else items[0], Fields.__annotations__[name])
    except (msgspec.ValidationError, OverflowError) as error:
        place = str(error).partition(" - at `$[")[2].rstrip("]`")
        culprit = f"item {place} is {items[int(place)]!r:.60}" if place else f"it is {value!r:.60}"
        raise ConfigError(f"Observation.{name} must be {_RULES[name]}, but {culprit}") from error


def _plain(item: Any, name: str) -> Any:
    item = item.item() if isinstance(item, np.generic) else getattr(item, "_value_", item)
    return float(item) if type(item) is bool and name in ("features", "reward") else item


@runtime_checkable
class Resettable(Protocol):
    """A game, simulation or UI.

    It may also have `action_names`, `action_count`, `action_arguments`, `crashes`, `repeatable`,
    `covered_code()`, `finding_evidence(trace, folder)` and `search_warnings`.
    For an action that takes an argument, `step` gets that third.
    """

    def reset(self, seed: int, /) -> Observation:
        """Restore all state, randomness and pending events at once. The reward is zero."""

    def step(self, action: int, dt: float, /) -> Observation:
        """Run one legal action, advance exactly `dt` seconds, then inspect the invariants."""


def look(features: tuple[float, ...], labels: tuple[str, ...], legal_actions: tuple[int, ...]) -> int:
    """Equal for states that look the same. Features go in as bytes, because -1.0 and -2.0 have one hash."""
    return hash((array("d", features).tobytes(), labels, legal_actions))
