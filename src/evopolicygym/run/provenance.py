"""Where a Run is played: the Python, the processor, and the code behind its Benchmark."""

import gc
import importlib.metadata
import platform
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

from ..authoring.contract import Benchmark
from ..record.events import Provenance

_MOST_OBJECTS = 20_000  # a Benchmark may hold a data set
_ENTRY_POINT = re.compile(r"([\w.]+):\w+")
_NOT_SIMULATORS = {"evopolicygym", "packaging", "typing_extensions", *sys.stdlib_module_names}


def provenance(benchmark: Benchmark) -> Provenance:
    names = {"numpy", *(top_name(name) for name in benchmark_modules(benchmark))}
    versions = {name: version for name in sorted(names) if (version := _version(name))}
    return Provenance(platform.python_version(), _processor(), versions)


def top_name(module: str) -> str:
    return module.partition(".")[0]


def benchmark_modules(benchmark: Benchmark) -> set[str]:
    """The modules of the code that a Benchmark holds or names, and those that they use."""
    return {module for name in set(_held_modules(benchmark)) for module in _with_imports(name)}


def _held_modules(benchmark: Benchmark) -> Iterator[str]:
    seen, waiting = set[int](), deque[object]([benchmark])
    while waiting and len(seen) < _MOST_OBJECTS:
        if id(value := waiting.popleft()) in seen:
            continue
        seen.add(id(value))
        match value:
            case ModuleType():
                yield value.__name__
            case type():
                yield from (kind.__module__ for kind in value.__mro__)
            case FunctionType():
                yield value.__module__ or ""
                waiting += (value.__closure__, value.__defaults__)
            case str() if named := _ENTRY_POINT.fullmatch(value):
                yield named[1]
            case _:
                waiting += gc.get_referents(value)[:1000]


def _with_imports(start: str) -> Iterator[str]:
    """Imports are followed within the module's own package. Another package counts by its name."""
    seen, waiting = {start}, [start]
    while waiting:
        name = waiting.pop()
        if top_name(name) in _NOT_SIMULATORS or not (module := sys.modules.get(name)):
            continue
        yield name
        if top_name(name) == top_name(start) and (name == start or not hasattr(module, "__path__")):
            used = set(map(_home, vars(module).values())) - seen
            seen |= used
            waiting += used


def _home(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return str(value.__module__) if isinstance(value, type | FunctionType) else ""


@cache
def _version(package: str) -> str | None:
    """None for the user's own files."""
    with suppress(importlib.metadata.PackageNotFoundError, ValueError):
        return importlib.metadata.version(package)
    version = getattr(sys.modules.get(package), "__version__", None)  # as Box2D, which box2d-py installs
    return version if isinstance(version, str) else None


@cache
def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return f"{platform.machine()} {model[1]}"
    return platform.machine()
