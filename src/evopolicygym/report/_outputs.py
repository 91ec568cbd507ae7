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
    """Yields a place to write a file or a folder, which then takes the name `path`."""
    if path.is_dir():
        raise ConfigError(f"{path} is a folder that exists; choose a new name")
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is not a plain file; choose a new name")
    if path.exists() and not overwrite:
        raise ConfigError(f"{path} exists; choose a new name, or replace it with --force")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        yield (partial := Path(folder, path.name).absolute())
        partial.replace(path)
