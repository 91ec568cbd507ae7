"""A Program: the immutable, content-addressed source of a Policy."""

from collections.abc import Mapping
from typing import Self

from ._base.files import StrPath
from ._base.snapshot import ProgramLimits, Snapshot, capture
from .errors import ProgramSourceError
from .policy import POLICY_ABI_VERSION

__all__ = ["Program", "ProgramLimits"]


class Program(Snapshot):
    """Built from a directory, or from a mapping of relative paths to bytes or text. It keeps no path."""

    entrypoint = "policy.py:make_policy"
    policy_abi = POLICY_ABI_VERSION
    _tag = "program/v1"
    _header = (entrypoint, policy_abi)

    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        super().__init__(contents)
        if "policy.py" not in contents:
            near = [path for path in self.files if "policy.py" in path.lower()]
            found = f" (there is {near[0]!r})" if near else ""
            raise ProgramSourceError(f"a Program needs a policy.py at the top of its directory{found}")

    @classmethod
    def from_directory(cls, path: StrPath, *, limits: ProgramLimits | None = None) -> Self:
        """Capture `path`, less `__pycache__`, `*.pyc` and names that start with a dot."""
        return cls(capture(path, limits or ProgramLimits()))
