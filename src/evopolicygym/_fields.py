"""Field checks for frozen dataclasses, driven by their annotations."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Real
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from .errors import ConfigError
from .policy import PolicyValue, copy_policy_value, read_only_mapping


def finite(number: object, name: str) -> float:
    if type(number) is float and not number - number:
        return number
    if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
        raise ConfigError(f"{name} must be a finite number, not {number!r:.60}")
    return float(number)


def _seed(number: object, name: str) -> int:
    if type(number) is not int or not 0 <= number < 2**64:
        raise ConfigError(f"{name} must be a plain int from 0 to 2**64 - 1, not {number!r:.60}")
    return number


def instance_of(kind: type) -> Callable[[Any, str], Any]:
    def check(value: object, name: str) -> object:
        if not isinstance(value, kind):
            raise ConfigError(f"{name} takes a {kind.__name__}, not a {type(value).__name__}")
        return value

    return check


def tuple_of(kind: type) -> Callable[[Any, str], Any]:
    check = instance_of(kind)
    return lambda values, name: tuple([check(value, name) for value in values])


def optional(check: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    return lambda value, name: None if value is None else check(value, name)


# A function in the annotation checks the field by itself; msgspec checks every other type.
Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
EpisodeCount = Annotated[int, Meta(ge=1, le=1_000_000)]  # a plan is held in memory
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Finite = Annotated[float, finite]
Seed = Annotated[int, _seed]
OptionalSeed = Annotated[int | None, optional(_seed)]
Value = Annotated[PolicyValue, copy_policy_value]
Values = Annotated[Mapping[str, PolicyValue], read_only_mapping]


class Checked:
    """A base for dataclasses: checks each field against its annotation, and stores lists as tuples."""

    def __post_init__(self) -> None:
        for field, name, check in _checks(type(self)):  # type: ignore[arg-type]
            object.__setattr__(self, field, check(getattr(self, field), name))


def unchecked(kind: Any, **fields: object) -> Any:
    """Build a frozen dataclass from fields that were checked where they entered."""
    value = object.__new__(kind)
    value.__dict__.update(fields)
    return value


@cache
def _checks(kind: Any) -> list[tuple[str, str, Callable[[Any, str], Any]]]:
    hints = get_type_hints(kind, localns={"PolicyValue": Any}, include_extras=True)
    return [(f.name, f"{kind.__name__}.{f.name}", _check(hints[f.name])) for f in dataclasses.fields(kind)]


def _check(hint: Any) -> Callable[[Any, str], Any]:
    if get_origin(hint) is Annotated and callable(own := get_args(hint)[-1]):
        return own  # type: ignore[no-any-return]
    # A struct prepares the type once, which `msgspec.convert` would do again on every call.
    holder = msgspec.defstruct("Holder", [("value", hint)], array_like=True)

    def convert(value: object, name: str) -> object:
        try:
            return msgspec.convert((value,), holder, builtin_types=(bytes,)).value  # type: ignore[attr-defined]
        except msgspec.ValidationError as error:
            problem = str(error).partition(" - at ")[0]
            if "enum" in problem:
                problem = f"choose from {', '.join(_choices(hint))}"
            raise ConfigError(f"{name} is {value!r:.60}: {problem}") from error

    return convert


def _choices(hint: Any) -> list[str]:
    return (
        [hint] if isinstance(hint, str) else [choice for part in get_args(hint) for choice in _choices(part)]
    )
