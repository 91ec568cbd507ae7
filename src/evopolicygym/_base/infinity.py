"""Infinity in options. JSON and specs hold only finite numbers, so there it stands as text."""

import math
from collections.abc import Callable
from typing import Any

_NUMBERS = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": math.nan}
_WORDS = {repr(number): word for word, number in _NUMBERS.items()}


def spelled_out(value: Any) -> Any:
    return _mapped(value, lambda leaf: _WORDS.get(repr(leaf), leaf) if type(leaf) is float else leaf)


def restored(value: Any) -> Any:
    return _mapped(value, lambda leaf: _NUMBERS.get(leaf, leaf) if type(leaf) is str else leaf)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {key: _mapped(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    return change(value)
