"""Field checks for frozen dataclasses, driven by their annotations."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from numbers import Real
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, TypeAliasType, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from ..errors import ConfigError
from ..policy import PolicyValue, copy_policy_value, read_only_mapping

type Check = Callable[[Any, str], Any]
"""Takes a value and what to call it. Returns the value to keep, or raises."""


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


def instance_of(kind: type) -> Check:
    def check(value: object, name: str) -> object:
        if not isinstance(value, kind):
            raise ConfigError(f"{name} takes a {kind.__name__}, not a {type(value).__name__}")
        return value

    return check


def tuple_of(kind: type) -> Check:
    check = instance_of(kind)
    return lambda values, name: tuple([check(value, name) for value in values])


# A function in the annotation checks the field by itself.
type Text = Annotated[str, Meta(min_length=1)]
type Count = Annotated[int, Meta(ge=0)]
type Positive = Annotated[int, Meta(ge=1)]
type EpisodeCount = Annotated[int, Meta(ge=1, le=1_000_000)]  # a plan is held in memory
type Seconds = Annotated[float, Meta(gt=0, le=1e9)]
type Finite = Annotated[float, finite]
type Seed = Annotated[int, _seed]
type Value = Annotated[PolicyValue, copy_policy_value]
type Values = Annotated[Mapping[str, PolicyValue], read_only_mapping]


class Checked:
    """A base for dataclasses: checks each field against its annotation, and stores lists as tuples."""

    def __post_init__(self) -> None:
        fields = vars(self)
        for field, name, check in _checks(type(self)):  # type: ignore[arg-type]
            fields[field] = check(getattr(self, field), name)  # a decoder leaves defaults on the class


def unchecked(kind: Any, **fields: object) -> Any:
    """Build a frozen dataclass from fields that were checked where they entered."""
    value = object.__new__(kind)
    value.__dict__.update(fields)
    return value


def as_meant(kind: Any, table: Mapping[str, Any]) -> dict[str, Any]:
    """Fields as people type them into a file: "128" for a number, or "true" for a flag."""
    hints, meant = get_type_hints(kind, include_extras=True), dict(table)
    for name, value in table.items():
        if isinstance(value, str) and name in hints:
            with suppress(msgspec.ValidationError, TypeError):  # the field's own check has the better words
                converted = msgspec.convert(value.strip(), hints[name], strict=False)
                if isinstance(converted, int | float):
                    meant[name] = converted
    return meant


def choices(hint: Any) -> list[Any]:
    """The texts that a `Literal` allows."""
    if isinstance(hint, TypeAliasType):
        return choices(hint.__value__)
    if isinstance(hint, str):
        return [hint]
    return [choice for part in get_args(hint) for choice in choices(part)]


@cache
def _checks(kind: Any) -> list[tuple[str, str, Check]]:
    hints = get_type_hints(kind, include_extras=True)
    return [
        (name, f"{kind.__name__}.{name}", _object_check(hints[name]) or _data_check(hints[name]))
        for name in (field.name for field in dataclasses.fields(kind))
    ]


def _object_check(hint: Any) -> Check | None:
    """For what must not go through msgspec, which would build an object of ours from any dict or text."""
    if isinstance(hint, TypeAliasType):
        return _object_check(hint.__value__)
    if dataclasses.is_dataclass(hint) or hint is Path:
        return instance_of(hint)  # type: ignore[arg-type]
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated and callable(parts[-1]):
        return parts[-1]  # type: ignore[no-any-return]
    if origin is Callable:
        return instance_of(Callable)
    if origin is tuple and dataclasses.is_dataclass(parts[0]):
        return tuple_of(parts[0])  # type: ignore[arg-type]
    if origin is Union and parts[1:] == (NoneType,) and (check := _object_check(parts[0])):
        return lambda value, name: None if value is None else check(value, name)
    return None


def _data_check(hint: Any) -> Check:
    # A struct prepares the type once, which `msgspec.convert` would do again on every call.
    holder = msgspec.defstruct("Holder", [("value", hint)], array_like=True)

    def convert(value: object, name: str) -> object:
        try:
            return msgspec.convert((value,), holder, builtin_types=(bytes,)).value  # type: ignore[attr-defined]
        except msgspec.ValidationError as error:
            problem = str(error).partition(" - at ")[0]
            if "enum" in problem:
                problem = f"choose from {', '.join(choices(hint))}"
            raise ConfigError(f"{name} is {value!r:.60}: {problem}") from error

    return convert
