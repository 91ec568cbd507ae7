"""A worker imports the user's modules afresh, so it would miss a `sim.GRAVITY = 3` that the Host has run.

The Host compares what both have, and plays by itself where they differ.
"""

import site
import sys
import sysconfig
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

type Fingerprints = dict[str, dict[str, int]]  # by module, then by name

_DEPTH = 6
_INSTALLED = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    f"{Path(__file__).parents[1]}/",
)


def users_modules(names: Iterable[str]) -> list[str]:
    """Those of these modules that are neither installed nor ours."""
    files = {name: _variables(name).get("__file__") for name in names}
    return [name for name, file in files.items() if isinstance(file, str) and not file.startswith(_INSTALLED)]


def fingerprints(modules: Iterable[str]) -> Fingerprints:
    return {
        module: {name: _fingerprint(value, module) for name, value in _own(_variables(module))}
        for module in modules
    }


def first_difference(theirs: Fingerprints) -> str | None:
    """The name of a variable that has another value here."""
    for module, ours in fingerprints(theirs).items():
        for name in ours.keys() & theirs[module].keys():
            if ours[name] != theirs[module][name]:
                return f"{module}.{name}"
    return None


def _variables(name: str) -> dict[str, Any]:
    module = sys.modules.get(name)
    return vars(module) if type(module) is ModuleType else {}  # a lazy module must not notice the look


def _own(variables: Any) -> list[tuple[str, object]]:
    """Less what Python keeps there by itself, such as `__warningregistry__`."""
    entries = list(variables.items())
    return [
        (name, value) for name, value in entries if not name.startswith("__") or type(value) is FunctionType
    ]


def _fingerprint(value: object, module: str) -> int:
    checksum = 0
    for part in _parts(value, module, _DEPTH):
        checksum = zlib.crc32(part, checksum)
    return checksum


def _parts(value: Any, module: str, depth: int) -> Iterator[bytes]:
    """Data counts whole, a function by its place, and an object of another module by its type alone."""
    kind, numpy = type(value), sys.modules.get("numpy")
    inside: list[object] = []
    if value is None or issubclass(kind, int | float | complex | str | bytes | range | PurePath):
        yield ascii(value).encode()
    elif numpy and issubclass(kind, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
        yield value.tobytes()
    elif issubclass(kind, set | frozenset):
        inside += sorted(_fingerprint(item, module) for item in value)
    elif issubclass(kind, list | tuple):
        inside = list(value)
    elif issubclass(kind, dict):
        inside = [part for entry in list(value.items()) for part in entry]
    elif kind is FunctionType:
        inside = [value.__code__.co_qualname, value.__code__.co_firstlineno, value.__defaults__]
    elif issubclass(kind, type):
        inside = [value.__qualname__, *(_own(vars(value)) if value.__module__ == module else ())]
    else:
        is_users = bool(users_modules([kind.__module__])) and hasattr(value, "__dict__")
        inside = [kind.__qualname__, *(_own(vars(value)) if is_users else ())]
    for item in inside if depth else ():
        yield from _parts(item, module, depth - 1)
        yield b","
