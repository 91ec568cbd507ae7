"""Find the user's own code by `module:name` or `file.py:name`."""

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import ConfigError, suggestion


def load_object(reference: str) -> Any:
    """Import the module or file, from the current directory too, and return the named object."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise ConfigError(f"{reference!r} is not of the form module:name or file.py:name")
    module = load_source(source)
    if not hasattr(module, name):
        raise ConfigError(f"{source} defines no {name!r}.{suggestion(name, vars(module))}")
    return getattr(module, name)


def load_source(source: str) -> ModuleType:
    if source.endswith(".py") and not os.path.isfile(source):
        raise ConfigError(f"there is no file {source!r}")
    try:
        return _load_file(Path(source).resolve()) if source.endswith(".py") else _load_module(source)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise ConfigError(f"cannot import {source}: {type(error).__name__}: {error}{where}") from error


def users_traceback(error: BaseException | None) -> str:
    """The traceback and its causes, less our frames and those of what we call the user's code through."""
    sections: list[str] = []
    link = traceback.TracebackException.from_exception(error) if error else None
    while link:
        link.stack[:] = [frame for frame in link.stack if not _is_plumbing(frame.filename)]
        if link.stack:
            sections.insert(0, "".join(link.format(chain=False)))
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "\n".join(sections)


def _is_plumbing(file: str) -> bool:
    modules = (sys.modules.get(name) for name in ("evopolicygym", "importlib", "gymnasium", "contextlib"))
    places = tuple(str(module.__file__).removesuffix("__init__.py") for module in modules if module)
    return file.startswith(("<frozen ", "<string>", *places))


def absolute(reference: str) -> str:
    """The same reference, written so that it holds from any directory."""
    source, _, name = reference.rpartition(":")
    file = source if source.endswith(".py") else f"{source}.py"
    return f"{os.path.abspath(file)}:{name}" if source and os.path.isfile(file) else reference


def _search(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)


def _load_module(name: str) -> ModuleType:
    _search(os.getcwd())
    return importlib.import_module(name)


def _load_file(path: Path) -> ModuleType:
    _search(str(path.parent))
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == path:
        return importlib.import_module(path.stem)
    # The name is taken or cannot be imported. Workers then get the module's classes by value.
    name = f"<{path}>".replace(".", "_")
    if name not in sys.modules:
        import cloudpickle

        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]
