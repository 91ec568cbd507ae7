"""A Policy's working directory: its Program's files, as new, at the start of every Episode."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..._base.files import remove_tree

# A write through a memory map can leave no trace in a file's times. So small files are compared
# by content, and large ones, which would take too long, are read-only.
_WRITABLE_BYTES = 64 * 1024
# Any write moves the modification time away from zero, and no read moves an access time this late.
_TIMES = (2**31 - 1, 0)


class Scratch:
    """Few Policies write anything, so the directory is rebuilt only after one that did."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir()
        self.path = parent / "program"
        self.path.mkdir()  # a package may look for its temp as the template imports it
        self._files: Mapping[str, bytes] = {}
        self._written: dict[str, tuple[object, ...]] = {}

    def fill(self, files: Mapping[str, bytes]) -> None:
        self._files, self._written = files, {}
        self.path.parent.chmod(0o700)
        if self.path.exists():
            remove_tree(self.path)
        self.path.mkdir()
        self.path.parent.chmod(0o500)
        self.add(files)

    def add(self, files: Mapping[str, bytes]) -> None:
        self._files = {**self._files, **files}
        paths = {*self._written, str(self.path)}
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o600 if len(content) <= _WRITABLE_BYTES else 0o400)
            paths.update(map(str, (file, *file.parents[: name.count("/")])))
        for path in paths:
            os.utime(path, _TIMES)
        self._written = {path: _state(path) for path in sorted(paths)}  # a folder before what it holds

    def read(self, name: str) -> bytes | None:
        """What the file holds at the start of each Episode."""
        return self._files.get(name)

    def is_changed(self) -> bool:
        try:
            return any(_state(path) != state for path, state in self._written.items())
        except OSError:
            return True

    def restore(self) -> None:
        """Undo what the last Policy did. Its process must be gone."""
        self.fill(self._files)


def _state(path: str) -> tuple[object, ...]:
    status = os.lstat(path)
    content = b""
    if status.st_mode == 0o100600 and status.st_size <= _WRITABLE_BYTES:
        file = os.open(path, os.O_RDONLY)
        content = os.read(file, status.st_size)
        os.close(file)
    return status.st_mode, status.st_size, status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns, content
