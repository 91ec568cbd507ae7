"""Benchmarks by name: an entry point, a Gymnasium id, `module:name` or `file.py:name`."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import entry_points
from typing import Any

from ._base.infinity import restored
from ._base.loading import load_object, load_source
from ._base.names import only_match
from ._base.simulators import loading_a_simulator
from .authoring import Benchmark
from .authoring.contract import is_benchmark
from .errors import BenchmarkError, EvoPolicyGymError, suggestion

# Entry point groups. The first names one Benchmark, class or factory; the second, a mapping from many
# names to those; the third, a sequence of names.
BENCHMARKS = "evopolicygym.benchmarks"
FAMILIES = "evopolicygym.families"
SUITES = "evopolicygym.suites"


def load_benchmark(name: str, options: Mapping[str, Any] | None = None) -> Benchmark:
    """Find `name` and build it, with `options` as keyword arguments."""
    options = restored(dict(options or {}))
    try:
        with loading_a_simulator():
            found = _find(name.strip().removesuffix(":"))
            if not is_benchmark(found):
                found = _built(found, options)
            elif options:
                raise BenchmarkError(f"{name} is a ready-made Benchmark, so it takes no options")
    except EvoPolicyGymError:
        raise
    except Exception as error:
        raise BenchmarkError(f"cannot build {name}: {type(error).__name__}: {error}") from error
    if not is_benchmark(found):
        raise BenchmarkError(
            f"{name} gives a {type(found).__name__}, not a Benchmark, "
            "which has spec, episodes(), make_environment() and feedback()"
        )
    return found


def _built(found: Any, options: dict[str, Any]) -> Any:
    """Call a class or function. What is or gives a Gymnasium environment goes through the adapter."""
    if not _is_gymnasium(found):
        if not callable(found):
            return found
        if not _is_gymnasium(made := _called(found, options)):
            return made
    from .gym import GymBenchmark

    return GymBenchmark(found, **options)


def _called(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that gives a Gymnasium environment need not take the adapter's options."""
    try:
        return function(**options)
    except TypeError:
        from .gym.benchmark import OWN_OPTIONS

        rest = {name: value for name, value in options.items() if name not in OWN_OPTIONS}
        if rest.keys() == options.keys() or not _is_gymnasium(made := function(**rest)):
            raise
        return made


def suites() -> dict[str, list[str]]:
    return {entry.name: list(entry.load()) for entry in entry_points(group=SUITES)}


def expand_suites(names: Iterable[str]) -> list[str]:
    """Replace the name of each suite, such as `core16`, with its members. No name comes twice."""
    known = suites()
    members = (known.get(only_match(name, known) or name, [name]) for name in names)
    return list(dict.fromkeys(itertools.chain.from_iterable(members)))


def installed() -> dict[str, str]:
    """Each name that `load_benchmark` knows, with the package that offers it. This imports simulators."""
    from .gym.registry import usable_ids

    plain = dict.fromkeys(usable_ids(), "gymnasium")  # first, as simulators also register retired ids
    offered = {name: entry for entry in entry_points(group=FAMILIES) for name in entry.load()}
    offered |= {entry.name: entry for entry in entry_points(group=BENCHMARKS)}
    packages = {name: entry.dist.name if entry.dist else entry.module for name, entry in offered.items()}
    return plain | packages


def _find(name: str) -> Any:
    for entry in entry_points(group=BENCHMARKS, name=name):
        return entry.load()
    source, _, last = name.rpartition(":")
    if source and last.isidentifier():
        found = load_object(name)
        plays = hasattr(found, "reset") and hasattr(found, "step")
        if plays and not hasattr(found, "make_environment") and not _is_gymnasium(found):
            raise BenchmarkError(f"{name} is an Environment, not a Benchmark.{_offers(source)}")
        return found
    if source:  # Gymnasium's own form, module:Name-v0, where the import registers the id
        load_source(source)
        return _registered(last)
    for entry in entry_points(group=FAMILIES):
        if found := entry.load().get(name):
            return found
    return _registered(name)


def _offers(source: str) -> str:
    """The end of a message: the Benchmarks that a file or module defines."""
    module = load_source(source)

    def offered(value: Any) -> bool:
        if isinstance(value, type) and value.__module__ == module.__name__:
            return _is_gymnasium(value) or hasattr(value, "make_environment")
        return is_benchmark(value)

    if names := [f"{source}:{name}" for name, value in vars(module).items() if offered(value)]:
        return f" Name a Benchmark that {source} defines: {', '.join(names)}"
    return f" Write {source}:NAME, where NAME is a Benchmark or makes one; see docs/authoring.md."


def _is_gymnasium(found: Any) -> bool:
    """Whether it is a Gymnasium environment or the class of one, without importing Gymnasium."""
    kind = found if isinstance(found, type) else type(found)
    return any(base.__module__ == "gymnasium.core" for base in kind.__mro__)


def _registered(name: str) -> Any:
    from .gym import GymBenchmark
    from .gym.registry import UnknownEnvironment, find_spec

    try:
        spec = find_spec(name, exact=True)
    except UnknownEnvironment as error:
        known = suites()
        if suite := only_match(name, known):
            raise BenchmarkError(f"{name} is a suite; name one of: {', '.join(known[suite])}") from error
        if (meant := _meant(name, known)) and meant != name:
            return _find(meant)
        raise BenchmarkError(f"there is no Benchmark {name!r}.{_hint(name, known)}") from error
    return lambda **options: GymBenchmark(spec, **options)


def _quick_names(known: Mapping[str, list[str]]) -> list[str]:
    """Those that can be listed without importing a simulator. The full list takes seconds."""
    from .gym.registry import usable_ids

    members = itertools.chain.from_iterable(known.values())
    return [*usable_ids(installable=True), *members, *entry_points(group=BENCHMARKS).names]


def _meant(name: str, known: Mapping[str, list[str]]) -> str | None:
    if name.endswith(".py") or os.path.isfile(os.path.join(name, "policy.py")):
        return None
    quick = _quick_names(known)
    return only_match(name, quick if _near(name, quick) else [*quick, *installed()])


def _near(name: str, names: list[str]) -> list[str]:
    return [other for other in names if other.lower().startswith(name.lower().partition("-v")[0])]


def install_hint(name: str) -> str:
    """For the suite that the docs name, which comes in a package of its own."""
    if name.lower() != "core16" or "core16" in suites():
        return ""
    return ' In a clone of evopolicygym, run: pip install "./benchmarks[core16]"'


def _hint(name: str, known: Mapping[str, list[str]]) -> str:
    if os.path.basename(name) == "policy.py" or os.path.isfile(os.path.join(name, "policy.py")):
        return " That is a Program, so the arguments are probably in the wrong order; see --help."
    if name.endswith(".py"):
        return _offers(name)
    if hint := install_hint(name):
        return hint
    quick = [*_quick_names(known), *known]
    found = suggestion(name, _near(name, quick)) or suggestion(name, [*quick, *installed()])
    return found or " `evopolicygym list` shows what is installed."
