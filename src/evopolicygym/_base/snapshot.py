"""An immutable copy of a directory: the base of Programs and skills."""

import os
import stat
from collections.abc import Buffer, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import ProgramChangedError, ProgramError, ProgramLimitError, ProgramSourceError
from .digests import digest, sized, u64
from .fields import Checked, Positive
from .files import StrPath

_MAX_DEPTH = 32
_MAX_PATH_BYTES = 1024
_MAX_ENTRIES_PER_FILE = 20  # bounds the walk of a tree that is mostly empty or ignored entries


@dataclass(frozen=True)
class ProgramLimits(Checked):
    max_files: Positive = 1000
    max_total_bytes: Positive = 64 * 2**20
    max_file_bytes: Positive = 16 * 2**20


class Snapshot:
    _tag: str
    _header: tuple[str, ...] = ()
    _contents: dict[str, bytes]

    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        for path, content in contents.items():
            if not isinstance(path, str) or not is_safe_path(path):
                raise ProgramSourceError(f"{path!r} is not a safe relative path; rename the file")
            if not isinstance(content, Buffer | str):
                raise ProgramSourceError(f"{path!r} takes text or bytes, not a {type(content).__name__}")
        object.__setattr__(self, "_contents", {path: _as_bytes(contents[path]) for path in sorted(contents)})

    @cached_property
    def digest(self) -> str:
        parts = [*(sized(text.encode()) for text in self._header), u64(self.file_count)]
        for path, content in self._contents.items():
            parts += sized(path.encode()), u64(len(content)), content
        return digest(self._tag, parts)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self._contents)

    @property
    def file_count(self) -> int:
        return len(self._contents)

    @property
    def total_bytes(self) -> int:
        return sum(map(len, self._contents.values()))

    def read_bytes(self, path: str) -> bytes:
        return self._contents[path]

    def write_to(self, directory: StrPath) -> None:
        """Write the files into `directory`, which must not exist yet."""
        Path(directory).mkdir(parents=True)
        for path, content in self._contents.items():
            target = Path(directory, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(digest={self.digest!r}, file_count={self.file_count})"


def _as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else bytes(content)


def is_safe_path(path: str) -> bool:
    """Whether `path` is a relative POSIX path that any file system takes and that stays in its folder."""
    return (
        path.replace(" ", "").isprintable()
        and "\\" not in path
        and len(path.encode()) <= _MAX_PATH_BYTES
        and all(part not in ("", ".", "..") and len(part.encode()) <= 255 for part in path.split("/"))
    )


def capture(directory: StrPath, limits: ProgramLimits, *, follow_root: bool = True) -> dict[str, bytes]:
    """Read a directory that someone else may be changing, through descriptors and never through a link."""
    try:
        root = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | (0 if follow_root else os.O_NOFOLLOW))
    except OSError as error:
        raise ProgramSourceError(
            f"cannot open {os.fspath(directory)!r} as a directory: {error.strerror}"
        ) from error
    try:
        contents: dict[str, bytes] = {}
        before, total = {}, 0
        with closing(_walk(root, limits)) as files:  # type: ignore[type-var]
            for path, parent, status in files:
                total += status.st_size
                _check_limits(path, status.st_size, total, len(contents) + 1, limits)
                before[path] = _version(status)
                contents[path] = _read(parent, path, status)
        if before != {path: _version(status) for path, _, status in _walk(root, limits)}:
            raise ProgramChangedError(
                "the directory changed while it was read; stop writing to it and try again"
            )
        return contents
    except OSError as error:
        kind: type[ProgramError] = (
            ProgramChangedError if isinstance(error, FileNotFoundError) else ProgramSourceError
        )
        raise kind(f"cannot read {error.filename!r}: {error.strerror}") from error
    finally:
        os.close(root)


def _walk(root: int, limits: ProgramLimits) -> Iterator[tuple[str, int, os.stat_result]]:
    entries_left = limits.max_files * _MAX_ENTRIES_PER_FILE + 1000

    def visit(folder: int, prefix: str) -> Iterator[tuple[str, int, os.stat_result]]:
        nonlocal entries_left
        with os.scandir(folder) as entries:
            for entry in entries:
                path = prefix + entry.name
                entries_left -= 1
                if entries_left < 0 or prefix.count("/") > _MAX_DEPTH:
                    raise ProgramLimitError(f"too many folders, or folders too deep, at {path!r}")
                if entry.name.startswith(".") or entry.name == "__pycache__" or entry.name.endswith(".pyc"):
                    continue
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISREG(status.st_mode):
                    yield path, folder, status
                elif stat.S_ISDIR(status.st_mode):
                    child = os.open(entry.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                    try:
                        yield from visit(child, f"{path}/")
                    finally:
                        os.close(child)
                else:
                    raise ProgramSourceError(f"{path!r} is a link or special file; put a plain copy there")

    return visit(root, "")


def _check_limits(path: str, size: int, total: int, count: int, limits: ProgramLimits) -> None:
    if size > limits.max_file_bytes:
        raise ProgramLimitError(f"{path!r} has {size:,} bytes; one file may have {limits.max_file_bytes:,}")
    if total > limits.max_total_bytes:
        raise ProgramLimitError(f"with {path!r} the files pass the limit of {limits.max_total_bytes:,} bytes")
    if count > limits.max_files:
        raise ProgramLimitError(f"with {path!r} there are more than {limits.max_files:,} files")


def _read(parent: int, path: str, status: os.stat_result) -> bytes:
    # O_NONBLOCK: the name may have become a FIFO since it was listed.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(path.rpartition("/")[2], flags, dir_fd=parent), "rb") as file:
        if _version(os.fstat(file.fileno())) != _version(status):
            raise ProgramChangedError(f"{path!r} changed while it was read; stop writing to it and try again")
        return file.read(status.st_size)


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
