"""The code behind a Benchmark, however it was named. An Agent must not read it."""

import ast
import gc
import importlib.util
import re
import site
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType

from ..authoring.contract import Benchmark
from ..errors import ConfigError
from ..execution.packages import analysis_paths, dependency_paths

_MOST_OBJECTS = 20_000  # a Benchmark may hold a data set
_ENTRY_POINT = re.compile(r"([\w.]+):\w+")
_NOT_SIMULATORS = {"evopolicygym", "packaging", "typing_extensions", *sys.stdlib_module_names}


def benchmark_sources(benchmark: Benchmark) -> list[Path]:
    """Its own files and packages, their bytecode, and the history of a repository around them.

    Installed packages are left out, as no grant of a folder opens those.
    """
    places = _own_places(benchmark)
    caches = [file for place in places for file in place.parent.glob(f"__pycache__/{place.stem}.*")]
    histories = {folder / ".git" for place in places for folder in place.parents}
    return [*places, *caches, *filter(Path.exists, histories)]


def source_contents(benchmark: Benchmark) -> set[bytes]:
    files = [file for place in _own_places(benchmark) for file in (place, *place.rglob("*.py"))]
    return {content for file in files if file.is_file() and (content := file.read_bytes()).strip()}


def refuse_lent_sources(benchmark: Benchmark, packages: tuple[str, ...]) -> None:
    """A dependency of an allowed package may be a simulator that no list knows."""
    if lent := [path for path in dependency_paths(packages) if path not in analysis_paths()]:
        used = _reached_places(benchmark)
        if names := [path.name.partition(".")[0] for path in lent if path.resolve() in used]:
            raise ConfigError(
                f"an allowed package brings along {names[0]}, which the Benchmark uses too. "
                f"If that is no simulator, add --allow-package {names[0]}"
            )


def _own_places(benchmark: Benchmark) -> set[Path]:
    return {place for place in _reached_places(benchmark) if not _is_installed(place)}


def _reached_places(benchmark: Benchmark) -> set[Path]:
    """Imports are followed through the text too, which finds constants and imports inside functions."""
    seen, places, places_of = set[str](), set[Path](), cache(_places)
    waiting = list(benchmark_modules(benchmark))
    while waiting:
        if (name := waiting.pop()) in seen or top_name(name) in _NOT_SIMULATORS:
            continue
        seen.add(name)
        places.update(found := places_of(top_name(name)))
        if own := [place for place in found if not _is_installed(place)]:
            file = Path(getattr(sys.modules.get(name), "__file__", None) or own[0])
            if file.suffix == ".py" and file.is_file():
                waiting += _imported_names(file, file.stat().st_mtime_ns)
    return places


def _places(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Nothing is imported."""
    if module := sys.modules.get(name):
        folders, file = getattr(module, "__path__", None), getattr(module, "__file__", None)
    elif spec := importlib.util.find_spec(name):
        folders, file = spec.submodule_search_locations, spec.origin
    else:
        return []
    return [Path(place).resolve() for place in folders or [file] if place]


@lru_cache(1024)
def _is_installed(place: Path) -> bool:
    return any(place.is_relative_to(Path(folder).resolve()) for folder in site.getsitepackages())


@lru_cache(256)
def _imported_names(file: Path, version: int) -> set[str]:
    names = set[str]()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return names


def top_name(module: str) -> str:
    return module.partition(".")[0]


def benchmark_modules(benchmark: Benchmark) -> set[str]:
    """The modules of the code that a Benchmark holds or names, and those that they use."""
    modules = set[str]()
    for name in set(_held_modules(benchmark)):
        if top_name(name) in _NOT_SIMULATORS or name not in sys.modules:
            continue
        file = getattr(sys.modules[name], "__file__", None)
        installed = file and _is_installed(Path(file).resolve())
        modules.update(_installed_with_imports(name, len(sys.modules)) if installed else _with_imports(name))
    return modules


@lru_cache(256)
def _installed_with_imports(name: str, module_count: int) -> frozenset[str]:
    """A trainer opens thousands of Runs. An installed module uses no more until something is imported."""
    return frozenset(_with_imports(name))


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
