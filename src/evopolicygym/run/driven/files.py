"""A caller's way to the workspace. No command of the Run is going meanwhile, so what is checked stays so."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..._base.files import StrPath, remove_tree
from ..._base.snapshot import ProgramLimits
from ...errors import SessionError
from ...program import Program

_MOST_BYTES = ProgramLimits().max_file_bytes
_OWN = ("program", "analysis")


def read_file(workspace: Path, path: StrPath) -> bytes:
    with _refusing(path):
        file = _inside(workspace, path)
        if file.is_dir():
            raise ValueError(f"it is a folder, with {', '.join(sorted(os.listdir(file))[:40]) or 'nothing'}")
        if file.stat().st_size > _MOST_BYTES or not file.is_file():
            raise ValueError(f"only plain files of up to {_MOST_BYTES >> 20} MiB can be read")
        return file.read_bytes()


def write_file(workspace: Path, path: StrPath, content: str | bytes) -> None:
    with _refusing(path):
        file = _inside(workspace, path)
        data = content.encode() if isinstance(content, str) else bytes(memoryview(content))
        if not any(workspace / name in file.parents for name in _OWN):
            raise ValueError("write only in program/ and analysis/")
        if len(data) > _MOST_BYTES:
            raise ValueError(f"a file may have {_MOST_BYTES >> 20} MiB")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)  # it may be a pipe, or have a second name
        file.write_bytes(data)


def replace_program(workspace: Path, program: Program) -> None:
    with _refusing("program"):
        for entry in list(_inside(workspace, "program").iterdir()):
            if not entry.name.startswith("."):  # such as .git, which no Program holds
                remove_tree(entry)
    for path in program.files:
        write_file(workspace, f"program/{path}", program.read_bytes(path))


def _inside(workspace: Path, path: StrPath) -> Path:
    if not (file := Path(os.path.realpath(workspace / path))).is_relative_to(workspace):
        raise ValueError("it lies outside the workspace")
    return file


@contextmanager
def _refusing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise SessionError("invalid_request", f"Cannot use {path!r:.200}: {reason}.") from error
