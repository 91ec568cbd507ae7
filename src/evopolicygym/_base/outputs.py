"""What videos, reports and exports share: optional packages, and outputs that appear whole or not at all."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ConfigError, EvoPolicyGymError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise EvoPolicyGymError(
            f'this needs {" and ".join(missing)}. In a clone of evopolicygym, run: pip install ".[{extra}]"'
        )


@contextmanager
def new_output(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yields a place to write a file, which then takes the name `path`."""
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is a folder or a device; give the name of a file")
    if path.exists() and not overwrite:
        raise ConfigError(f"{path} exists; choose a new name, or replace it with --force")
    with _beside(path) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, whose content then moves into `path`."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ConfigError(f"{path} exists; choose a new or empty folder")
    with _beside(path / "content" if path.exists() else path) as folder:
        yield folder
        path.mkdir(exist_ok=True)
        for item in list(folder.iterdir()):
            item.rename(path / item.name)


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        yield Path(folder).absolute()
