"""Installed packages, lent one by one to a confined Python."""

import importlib.metadata
import importlib.util
import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path

from ..errors import ConfigError

ANALYSIS_PACKAGES = ("scipy", "matplotlib", "pillow")


@cache
def package_paths(name: str) -> tuple[Path, ...]:
    """The entries of site-packages that make up an importable package: its code and bundled libraries."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec is None or not (places := spec.submodule_search_locations or [spec.origin or ""]):
        raise ConfigError(f"cannot allow {name!r}: no installed package has that import name")
    code = Path(next(iter(places)))
    if name == "evopolicygym":
        return (code,)
    # The search for a package's distribution is slow, and most are named after the package.
    named_alike = any(code.parent.glob(f"{name}-*.dist-info"))
    distributions = [name] if named_alike else importlib.metadata.packages_distributions().get(name, [])
    patterns = [
        f"{dist.replace('-', '_')}{end}" for dist in distributions for end in (".libs", "-*.dist-info")
    ]
    return (code, *(path for pattern in patterns for path in code.parent.glob(pattern)))


def import_paths(names: Iterable[str]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(path for name in names for path in package_paths(name)))


@cache
def analysis_paths() -> tuple[Path, ...]:
    """What an Agent may import for its own work, and a Policy may not."""
    needed = required(ANALYSIS_PACKAGES, sys.path, platform.python_version())
    return tuple(path for distribution in needed.values() for path in entries(distribution))


def required(roots: Iterable[str], folders: list[str], python: str) -> dict[str, Distribution]:
    """The distributions in `folders` that `roots` bring in under that version of Python, by name."""
    from packaging.requirements import Requirement  # slow to import
    from packaging.utils import canonicalize_name

    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    wanted = [(str(canonicalize_name(root)), "") for root in roots]  # with an extra; it grows as it is read
    found = {}
    for name, extra in wanted:
        if not (distribution := next(iter(Distribution.discover(name=name, path=folders)), None)):
            continue
        found[name] = distribution
        for need in map(Requirement, distribution.requires or ()):
            if not need.marker or need.marker.evaluate(markers | {"extra": extra}):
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
