"""Installed packages, lent one by one to a confined Python."""

import importlib.metadata
import importlib.util
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..errors import ConfigError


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


def link_packages(folder: Path, packages: Iterable[str]) -> None:
    """Make `folder` a site-packages that holds only these."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in {path for name in packages for path in package_paths(name)}:
        (folder / path.name).symlink_to(path)
