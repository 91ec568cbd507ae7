"""Build an environment from a class or function, or from its name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

from ..._base.loading import load_object
from ...errors import ConfigError
from ..errors import AdapterError, describe
from .contract import Resettable


def load_environment(factory: str) -> Resettable:
    """Call the class or function that `module:name` or `file.py:name` refers to, with no arguments."""
    build = load_object(factory)
    if not callable(build):
        raise ConfigError(f"{factory} is a {type(build).__name__}; name a class or function that builds one")
    try:
        return cast(Resettable, build())
    except (Exception, SystemExit) as error:
        raise AdapterError(f"{factory}() {describe(error)}") from error


@contextmanager
def opened(factory: str | Callable[[], Resettable]) -> Iterator[Resettable]:
    """A new environment, which is closed afterwards if it has a `close`."""
    environment = load_environment(factory) if isinstance(factory, str) else factory()
    try:
        yield environment
    finally:
        if callable(close := getattr(environment, "close", None)):
            close()
