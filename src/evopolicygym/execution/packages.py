"""Installed packages, lent one by one to a confined Python."""

import importlib.metadata
import importlib.util
import platform
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path

from ..errors import ConfigError

ANALYSIS_PACKAGES = ("scipy", "matplotlib", "pillow")
# These never come along as a dependency, nor does whatever needs one of them.
_SIMULATORS = frozenset(
    """
    evopolicygym gymnasium gym pettingzoo dm-env dm-control mujoco mujoco-py pybullet brax gymnax envpool
    box2d box2d-py ufal-pybox2d ale-py atari-py crafter nle vizdoom procgen open-spiel
    """.split()  # noqa: SIM905
)


@cache
def package_paths(name: str) -> tuple[Path, ...]:
    """The entries of site-packages that make up an importable package: its code and bundled libraries."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec is None or not (places := spec.submodule_search_locations or [spec.origin or ""]):
        raise ConfigError(f"cannot allow {name!r}: no installed package has that name")
    code = Path(next(iter(places)))
    if name == "evopolicygym":
        return (code,)
    distributions = _distributions(name, code)
    patterns = [
        f"{dist.replace('-', '_')}{end}" for dist in distributions for end in (".libs", "-*.dist-info")
    ]
    return (code, *(path for pattern in patterns for path in code.parent.glob(pattern)))


@cache
def _distributions(name: str, code: Path) -> list[str]:
    """The search for a package's distribution is slow, and most are named after the package."""
    named_alike = any(code.parent.glob(f"{name}-*.dist-info"))
    return [name] if named_alike else importlib.metadata.packages_distributions().get(name, [])


def import_names(name: str) -> list[str]:
    """`name` is that of an import or, like scikit-learn, of a distribution."""
    if name.isidentifier() and importlib.util.find_spec(name):
        return [name]
    found = [path for each in Distribution.discover(name=name) for path in entries(each)] if name else []
    modules = {path.name.partition(".")[0] for path in found if path.suffix in ("", ".py", ".so")}
    return sorted(module for module in modules if module.isidentifier() and module[0] != "_") or [name]


@cache
def dependency_paths(names: tuple[str, ...]) -> tuple[Path, ...]:
    """What these packages bring along: the rest of their distributions, and all that those require."""
    roots = [each for name in names for each in _distributions(name, package_paths(name)[0])]
    needed = required(roots, sys.path, platform.python_version(), _is_simulator) if roots else {}
    named = import_paths(("numpy", *names)) if needed else ()
    found = dict.fromkeys(path for distribution in needed.values() for path in entries(distribution))
    return tuple(path for path in found if path not in named and path.suffix not in (".pth", ".start"))


def _is_simulator(name: str, needs: list[str]) -> bool:
    return not _SIMULATORS.isdisjoint([name, *needs])


def import_paths(names: Iterable[str]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(path for name in names for path in package_paths(name)))


@cache
def analysis_paths() -> tuple[Path, ...]:
    """What an Agent may import for its own work, and a Policy may not."""
    needed = required(ANALYSIS_PACKAGES, sys.path, platform.python_version())
    return tuple(path for distribution in needed.values() for path in entries(distribution))


def required(
    roots: Iterable[str],
    folders: list[str],
    python: str,
    withheld: Callable[[str, list[str]], bool] = lambda name, needs: False,
) -> dict[str, Distribution]:
    """The distributions in `folders` that `roots` bring in under that version of Python, by name.

    A dependency that is `withheld`, given its name and what it needs, brings in nothing either.
    """
    from packaging.requirements import Requirement  # slow to import
    from packaging.utils import canonicalize_name

    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    wanted = [(str(canonicalize_name(root)), "") for root in roots]  # with an extra; it grows as it is read
    named, found = {name for name, _ in wanted}, {}
    for name, extra in wanted:
        if not (distribution := next(iter(Distribution.discover(name=name, path=folders)), None)):
            continue
        needs = [
            need
            for need in map(Requirement, distribution.requires or ())
            if not need.marker or need.marker.evaluate(markers | {"extra": extra})
        ]
        if name in named or not withheld(name, [canonicalize_name(need.name) for need in needs]):
            found[name] = distribution
            for need in needs:
                wanted += {(canonicalize_name(need.name), each) for each in ("", *need.extras)} - set(wanted)
    return dict(sorted(found.items()))


def entries(distribution: Distribution) -> list[Path]:
    """What it has put into site-packages. `Distribution.files` would take seconds over many packages."""
    names = set(re.findall(r"^[^/,\n]+", distribution.read_text("RECORD") or "", re.MULTILINE))
    return [Path(str(distribution.locate_file(name))) for name in sorted(names - {"..", "__pycache__"})]


def link_packages(folder: Path, paths: Iterable[Path]) -> None:
    """Make `folder` a site-packages that holds only these."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in {path.name: path for path in paths}.items():
        (folder / name).symlink_to(path)
